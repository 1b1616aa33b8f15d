"""How a method describes itself. Nothing outside its folder knows it by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

from cosmili.core.errors import naming
from cosmili.core.parts import Layout
from cosmili.core.sections import MethodSettings
from cosmili.diagnostics.standing import Standing
from cosmili.estimators.options import EstimatorSettings
from cosmili.problem.problem import Problem
from cosmili.report.glossary import ReportRow
from cosmili.statistics.recipe import Recipe
from cosmili.storage.chains import chain_file, details_file
from cosmili.tasks.shared import Shared
from cosmili.tasks.source import Shards
from cosmili.tasks.task import Call, Input, Task
from cosmili.tasks.views import DataView, view_of


@dataclass(frozen=True)
class Figure:
    name: str  # of its files
    caption: str
    draw: Call  # returns a Matplotlib figure
    # Its place in the report. Without one, an observation's figure stands with the tests.
    heading: str = ""
    for_papers: bool = False


class Estimators(NamedTuple):
    settings: EstimatorSettings
    members: list[Task]
    training: Shards
    folds: int = 1
    pretraining: Shards | None = None


class Method(ABC):
    """The base of every method. A subclass needs only `name` and `sample`.

    This module imports neither torch nor JAX.
    """

    name: ClassVar[str]
    Options: ClassVar[type[MethodSettings]] = MethodSettings
    # For the report. It follows "The method NAME", and has no full stop.
    description: ClassVar[str] = "gives draws from the posterior"
    citations: ClassVar[tuple[str, ...]] = ()

    needs_simulator: ClassVar[bool] = False
    needs_likelihood: ClassVar[bool] = False
    uses_training_set: ClassVar[bool] = False
    # Its simulations are made under `parameters`, whatever `new_prior` says.
    uses_training_prior: ClassVar[bool] = False
    # It takes neither constraints nor a chain as its prior.
    needs_plain_prior: ClassVar[bool] = False
    # Importance sampling can start from its draws, as the method NAME-is.
    refinable: ClassVar[bool] = False
    # Its fit is tested by simulating from its posterior.
    predicted: ClassVar[bool] = True
    # Its `evidence` differs from one observation to the next.
    tested_at_each_observation: ClassVar[bool] = False
    # It gets a triangle of the first few observations together.
    compares_observations: ClassVar[bool] = False
    contour: ClassVar[Literal["solid", "dashed", "filled"]] = "solid"
    report_rows: ClassVar[tuple[ReportRow, ...]] = ()

    def __init__(self, label: str, options: Any, problem: Problem, rests_on: Self | None) -> None:
        """`label` is `name`, or the user's name for a variant. Keys and seeds never take it."""
        self.label, self.options, self.problem = label, options, problem
        self.source = rests_on or self  # the method that runs the simulations and trains
        self._posteriors: dict[tuple[Shared, int], Task] = {}

    @abstractmethod
    def sample(self, shared: Shared, batch: int) -> Task:
        """The task that saves a chain for each observation of this batch."""

    def check(self) -> None:  # noqa: B027
        """Raise InputError if it cannot run. This comes before any file is downloaded."""

    def check_layout(self, layout: Layout) -> None:  # noqa: B027
        """Raise InputError if it cannot run on such data."""

    @cached_property
    def recipe(self) -> Recipe | None:
        """The recipe for its data, or None if it takes them as the simulator gives them."""
        with naming(f"{self.config_key}.data"):
            recipe = self.problem.data_plan.seen(self.options.data)
        return None if self.needs_likelihood else recipe

    def view(self, shared: Shared) -> DataView:
        return view_of(shared, self.recipe)

    @property
    def standing(self) -> Standing:
        return Standing()

    @property
    def always_holds_out(self) -> bool:
        """Whether it is tested on simulations that are set aside, even where there are folds."""
        return False

    @property
    def pretrains(self) -> bool:
        """Whether it learns from the analysis's `pretraining`, if there is one."""
        return False

    @property
    def design_size(self) -> int:
        """How many simulations of its own it runs for all observations together."""
        return 0

    @property
    def simulations_per_observation(self) -> int:
        return 0

    @property
    def likelihood_calls(self) -> float:
        """Roughly how often it calls the likelihood for one observation."""
        return 0

    def designs(self, shared: Shared) -> list[Shards]:
        """The sets of its own simulations that are known in advance."""
        return []

    def simulations(self, shared: Shared, observation: str) -> list[Shards]:
        """All the sets that an observation's chain rests on, if it has no `estimators`."""
        sets = [shared.training_set] if self.uses_training_set else self.designs(shared)
        return [self.view(shared).of(shards) for shards in sets]

    def choices(self, layout: Layout, diagnostics: Mapping[str, Any]) -> dict[str, str]:
        """What the settings that were left open became, given its data and a chain's tests."""
        return {}

    def estimators(self, shared: Shared) -> Estimators | None:
        """Its trained networks, if they serve any observation."""
        return None

    def evidence(self, shared: Shared, observation: str) -> Call | None:
        """A call that returns what held-out simulations show of it, as MethodEvidence."""
        return None

    def observation_figures(self, shared: Shared, observation: str) -> list[Figure]:
        return []

    def figures(self, shared: Shared) -> list[Figure]:
        return []

    def exports(self, shared: Shared) -> dict[str, Input]:
        """Further files for the user, by their path within the results."""
        return {}

    @property
    def config_key(self) -> str:
        """The key of the config under which the user sets its options."""
        return self.name if self.label == self.name else f"variants.{self.label}"

    def posteriors(self, shared: Shared, batch: int) -> Task:
        if (shared, batch) not in self._posteriors:
            self._posteriors[shared, batch] = self.sample(shared, batch)
        return self._posteriors[shared, batch]

    def chain(self, shared: Shared, observation: str) -> Input:
        return self.posteriors(shared, shared.batch_of[observation]) / chain_file(observation)

    def details(self, shared: Shared, observation: str) -> Input:
        return self.posteriors(shared, shared.batch_of[observation]) / details_file(observation)
