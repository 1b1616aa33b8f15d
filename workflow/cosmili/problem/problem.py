"""The keys of the config that every method shares."""

from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator, Field

from cosmili.core.expressions import names_used, written_out
from cosmili.core.prior import Prior
from cosmili.core.sections import Count, FileName, Identifier, as_lower_words, as_words
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.columns import Columns
from cosmili.problem.data import DataPlan
from cosmili.problem.labels import labels
from cosmili.problem.new_prior import NewPrior
from cosmili.problem.observations import Observation
from cosmili.problem.parameters import DerivedOrText
from cosmili.problem.prior_section import Priors, PriorSection
from cosmili.problem.quantities import QUANTITIES, quantities_of
from cosmili.problem.simulations import (
    CheapSimulated,
    Imported,
    Pretraining,
    Simulated,
    Simulations,
)
from cosmili.readers.array_sources import PartName
from cosmili.simulators.choice import AnySimulator, probes_of
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.probe import Probe
from cosmili.statistics.fields import Symmetry
from cosmili.statistics.registry import AnyStatistic

MAX_OBSERVATIONS = 10_000

Symmetries = Annotated[list[Symmetry], BeforeValidator(as_lower_words)]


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
        """The columns of every chain. CAMB's quantities are computed only if one needs them."""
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
        """The names of the inferred parameters. Unlike the prior's, these need no download."""
        fixed = set(self.prior_section.fixed_names)
        return [name for name in self.names if name not in fixed]

    @property
    def dimensions(self) -> int:
        return len(self.free_names)

    @property
    def counts(self) -> list[int]:
        """The size of each design of the training set, or none unless it is to be simulated."""
        return self.simulations.count if isinstance(self.simulations, Simulated) else []

    @property
    def cheap_simulator(self) -> SimulatorOptions | None:
        """The simulator of the pretraining, if there is one."""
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
        """The symmetries of the maps by the name of their part, or under "" for all."""
        part, given = self.simulator.map_part if self.simulator else None, self.symmetries
        if given is None:
            return {part.name: list(part.symmetries)} if part else None
        return given if isinstance(given, dict) else {"": given}

    def plan_data(self, simulator: SimulatorOptions | None, counts: list[int]) -> DataPlan:
        """The plan for a set. It goes by the first count, so that appending one keeps the set."""
        map_part = simulator.map_part if simulator else None
        return DataPlan(self.statistics, self.unstored, map_part, sum(counts[:1]))

    def folds_of(self, simulations: int) -> int:
        """How many folds cross-validation takes for so many independent simulations."""
        return self.diagnostics.folds_of(simulations, pretraining=self.pretraining is not None)

    @property
    def periodic_indices(self) -> list[int]:
        """The places of the periodic parameters among those that vary in the simulations."""
        section = self._as_simulated
        free = [name for name in section.names if name not in section.fixed_names]
        return [free.index(name) for name in section.bounds.periodic]

    @property
    def blinded(self) -> list[str]:
        """The observations at which no value may be shown."""
        return [name for name, each in self.observations.items() if self.blind and not each.is_mock]

    def _written_out(self, section: PriorSection) -> PriorSection:
        """The prior as stages get it: without labels, or derived parameters in its constraints."""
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
