"""The keys of the config that every method shares."""

from functools import cached_property
from typing import Annotated

from pydantic import Field

from cosmili.core.prior import Prior
from cosmili.core.sections import Count, FileName
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.columns import Columns, labels
from cosmili.problem.observations import Observation
from cosmili.problem.parameters import Derived, Identifier, Priors, PriorSection
from cosmili.problem.simulations import (
    CheapSimulated,
    Imported,
    Pretraining,
    Simulated,
    Simulations,
)
from cosmili.simulators.base import Simulator
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.registry import AnySimulator

MAX_OBSERVATIONS = 10_000


class Problem(PriorSection):
    name: FileName
    """Results go to results/<name>/."""
    seed: int = 0
    """Every random number derives from it."""
    simulator: AnySimulator | None = None
    """A built-in by its name, your function or your command."""
    new_prior: PriorSection | None = None
    """Other priors for some parameters, used with the same simulations and estimators."""
    derived: dict[Identifier, Derived] = {}
    """Functions of the parameters, added to every chain."""
    simulations: Simulations | None = None
    """The training set."""
    pretraining: Pretraining | None = None
    """A cheaper simulator or suite, which the neural estimators learn from first."""
    observations: Annotated[
        dict[FileName, Observation], Field(min_length=1, max_length=MAX_OBSERVATIONS)
    ]
    """The data to analyse, each under a name of your choice."""
    draws: Annotated[Count, Field(ge=100, le=1_000_000)] = 10_000
    """Draws in each chain."""
    diagnostics: DiagnosticsSettings = DiagnosticsSettings()

    @cached_property
    def training_section(self) -> PriorSection:
        """The distribution that the simulations are drawn from."""
        return (self.overridden_by(self._design) if self._design else self).unlabelled()

    @cached_property
    def prior_section(self) -> PriorSection:
        """The prior of the posteriors."""
        return (self.overridden_by(self.new_prior) if self.new_prior else self).unlabelled()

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

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.prior_section, {n: d.expression for n, d in self.derived.items()})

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

    def folds_of(self, simulations: int) -> int:
        """For the methods that can be cross-validated, given the independent simulations."""
        return self.diagnostics.folds_of(simulations, pretraining=self.pretraining is not None)

    def build_simulator(self) -> Simulator:
        assert self.simulator is not None
        return self.simulator.build(self.names)

    @property
    def _design(self) -> PriorSection | None:
        return self.simulations.design if isinstance(self.simulations, Imported) else None
