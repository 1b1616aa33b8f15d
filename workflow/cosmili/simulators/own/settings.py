"""What running a function and running a command have in common."""

from typing import NamedTuple

from cosmili.core.parts import Layout
from cosmili.core.sections import Count, Positive, Section
from cosmili.readers.files import DataFile
from cosmili.simulators.own.folders import WorkingFolders
from cosmili.statistics.recipe import Recipe
from cosmili.usercode.reference import CodeReference


class Resources(Section):
    """What each job that runs the simulator asks for. None of it changes a simulation."""

    threads: Count | None = None
    """Cores per job. By default, those of the machine, or 4 on a cluster."""
    threads_per_row: Count = 1
    """Cores that one simulation uses; a job runs threads / threads_per_row at once."""
    mem_mb: Count | None = None
    """Memory per job."""
    runtime: Count | None = None
    """Minutes per job."""
    gpu: bool | None = None
    """Whether to ask for a GPU. By default, only the jax and torch forms do."""


class OwnSettings(Section):
    log_likelihood: CodeReference | None = None
    """`file.py:name` of ln p(x | theta), called as (theta, x). Needed by `exact` and `-is`."""
    time_limit: Positive = 3600
    """Seconds after which one call is stopped and its row recorded as failed."""
    files: list[DataFile] = []
    """Data files that the simulator reads, so that editing one re-runs the simulations."""
    fixed_noise: bool = False
    """Allows random numbers that are the same in every row, such as a mask's or fixed phases."""
    resources: Resources = Resources()
    """What each simulation job asks for."""


class Running(NamedTuple):
    """How the user's simulator is run, beyond its settings."""

    folders: WorkingFolders
    at_once: int | None  # rows; by default as many as the job has cores for
    layout: Layout | None  # of its named parts, if a trial has shown them
    unstored: Recipe | None
