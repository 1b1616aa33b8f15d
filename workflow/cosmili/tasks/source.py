"""A simulator or a suite, with its trial, its shards and the means to make other tasks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from cosmili import __version__
from cosmili.core.keys import digest
from cosmili.core.sections import found_in
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.problem.problem import Problem
from cosmili.problem.simulations import Designs, Imported, SuiteFiles
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.options import OwnOptions, own_in
from cosmili.statistics.recipe import Recipe
from cosmili.storage.sharding import plan_shards
from cosmili.tasks.prerequisites import prerequisites_of
from cosmili.tasks.shard_sizes import default_shard_size
from cosmili.tasks.task import Call, Input, Runs, Stage, Task, unkeyed
from cosmili.usercode.code import UserCode

SHARD = "simulations/{key}/{purpose}/{rows}.zarr/"
SIMULATE = Stage("cosmili.tasks.simulate:simulate_shard", SHARD, Runs.SHARD, permanent=True)
IMPORT = Stage("cosmili.tasks.ingest:import_simulations", SHARD, Runs.ON_CPU, permanent=True)
TRIAL = Stage(
    "cosmili.tasks.trial:check_simulator", "trials/{key}.json", Runs.FEW_ROWS, repeatable=True
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Shards(Input):
    """The rows of one purpose in a set. Their identity is free of how they are split."""

    key: str
    folder: Path
    provenance: dict[str, Any]


@dataclass(frozen=True)
class Stored:
    """What earlier runs have left that decides where this one's results lie."""

    root: Path
    # For a key, the earlier one whose results stand for it.
    aliases: Mapping[str, str]
    # By folder, finished shards that will have been linked there.
    borrowed: Mapping[Path, Sequence[Path]]
    # When the analysis was blinded and unblinded, this run included.
    blinding: Sequence[str] = ()


