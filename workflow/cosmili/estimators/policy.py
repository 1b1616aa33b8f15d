"""What `auto` means: from the data's traits to a compression and candidates, with the reasons.

These functions are pure. `traits.py` measures the data, and `fitting.py` does the training.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypedDict

from cosmili.core.errors import InputError
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.options import EstimatorSettings

# Up to this many values are never compressed, and beyond that many they always are.
FEW_VALUES, MANY_VALUES = 32, 256
SIGNAL_VALUES = 100  # beyond which a known noise is used to compress them
MIN_ROWS_TO_GUIDE = 200
DECISIVE_GAIN = 0.3  # nats
# An easy posterior is learned in a brief training, after which more only overfits.
BRIEF_DIMENSIONS, BRIEF_ROWS = 4, range(500, 30_000)
# An emulator needs all its rows in memory, and a few simulations for each slope.
MAX_EMULATED_VALUES, SIMULATIONS_PER_SLOPE, MIN_EMULATED = 10_000, 3, 16
ASKED = "The settings ask for it."


class Choice(TypedDict):
    """One entry of a history's "choices"."""

    setting: str
    choice: str
    reason: str


class Traits(Protocol):
    """What the policy may ask of the data. Some answers are slow, so it asks only what it needs."""

    @property
    def dimensions(self) -> int:
        """The number of free parameters."""

    @property
    def values(self) -> int:
        """The size of one simulation."""

    @property
    def kept_values(self) -> int:
        """Those left without the constant, redundant and uninformative ones."""

    @property
    def is_field(self) -> bool:
        """Whether the data are a map, or a long series whose values are all distributed alike."""

    @property
    def mean_tells_all(self) -> bool:
        """Whether linear summaries of a field leave little for its texture to add."""

    @property
    def all_discrete(self) -> bool:
        """Whether every kept value lies on a lattice, as counts do."""

    @property
    def linear_directions(self) -> int:
        """How many combinations of the kept values have a mean that depends on the parameters."""

    @property
    def signal_directions(self) -> int:
        """How many combinations of the values vary by more than a known noise, if there is one."""


class Compression(NamedTuple):
    name: str  # never `auto`, and `module` for the user's
    reason: str
    of_field: bool = False  # then all the pixels of a channel share one scaling


class Candidate(NamedTuple):
    architecture: str
    guided: bool = False
    brief: bool = False

    def __str__(self) -> str:
        return "brief " * self.brief + "guided " * self.guided + self.architecture


@dataclass(frozen=True)
class Shortlist:
    """Candidates in order of preference, each with its reason."""

    brief: dict[Candidate, str]  # a first try, without and with a guide; empty if there is none
    full: dict[Candidate, str]


def choose_compression(settings: EstimatorSettings, traits: Traits) -> Compression:
    if not isinstance(settings.compression, str):
        return Compression("module", "The settings name your own network.")
    if settings.compression != "auto":
        return Compression(settings.compression, ASKED)
    if traits.values > SIGNAL_VALUES and (count := traits.signal_directions):
        reason = f"The simulator's noise is known, and the data exceed it in {count} directions."
        return Compression("signal", reason)
    if traits.is_field:
        if traits.mean_tells_all:
            reason = "The data are a field whose mean measures every parameter, and whose texture "
            return Compression("canonical", reason + "would add little.", of_field=True)
        reason = "The data are a field, and linear summaries might miss what its texture tells."
        return Compression("cnn", reason, of_field=True)
    name, reason = _for_vector(traits)
    if traits.kept_values < traits.values:
        reason += (
            f" The other {traits.values - traits.kept_values:,} are dropped as constant, redundant "
            "or independent of the parameters."
        )
    return Compression(name, reason)


def _for_vector(traits: Traits) -> tuple[str, str]:
    size = traits.kept_values
    if size <= max(FEW_VALUES, 2 * traits.dimensions):
        return "none", f"A network can take so few values ({size:,}) as they are."
    if size <= MANY_VALUES and not traits.all_discrete:
        return "none", f"A network can take {size} values as they are, if not all are discrete."
    too_many = f"{size:,} {'discrete ' * (size <= MANY_VALUES)}values are too many for a network"
    if traits.linear_directions >= traits.dimensions or traits.mean_tells_all:
        return "canonical", f"{too_many}, and linear summaries respond to every parameter."
    return "mlp", f"{too_many}, and linear summaries respond to too few of the parameters."


def choose_candidates(
    settings: EstimatorSettings,
    compression: str,
    *,
    rows: int,
    dimensions: int,
    values: int,
    counts: bool = False,
) -> Shortlist:
    """For `rows` simulations of `dimensions` parameters, preprocessed to `values` values each.

    `counts` tells whether those are small counts.
    """
    kind = kind_of(settings)
    embedded = kind.embeds(compression)
    guidable = not kind.models_data and not embedded and rows >= MIN_ROWS_TO_GUIDE
    if settings.guide is True and not guidable:
        raise InputError(
            f"guide: true needs NPE or NRE, {MIN_ROWS_TO_GUIDE} simulations and no learned "
            "compression. Set it to auto."
        )
    # A best fit cannot cross from one end of a periodic range to the other.
    guidable = guidable and not settings.periodic
    if settings.guide == "auto" and guidable:
        guides = [True, False] if kind.prefers_guide else [False, True]
    else:
        guides = [settings.guide is True]

    def architectures(guided: bool) -> dict[str, str]:
        if settings.architecture != "auto":
            return {settings.architecture: "The settings ask for this architecture."}
        if embedded:
            return {"mixture": "Each further candidate would have to learn the embedding again."}
        small = {"counts": "Negative binomials suit independent counts that are often zero."}
        return kind.architectures(values, guided) | (small if counts and kind.models_data else {})

    left_to_us = settings.architecture == settings.guide == "auto" and not settings.max_epochs
    may_be_easy = dimensions <= BRIEF_DIMENSIONS and rows in BRIEF_ROWS
    brief = {}
    if kind.tried_briefly and guidable and left_to_us and may_be_easy and not settings.stream:
        reason = "With few parameters, a spline flow may learn the posterior in a brief training."
        brief = {Candidate("nsf", g, brief=True): _explained(reason, g) for g in (False, True)}
    full = {
        Candidate(name, guided): _explained(reason, guided)
        for guided in guides
        for name, reason in architectures(guided).items()
    }
    return Shortlist(brief, full)


def with_guide_that_gains(candidates: dict[Candidate, str], nats: float) -> dict[Candidate, str]:
    """Those that are still worth trying, once the guide's own posterior has been measured."""
    if not nats > DECISIVE_GAIN:
        return candidates
    why = f" The guide alone gains {nats:.2f} nats, so no candidate is tried without it."
    return {each: reason + why for each, reason in candidates.items() if each.guided}


def why_not_emulate(
    settings: EstimatorSettings, *, simulations: int, dimensions: int, values: int
) -> str | None:
    named = kind_of(settings).models_data and settings.architecture not in ("auto", "gaussian")
    if settings.compression != "auto" or named:
        return "The settings ask for a compression or an architecture that an emulator lacks."
    if values > MAX_EMULATED_VALUES:
        return f"{values:,} values are too many for an emulator."
    if simulations < (needed := max(SIMULATIONS_PER_SLOPE * (dimensions + 2), MIN_EMULATED)):
        return f"An emulator needs {needed} simulations outside a fold, and has {simulations}."
    return None


def _explained(reason: str, guided: bool) -> str:
    return reason + guided * " Starting from a learned best fit helps if the posterior is narrow."
