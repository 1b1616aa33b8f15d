"""The keys of the config that every method shares."""

from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator, Field

from cosmili.core.expressions import names_used, written_out
from cosmili.core.prior import Prior
from cosmili.core.sections import Count, FileName, Identifier, as_words
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.columns import Columns, labels
from cosmili.problem.data import DataPlan
from cosmili.problem.new_prior import NewPrior
from cosmili.problem.observations import Observation
from cosmili.problem.parameters import DerivedOrText, Priors, PriorSection
from cosmili.problem.quantities import QUANTITIES, quantities_of
from cosmili.problem.simulations import (
    CheapSimulated,
    Imported,
    Pretraining,
    Simulated,
    Simulations,
)
from cosmili.readers.array_sources import PartName
from cosmili.simulators.base import Simulator
from cosmili.simulators.choice import AnySimulator, probes_of
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.probe import Probe
from cosmili.statistics.fields import Symmetry
from cosmili.statistics.registry import AnyStatistic

MAX_OBSERVATIONS = 10_000

Symmetries = Annotated[
    list[Symmetry], BeforeValidator(lambda given: [word.lower() for word in as_words(given)])
]


class Problem(PriorSection):
    name: FileName
    """Results go to results/<name>/."""
    seed: int = 0
    """Every random number derives from it."""
    simulator: AnySimulator | None = None
    """A built-in by its name, your function or your command."""
    new_prior: NewPrior | None = None
    """Other priors for some parameters, or an earlier chain, with the same simulations."""
    derived: dict[Identifier, DerivedOrText] = {}
    """Functions of the parameters, added to every chain."""
    simulations: Simulations | None = None
    """The training set: how many simulations to run, or the files of existing ones."""
    pretraining: Pretraining | None = None
    """A cheaper simulator or suite, which the neural estimators learn from first."""
    statistics: dict[PartName, AnyStatistic] = {}
    """Further parts of the data, computed alike from simulations and observations."""
    unstored: Annotated[list[str], BeforeValidator(as_words)] | None = None
    """Parts of which only the statistics are stored, as they are huge or vary in length. By default
    none, but `lensing_maps` makes its maps again where they would fill over 1 GB."""
    symmetries: dict[PartName, Symmetries] | Symmetries | None = None
    """What leaves a map just as likely: any of flips, rotations and shifts, for all maps or under
    each part's name. A network that learns from the maps is shown them so transformed."""
    observations: Annotated[
        dict[FileName, Observation], Field(min_length=1, max_length=MAX_OBSERVATIONS)
    ]
    """The data to analyse, each under a name of your choice."""
    draws: Annotated[Count, Field(ge=100, le=1_000_000)] = 10_000
    """Draws in each chain."""
    blind: bool = False
    """Show only the verdicts and widths of real data's posteriors, until this is set to false."""
    diagnostics: DiagnosticsSettings = DiagnosticsSettings()

    @cached_property
    def training_section(self) -> PriorSection:
        """The distribution that the simulations are drawn from."""
        return self._written_out(self._as_simulated)

    @cached_property
    def prior_section(self) -> PriorSection:
        """The prior of the posteriors."""
        section = self._written_out(self._restated)
        return self.new_prior.with_chain(section) if self.new_prior else section

    @cached_property
    def priors(self) -> Priors:
        differ = self.new_prior or self._design
        return Priors(self.training_section, self.prior_section if differ else None)

    @property
    def training_prior(self) -> Prior:
        return self.priors.training

    @property
    def prior(self) -> Prior:
        return self.priors.posterior

    @property
    def probes(self) -> list[Probe]:
        return probes_of(self.simulator, self.names)

    @cached_property
    def columns(self) -> Columns:
        """CAMB's quantities are computed only if they are needed."""
        expressions = {name: each.expression for name, each in self.derived.items()}
        known, needed = set(self.names), set()
        for name, expression in expressions.items():
            needed |= names_used(expression) - known
            known.add(name)
        needed &= set(QUANTITIES)
        quantities = quantities_of(self.probes, min(needed)) if needed else None
        return Columns(self.prior_section, expressions, quantities, self._restated.bounds)

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels(self, self.derived)

    @cached_property
    def free_names(self) -> list[str]:
        """Of the parameters that are inferred. Unlike the prior's, these need no download."""
        fixed = set(self.prior_section.fixed_names)
        return [name for name in self.names if name not in fixed]

    @property
    def dimensions(self) -> int:
        return len(self.free_names)

    @property
    def counts(self) -> list[int]:
        """Of the training set's designs, if it is to be simulated."""
        return self.simulations.count if isinstance(self.simulations, Simulated) else []

    @property
    def cheap_simulator(self) -> SimulatorOptions | None:
        """That of the pretraining."""
        return self.pretraining.simulator if isinstance(self.pretraining, CheapSimulated) else None

    @cached_property
    def pretraining_section(self) -> PriorSection:
        """The distribution of the parameters that the cheap simulator is given."""
        lacks = self.pretraining.lacks if isinstance(self.pretraining, CheapSimulated) else []
        return self.training_section.lacking(lacks)

    @cached_property
    def data_plan(self) -> DataPlan:
        return self.plan_data(self.simulator, self.counts)

    @property
    def map_symmetries(self) -> dict[str, list[Symmetry]] | None:
        """By the name of the part, or "" for all."""
        part, given = self.simulator.map_part if self.simulator else None, self.symmetries
        if given is None:
            return {part.name: list(part.symmetries)} if part else None
        return given if isinstance(given, dict) else {"": given}

    def plan_data(self, simulator: SimulatorOptions | None, counts: list[int]) -> DataPlan:
        """By the first count alone, so that appending to the list keeps the set."""
        map_part = simulator.map_part if simulator else None
        return DataPlan(self.statistics, self.unstored, map_part, sum(counts[:1]))

    def folds_of(self, simulations: int) -> int:
        """For the methods that can be cross-validated, given the independent simulations."""
        return self.diagnostics.folds_of(simulations, pretraining=self.pretraining is not None)

    def build_simulator(self) -> Simulator:
        assert self.simulator is not None
        return Probe.whole(self.simulator, self.names).build()

    @property
    def periodic_indices(self) -> list[int]:
        """Among the parameters that vary in the simulations, those that go right round."""
        section = self._as_simulated
        free = [name for name in section.names if name not in section.fixed_names]
        return [free.index(name) for name in section.bounds.periodic]

    @property
    def blinded(self) -> list[str]:
        """The observations at which no value may be shown."""
        return [name for name, each in self.observations.items() if self.blind and not each.is_mock]

    def _written_out(self, section: PriorSection) -> PriorSection:
        """As stages are given it, which know no derived parameters."""
        derived = {name: each.expression for name, each in self.derived.items()}
        constraints = [written_out(each, derived) for each in section.constraints]
        return section.unlabelled().model_copy(update={"constraints": constraints})

    @property
    def _as_simulated(self) -> PriorSection:
        return self.overridden_by(self._design) if self._design else self

    @property
    def _restated(self) -> PriorSection:
        return self.overridden_by(self.new_prior) if self.new_prior else self

    @property
    def _design(self) -> PriorSection | None:
        return self.simulations.design if isinstance(self.simulations, Imported) else None
