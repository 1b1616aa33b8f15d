"""What the costly jobs ask for, and the site and goal from which `plan` works that out."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from cosmili.core.errors import InputError
from cosmili.core.sections import Count, Positive, Section

MINUTES_IN = {"s": 1 / 60, "m": 1, "h": 60, "d": 1440}


def _minutes(given: Any) -> float:
    """A duration in minutes. It needs a unit, as 12:00 could be minutes or hours."""
    part = r"(\d+\.?\d*)\s*(s(?:ec|econd)?|m(?:in|inute)?|h(?:r|our)?|d(?:ay)?)s?\s*"
    text = str(given).lower().strip()
    if not re.fullmatch(f"(?:{part})+", text):
        raise InputError("give a time with its unit, such as 90m, 1h30m or 2d.")
    return sum(float(number) * MINUTES_IN[unit[0]] for number, unit in re.findall(part, text))


Duration = Annotated[
    float,
    Field(ge=0),
    BeforeValidator(_minutes, json_schema_input_type=str),
    PlainSerializer(lambda minutes: f"{minutes:f}m"),
]


class JobSettings(Section):
    """What each job of one stage asks for. None of it changes a simulation."""

    partition: str | None = None
    """The SLURM partition. By default, that of the profile."""
    gpu: bool | None = None
    """Whether to ask for a GPU. By default, if the job can use one."""
    threads: Count | None = None
    """Cores. By default one, or as your own simulator asks."""
    mem_mb: Count | None = None
    """Memory in MB. Each retry doubles it."""
    runtime: Count | None = None
    """Minutes. Each retry doubles them."""
    at_once: Count | None = None
    """How many may be queued or running."""


class Jobs(Section):
    """The stages that take a run's time. `plan` fills this in."""

    simulate: JobSettings = JobSettings()
    """The jobs that run the simulator."""
    pretraining: JobSettings = JobSettings()
    """The simulations for `pretraining`."""
    train: JobSettings = JobSettings()
    """The jobs that train the networks."""


class Partition(Section):
    """One queue of the site."""

    gpu: bool = False
    """Whether each job here takes a GPU."""
    price: Annotated[float, Field(ge=0)] = 1
    """Of a core for an hour or, with `gpu`, of a GPU for an hour."""
    max_time: Duration | None = None
    """The longest job, such as 24h."""
    max_jobs: Count = 100
    """How many jobs you may run at once."""
    max_mem_mb: Count | None = None
    """The most memory for one job."""
    wait: Duration = 0
    """The usual time in the queue."""


class PlanSettings(Section):
    """The goal of `plan`: the cheapest run that meets a deadline, or else the fastest."""

    deadline: Duration | None = None
    """The longest that the whole run may take, such as 12h."""
    budget: Positive | None = None
    """The most that it may cost, in the units of the prices."""
    partitions: dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], Partition] = {}
    """By their names in SLURM. By default, those of the profile, or this machine."""
