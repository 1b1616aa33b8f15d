"""The tasks that methods have in common: the data, and the sets of simulations."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.keys import digest
from cosmili.core.parts import Layout
from cosmili.core.sections import found_in
from cosmili.problem.problem import Problem
from cosmili.problem.shapes import Shapes
from cosmili.problem.simulations import Imported
from cosmili.problem.suite import Suite
from cosmili.statistics.recipe import Recipe
from cosmili.tasks.pretraining import CheapSource
from cosmili.tasks.source import IMPORT, Shards, Source, Stored
from cosmili.tasks.task import Input, Runs, Stage, Task, unkeyed
from cosmili.usercode.code import UserCode

# Loading torch or JAX costs more than one posterior, so observations share a job.
OBSERVATIONS_PER_JOB = 32

POSTERIORS = "posteriors/{method}/{batch}-{key}/"
OBSERVE = Stage(
    "cosmili.tasks.observe:write_observations",
    "observations/arrays/{key}/",
    Runs.FEW_ROWS,
    repeatable=True,
)


class Shared(Source):
    """The analysis's own simulator or suite, with the observations and the training set."""

    section = "simulations"

    def __init__(
        self,
        problem: Problem,
        stored: Stored,
        *,
        replicas: int,
        few_shards: bool,
        few_cheap_shards: bool,
        planned_shard_size: int | None,
        independent: int | None,
        recipes: Sequence[Recipe | None],
        check_inputs: Callable[[], Layout | None],
        check_shape: Callable[[Shapes], None],
    ) -> None:
        """`recipes` say what the methods see of the data.

        The two checks run in the job that makes the data, which is the first to see them. A job is
        told how many simulations are `independent`, and so need not read a suite.
        """
        super().__init__(
            problem,
            stored,
            problem.simulator,
            problem.simulations,
            problem.training_section,
            few_shards=few_shards,
            planned_shard_size=planned_shard_size,
        )
        self.replicas, self._checks = replicas, (check_inputs, check_shape)
        self._recipes = {digest(each.identity()) if each else "": each for each in recipes}
        self.views: dict[str, Any] = {}  # the DataViews made so far, by their recipe's key
        self._few_cheap_shards, self._independent = few_cheap_shards, independent
        names = list(problem.observations)
        starts = range(0, len(names), OBSERVATIONS_PER_JOB)
        self.batches = [names[start : start + OBSERVATIONS_PER_JOB] for start in starts]
        self.batch_of = {name: i for i, batch in enumerate(self.batches) for name in batch}

    @cached_property
    def cheap(self) -> CheapSource | None:
        """The source of the pretraining, if there is one."""
        if not self.problem.pretraining:
            return None
        data = self.data(self.batches[0][0])
        return CheapSource(self, data, few_shards=self._few_cheap_shards)

    @property
    def before_trial(self) -> list[Task]:
        return [self.observations, *(self.cheap.checks if self.cheap else [])]

    @cached_property
    def independent(self) -> int:
        """The number of simulations in the training set, however many rows each has."""
        if self._independent is not None:
            return self._independent
        if isinstance(self.simulations, Imported):
            bounds = self.prior.uncorrelated()
            with suppress(InputError):  # which is for the checks to report
                return Suite(self.simulations, bounds, self.problem.unstored or ()).simulations
        return sum(self.counts)

    @property
    def folds(self) -> int:
        """How many folds the methods that can be cross-validated take."""
        return self.problem.folds_of(self.independent)

    @property
    def training_set(self) -> Shards:
        """The set to train on. With folds, none of a suite is held out."""
        if isinstance(self.simulations, Imported) and self.folds > 1:
            whole = self._design | {"tests": Input(None, "none is held out")}
            return self.single_shard(IMPORT, whole, "training", "imported")
        return self.set_without_held_out

    @property
    def set_without_held_out(self) -> Shards:
        return self._part_of_set("training", self.counts)

    @property
    def held_out_set(self) -> Shards:
        # Sized by the first count alone, so that appending to the list keeps it.
        counts = [self.problem.diagnostics.held_out_of(count) for count in self.counts[:1]]
        return self._part_of_set("calibration", counts)

    @cached_property
    def observations(self) -> Task:
        """The task that makes all the data. It is one, as any mock needs the simulator built."""
        problem, folder = self.problem, self.set_folder(self.training_key)
        codes = found_in(problem.simulator, UserCode)
        plan, suite = (
            self.plan,
            self.simulations if isinstance(self.simulations, Imported) else None,
        )
        given = {
            "observations": {
                name: Input((each, self.stored_as(key)), key)
                for (name, each), key in zip(
                    problem.observations.items(), self.observation_keys.values(), strict=True
                )
            },
            "model": self.untried() if problem.simulator else None,
            # Imported here, so that its helpers are on record even if nothing is left to simulate.
            "loaded": Input(problem.simulator, [code.version for code in codes]),
            "parameters": problem.unlabelled(),
            "prior": problem.training_section,
            "seed": problem.seed,
            "store": Input(folder, self.training_key),
            "about": unkeyed(self.provenance),
            "plan": Input(plan, [plan.recipe.identity(), plan.listed]),
            "recipes": dict(sorted(self._recipes.items(), key=lambda item: item[0])),
            "suite": unkeyed(suite),  # whose key is that of `store`
            "checks": unkeyed(self._checks),
        }
        return self.task(OBSERVE, given)

    @cached_property
    def observation_keys(self) -> dict[str, str]:
        """A key for each observation's data alone, so that adding one changes no other."""
        problem, names, keys = self.problem, self.problem.names, {}
        shaped_by = self.training_key if isinstance(problem.simulations, Imported) else None
        for name, observation in problem.observations.items():
            if observation.is_mock:
                source = [names, problem.seed, observation.true_values(problem)]
            else:
                source = [observation.canonical(exclude={"truth"}, exclude_none=True), shaped_by]
            unstored = [self.plan.unstored.identity()] if self.plan.unstored else []
            keys[name] = digest(name, source, self.simulator_key, *unstored)
        return keys

    def data(self, observation: str) -> Input:
        path = self.observations.path / f"{observation}.npy"
        return Input(path, self.observation_keys[observation], [self.observations])

    def batch_data(self, batch: int) -> dict[str, Input]:
        return {name: self.data(name) for name in self.batches[batch]}

    @property
    def _tests(self) -> Input:
        tests = self.problem.diagnostics
        return Input(tests.without("folds", "draws", "replicas"), tests.held_out)
