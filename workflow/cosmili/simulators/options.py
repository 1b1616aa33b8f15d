"""What the workflow needs to know of a simulator without importing it."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from cosmili.boltzmann.options import Power
from cosmili.core.arrays import Array
from cosmili.core.parts import WHOLE, Layout
from cosmili.core.sections import Identifier, Section
from cosmili.readers.files import DataFile
from cosmili.simulators.base import Simulator
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.spectrum.support import Support
from cosmili.statistics.fields import Symmetry

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class MapPart(NamedTuple):
    name: str
    shape: tuple[int, ...]  # with the channels first
    side: float  # of the first axis after the channels, in radians for the sky
    mask: DataFile | None
    symmetries: tuple[Symmetry, ...]


class SimulatorOptions(Section):
    """The base of every simulator's options.

    In its methods, `names` are the model's parameters: fixed ones too, and a vector `v` as v_1,
    v_2, ...
    """

    # Part of the simulations' key: raise it with any change to the numbers that come out.
    numerics: ClassVar[int] = 1

    parameters: dict[Identifier, str] = {}
    """The model's parameters that are expressions of the sampled ones, or numbers."""

    @property
    def expressions(self) -> dict[str, str]:
        """The model's parameters that are computed from theta, each with its expression."""
        return self.parameters

    @property
    def extras(self) -> tuple[str, ...]:
        """Optional fields that no simulation depends on. A stage gets only those it asks for."""
        return ()

    @property
    def emulated(self) -> Power | None:
        """The settings of CAMB's matter spectrum, if it uses that and so needs an emulator."""
        return None

    @property
    def map_part(self) -> MapPart | None:
        """The description of its data if they are one map, which is cheap to make again."""
        return None

    @property
    def description(self) -> str:
        """The report's words for it, which follow "The data were modelled with"."""
        return "our own simulator"

    @property
    def citations(self) -> tuple[str, ...]:
        """The sources of the model and the data that these options use."""
        return ()

    @property
    def has_likelihood(self) -> bool:
        return True

    @property
    def normalised_likelihood(self) -> bool:
        """False if it lacks a factor that depends on x alone, so that there is no evidence."""
        return True

    @property
    def cheap(self) -> bool:
        """Whether the diagnostics may run thousands of extra simulations unasked."""
        return True

    @property
    def uses_gpu(self) -> bool:
        return True

    @property
    def library(self) -> str | None:
        """The library, jax or torch, that must find the GPU, or None if that is unknown."""
        return "jax"

    def needs(self) -> dict[str, int]:
        """`mem_mb` and `runtime` of a job, where the defaults would not do."""
        return {}

    @property
    def block_rows(self) -> int:
        """How many consecutive rows share a random stream, and so must be simulated together."""
        return 1

    def takes(self, names: Sequence[str]) -> list[str]:
        """The `names` that it uses as they are. By default all, or none if it has `parameters`."""
        return [] if self.parameters else list(names)

    def with_probes(self, changed: Mapping[str, "SimulatorOptions"]) -> "SimulatorOptions":
        """A copy with probes replaced by label. A simulator that is not joint has the label ""."""
        return changed.get("", self)

    def of_part(self, name: str) -> "SimulatorOptions | None":
        """The probe that makes this part of the data, if it is joint."""
        return None

    @abstractmethod
    def check(self, names: Sequence[str]) -> tuple[int, ...] | None:
        """Raise InputError unless these parameters and the files can be used.

        Returns the shape of one simulation, or None if only running one can tell.
        """

    def layout(self, names: Sequence[str]) -> Layout | None:
        """The layout of one simulation, for the shape that `check` returns."""
        shape = self.check(names)
        return Layout({self.map_part.name if self.map_part else WHOLE: shape}) if shape else None

    def check_prior(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Raise InputError if a parameter's range goes beyond where the model is right."""

    def check_observation(self, x: Array, names: Sequence[str]) -> None:
        """Raise InputError if these data are plainly of another kind than the model's."""

    def readings(self) -> Iterable[tuple[DataFile, str]]:
        """What it takes from each of its files, in words."""
        return ()

    def revised_files(self, names: Sequence[str]) -> Iterable[str]:
        """The fields from whose files release 0.1.0 made other simulations."""
        return ()

    @abstractmethod
    def build(self, names: Sequence[str]) -> Simulator:
        """The simulator itself. Heavy imports belong inside this method.

        One that uses JAX calls `configure_jax()` first.
        """

    def identity(self) -> dict[str, Any]:
        """All that decides the simulations. Defaults are left out, so new options change no key."""
        return self.canonical(exclude_defaults=True) | {"numerics": self.numerics}

    def support(self) -> Support | None:
        """The wavenumbers at which it takes a power spectrum, or None if it takes none."""
        return None

    def build_matched(self, names: Sequence[str]) -> Simulator:
        """A simulator in which rows with the same seed have the same noise, for derivatives."""
        return self.build(names)

    def noise_covariance(self) -> Array | None:
        """The data's covariance at fixed nuisances, if it is known and the same at every theta."""
        return None

    def read_observation(self, path: Path) -> Array | None:
        """The data vector, if `path` is a survey file that this simulator understands."""
        return None

    def describe_observation(self, path: Path) -> str:
        """What `read_observation` takes from a file that it understands, in words."""
        return "the data vector"

    def formerly_observed(self, path: Path) -> Array | None:
        """What release 0.1.0 took from a table instead of `read_observation`, if anything."""
        return None

    def cut(self, values: Array) -> Array:
        """A full-length data vector with the scale cuts applied; any other, unchanged."""
        return values

    def predictions_figure(
        self, x: Array, bands: Mapping[str, Array], colour: Mapping[str, str]
    ) -> "Figure | None":
        """The data `x` against predictions, on physical axes. None asks for the generic figure.

        `bands` holds each method's five quantiles of the replicas, the most trusted method first.
        """
        return None

    def alone(self, *extras: str) -> Self:
        """A copy without any of its `extras` but these."""
        return self.without(*(name for name in self.extras if name not in extras))

    def extras_identity(self, extras: Sequence[str]) -> dict[str, Any]:
        return self.canonical(include=set(extras) & set(self.extras))

    def adapted(self, habits: Habits, at_once: int | None = None) -> Self:
        """A copy that allows for what a trial of the user's code has found."""
        return self

    @property
    def read_while_running(self) -> list[DataFile]:
        """The files that it reads as it runs, which must stay as they are until a job has ended."""
        return []

    def import_code(self) -> None:
        """Load any code of the user's, without simulating."""
