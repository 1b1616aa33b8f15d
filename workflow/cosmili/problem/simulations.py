"""The sets for training and for pretraining: simulations to run, or ones that already exist."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationInfo

from cosmili.core.designs import DesignKind
from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.core.sections import Count, Section, as_list
from cosmili.problem.prior_section import PriorSection
from cosmili.readers.array_sources import ArrayFile, SourceOrParts
from cosmili.readers.files import config_folder, config_path
from cosmili.simulators.choice import AnySimulator

MAX_COUNT = 10**9


def _results_folder(given: Any, info: ValidationInfo) -> Path:
    is_name = len(Path(str(given)).parts) == 1
    return config_path(str(given), Path("results") if is_name else config_folder(given, info))


class Designs(Section):
    key: ClassVar[str]  # in the config

    count: Annotated[
        list[Annotated[Count, Field(le=MAX_COUNT)]],
        Field(min_length=1),
        BeforeValidator(as_list, json_schema_input_type=int | list[int]),
    ]
    """How many. Each entry of a list is a design of its own, so appending one reuses the rest."""
    design: DesignKind = "latin-hypercube"
    """How the points fill the prior."""
    shard_size: Count | None = None
    """Simulations per job. By default, set by the count, the simulator and where it runs."""


class Simulated(Designs):
    """Simulations to run."""

    key = "simulations"

    share: Annotated[Path, BeforeValidator(_results_folder)] | None = None
    """The results folder of another analysis, or its name, whose simulations are used too."""


class CheapSimulated(Designs):
    """Simulations to run with a cheaper simulator, whose data have the same shape."""

    key = "pretraining"

    simulator: AnySimulator
    """A built-in by its name, your function or your command."""
    lacks: Annotated[
        list[str],
        BeforeValidator(as_list, json_schema_input_type=str | list[str]),
        Field(alias="without"),
    ] = []
    """Parameters that it lacks, and so is not given."""


class SuiteFiles(Section):
    key: ClassVar[str]  # in the config

    theta: ArrayFile
    """A table with a row for each simulation or row of x. Columns are matched by their names."""
    x: SourceOrParts
    """The data, with rows along the first axis, or a path with {row} in it. They may be a whole
    multiple of theta's. For data in parts, one of these under each part's name."""
    columns: dict[str, int | str] = {}
    """The column of `theta`, by name or counted from 1, for each parameter of another name."""
    group: int | str | None = None
    """The column of `theta`, by name or counted from 1, that tells which rows share a simulation.
    Rows with equal theta do in any case."""
    column: int | str | dict[str, int | str] | None = None
    """Which column of each row's file holds the data, by name or counted from 1. For several
    parts, that of each under its name."""


class Imported(SuiteFiles):
    """Simulations that already exist."""

    key = "simulations"

    design: PriorSection | None = None
    """The distribution that theta was drawn from, for parameters where it is not the prior."""


class CheapImported(SuiteFiles):
    """Cheaper simulations that already exist. They lack the parameters that have no column."""

    key = "pretraining"


def check_same_shape(cheap: Layout, costly: Layout) -> None:
    if cheap != costly:
        raise InputError(
            f"pretraining: its data have the shape {cheap}, but the costly data have {costly}. "
            "Give the same values in the same order."
        )


def _kind(given: Any) -> str:
    keys = {str(key).lower() for key in given} if isinstance(given, dict) else set()
    return "[files]" if isinstance(given, SuiteFiles) or keys & {"theta", "x"} else "[count]"


Simulations = Annotated[
    Annotated[Simulated, Tag("[count]")] | Annotated[Imported, Tag("[files]")], Discriminator(_kind)
]
Pretraining = Annotated[
    Annotated[CheapSimulated, Tag("[count]")] | Annotated[CheapImported, Tag("[files]")],
    Discriminator(_kind),
]