class Source(ABC):
    """Where simulations come from. An analysis has one source, and a second if it pretrains."""

    section: ClassVar[str]  # the config's key for its set
    shard_stage: ClassVar[Stage] = SIMULATE
    trial_stage: ClassVar[Stage] = TRIAL

    def __init__(
        self,
        problem: Problem,
        stored: Stored,
        simulator: SimulatorOptions | None,
        simulations: Designs | SuiteFiles | None,
        prior: PriorSection,
        *,
        few_shards: bool,
        planned_shard_size: int | None = None,
    ) -> None:
        self.problem, self.stored, self.prior = problem, stored, prior
        self.simulator, self.simulations = simulator, simulations
        self.counts = simulations.count if isinstance(simulations, Designs) else []
        self.plan = problem.plan_data(simulator, self.counts)
        self._few_shards, self.planned_shard_size = few_shards, planned_shard_size
        self.tasks: dict[str, Task] = {}  # all that were made so far, by name
        self.shard_sets: dict[str, Shards] = {}

    @property
    @abstractmethod
    def before_trial(self) -> list[Task]:
        """The jobs that check the inputs, and whose rows might disturb those of the trial."""

    @property
    def before_shards(self) -> list[Task]:
        return self.before_trial

    def task(
        self,
        stage: Stage,
        given: Mapping[str, Any],
        part: Mapping[str, Any] = {},
        after: Sequence[Task] = (),
        **wildcards: Any,
    ) -> Task:
        """The task of a stage with the arguments `given` and `part`.

        `part` is named in the path instead of the key.
        """
        call = Call(stage.function, **given)
        return self._task(stage, call, part, [*after, *self.prerequisites], wildcards)

    def shards(
        self,
        stage: Stage,
        given: Mapping[str, Any],
        purpose: str,
        counts: Sequence[int],
        *,
        size: int | None = None,
        size_if_costly: int = 1,
        nested: bool = False,
        about: Mapping[str, Any] = {},
    ) -> Shards:
        """The shards of designs of these counts. The stage also gets `purpose`, `rows` and `about`.

        In a `nested` design no row depends on the count.
        """
        provenance = self.provenance | {"purpose": purpose} | dict(about)
        call = Call(stage.function, **given, about=unkeyed(provenance))
        key = self._key(stage, call)
        name = f"simulations/{key}/{purpose}"
        if (label := f"{name}{counts}") not in self.shard_sets:
            folder = self.set_folder(key) / purpose
            finished = [*folder.glob("*.zarr"), *self.stored.borrowed.get(folder, ())]
            if stage.runs is Runs.SHARD:
                size = self.planned_shard_size or size
            plan = plan_shards(
                counts,
                size or self._shard_size(max(counts), size_if_costly),
                [path.stem for path in finished],
                nested=nested,
                key=self.section,
            )
            after = self.before_shards
            tasks = [
                self._task(stage, call, {"purpose": purpose, "rows": rows}, after, {})
                for rows in plan
            ]
            paths = [task.path for task in tasks]
            self.shard_sets[label] = Shards(
                paths, [name, counts], tasks, key=key, folder=folder, provenance=provenance
            )
        return self.shard_sets[label]

    def single_shard(
        self, stage: Stage, given: Mapping[str, Any], purpose: str, name: str
    ) -> Shards:
        provenance = self.provenance | {"purpose": purpose}
        call = Call(stage.function, **given, about=unkeyed(provenance))
        task = self._task(stage, call, {"purpose": purpose}, self.before_shards, {"rows": name})
        shards = Shards(
            [task.path],
            task.name,
            [task],
            key=task.key,
            folder=task.path.parent,
            provenance=provenance,
        )
        return self.shard_sets.setdefault(task.name, shards)

    def set_folder(self, key: str) -> Path:
        return self.stored.root / "simulations" / self.stored_as(key)

    def stored_as(self, key: str) -> str:
        return self.stored.aliases.get(key, key)

    def model(self, *extras: str, names: list[str] | None = None) -> Model:
        """The simulator, with only these of its extras, such as its likelihood.

        A task that runs it waits for its trial, which is thus skipped if none is left to do.
        """
        trial = self.trial.path if self.trial else None
        return replace(self.untried(*extras, names=names), trial=trial)

    @cached_property
    def trial(self) -> Task | None:
        """The trial of the user's own simulator, or None for a built-in."""
        if not (own := own_in(self.simulator)):
            return None
        asked, model = [each.resources for each in own], self.untried()
        too_few = all(each.threads and each.threads < 2 * each.threads_per_row for each in asked)
        given = {
            "model": Input(model, [model.identity(), *(each.fixed_noise for each in own)]),
            "prior": self.prior,
            "seed": self.problem.seed,
            "one_at_a_time": self._few_shards and too_few,
            "store": unkeyed(self.set_folder(self.training_key)),
        }
        return self.task(self.trial_stage, given, after=self.before_trial)

    def untried(self, *extras: str, names: list[str] | None = None) -> Model:
        """The simulator as `model` gives it, but for tasks that do not wait for its trial."""
        options = self.simulator
        assert options
        kept = [name for name in extras if name in options.extras]
        key = digest(self.simulator_key, options.extras_identity(kept)) if kept else None
        key, alone = key or self.simulator_key, options.alone(*kept)
        if isinstance(alone, OwnOptions) and (unstored := self.plan.unstored):
            key, alone = digest(key, unstored.identity()), alone.reduced(unstored)
        return Model(
            alone, names or self.prior.names, key, constraints=tuple(self.prior.constraints)
        )

    def remade_model(self, shards: Shards) -> Model | None:
        """The simulator, if these shards hold only the texture of its maps."""
        remade = self.plan.remade and self.counts and shards.key == self.training_key
        return self.model() if remade else None

    @cached_property
    def simulator_key(self) -> str:
        simulator = self.simulator
        return self.stored_as(digest(simulator.identity() if simulator else None))

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """What every shard says of where it came from."""
        simulator = self.simulator
        codes = found_in(simulator and simulator.alone(), UserCode)
        return {
            "parameters": self.prior.names,
            "prior": self.prior.identity(),
            "simulator": simulator.identity() if simulator else None,
            "simulator_key": self.simulator_key,
            "code": {
                code.version: {code.name_of(file.path): file.by_content() for file in code.sources}
                for code in codes
            },
            "seed": self.problem.seed,
            "statistics": (self.plan.unstored or self.plan.remade or Recipe()).identity()[0],
        }

    @cached_property
    def prerequisites(self) -> list[Task]:
        """Downloads, the simulators' conda environments, and emulators."""
        return prerequisites_of(self.problem, self._resource)

    def _resource(
        self, stage: Stage, given: Mapping[str, Any], path: Path, after: Sequence[Task]
    ) -> Task:
        wildcards = {"survey": path.parent.as_posix(), "file": path.name}
        return self._task(stage, Call(stage.function, **given), {}, after, wildcards)

    @cached_property
    def training_key(self) -> str:
        """The training set's key. It ignores cosmili's version, shard sizes and appended counts."""
        return self._key(SIMULATE, Call("", **self._design))

    @cached_property
    def _design(self) -> dict[str, Any]:
        simulations = self.simulations
        given: dict[str, Any] = {"prior": self.prior, "seed": self.problem.seed}
        if isinstance(simulations, SuiteFiles):
            source = (
                simulations.without("design") if isinstance(simulations, Imported) else simulations
            )
            # The mark keeps it apart from sets of earlier releases, which were split by rows.
            identity = [source.canonical(exclude_defaults=True), "by group"]
            given |= {"source": Input(source, identity), "unstored": self.plan.unstored}
            return given | {"tests": self._tests}
        kind = simulations.design if simulations else None
        # Another first count starts another set.
        model = replace(self.untried(), recipe=self.plan.remade)
        return given | {"model": model, "design": Input(kind, [kind, self.counts[:1]])}

    @property
    def _tests(self) -> Input | None:
        """The settings by which a suite is split, if it ever is."""
        return None

    def _part_of_set(self, purpose: str, counts: list[int]) -> Shards:
        simulations, given = self.simulations, self._design
        if not isinstance(simulations, Designs):
            return self.single_shard(IMPORT, given, purpose, "imported")
        given = given | {"model": replace(self.model(), recipe=self.plan.remade)}
        about = {} if purpose == "calibration" else {"design": simulations.design}
        sizes: dict[str, Any] = {
            "size": simulations.shard_size,
            "size_if_costly": simulations.count[0] // 10,
        }
        return self.shards(self.shard_stage, given, purpose, counts, **sizes, about=about)

    def _shard_size(self, count: int, if_costly: int) -> int:
        assert self.simulator
        return default_shard_size(self.simulator, count, if_costly, few_shards=self._few_shards)

    def _key(self, stage: Stage, call: Call) -> str:
        return call.key if stage.permanent else digest(call.key, __version__)

    def _task(
        self,
        stage: Stage,
        call: Call,
        part: Mapping[str, Any],
        after: Sequence[Task],
        wildcards: Mapping[str, Any],
    ) -> Task:
        key, pattern = self._key(stage, call), stage.output.rstrip("/")
        wildcards = {**wildcards, **part}
        name = pattern.format(**wildcards, key=key)
        if name not in self.tasks:
            tried = any(isinstance(leaf, Model) and leaf.trial for leaf in call.leaves())
            if tried and stage.waits_for_trial and self.trial:
                after = [*after, self.trial]
            path = within(self.stored.root, pattern.format(**wildcards, key=self.stored_as(key)))
            self.tasks[name] = Task(stage, call, key, path, name, wildcards, part, after)
        return self.tasks[name]


def within(root: Path, name: str) -> Path:
    """The path of an output: under the results `root`, or beside results/ for a resource."""
    return Path(name.removeprefix("../../")) if name.startswith("../../") else root / name
