"""The set for pretraining: a second source of simulations, whose keys are its own."""

from dataclasses import replace
from functools import cached_property

from cosmili.core.sections import found_in
from cosmili.simulators.own.options import own_in
from cosmili.tasks.source import SIMULATE, TRIAL, Shards, Source
from cosmili.tasks.task import Input, Runs, Stage, Task
from cosmili.usercode.code import UserCode

PRETRAINING = "pretraining"  # the purpose of its shards
COMPARE_SHAPES = Stage(
    "cosmili.tasks.shapes:compare_shapes",
    "pretraining/shape-{key}.json",
    Runs.FEW_ROWS,
    repeatable=True,
    for_pretraining=True,
)


class CheapSource(Source):
    """The simulator or suite of `pretraining`."""

    section = "pretraining"
    shard_stage = replace(SIMULATE, rule="simulate_pretraining", for_pretraining=True)
    trial_stage = replace(
        TRIAL, output="pretraining/trial-{key}.json", rule="check_pretraining", for_pretraining=True
    )

    def __init__(self, costly: Source, data: Input, *, few_shards: bool) -> None:
        """`data` is any observation, which shows the shape of a costly simulation."""
        problem = costly.problem
        super().__init__(
            problem,
            costly.stored,
            problem.cheap_simulator,
            problem.pretraining,
            problem.pretraining_section,
            few_shards=few_shards,
        )
        self._costly, self._data = costly, data
        self.tasks, self.shard_sets = costly.tasks, costly.shard_sets

    @property
    def whole_set(self) -> Shards:
        return self._part_of_set(PRETRAINING, self.counts)

    @property
    def checks(self) -> list[Task]:
        """The checks of the cheap simulator, which costly work waits for."""
        return [*self.before_trial, self.trial] if self.trial else []

    @cached_property
    def before_trial(self) -> list[Task]:
        """The comparison of shapes. Only the user's own simulator must run to show its shape."""
        if not own_in(self.simulator):
            return []
        model = self.untried()
        versions = [code.version for code in found_in(model.options, UserCode)]
        given = {
            # Also run after an edit that is kept, which puts any new helpers on record.
            "model": Input(model, [model.identity(), versions]),
            "prior": self.prior,
            "seed": self.problem.seed,
            "data": self._data,
        }
        return [self.task(COMPARE_SHAPES, given)]

    @property
    def before_shards(self) -> list[Task]:
        """The costly simulator's checks, and its trial if cheap rows might disturb that."""
        trial = self._costly.trial if self.trial else None
        return [*self._costly.before_trial, *filter(None, [trial])]
