"""All the tasks of an analysis, and the files with fixed names that show their results."""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from cosmili.config.analysis import Analysis
from cosmili.config.checks import check_analysis
from cosmili.config.data import check_shape
from cosmili.methods.method import Estimators, Method
from cosmili.tasks.shared import Shared
from cosmili.tasks.source import Shards, Stored
from cosmili.tasks.task import Call, Input, Runs, Stage, Task, unkeyed

STAGES = "cosmili.pipeline.stages"
PREDICT = Stage(
    f"{STAGES}.predict:simulate_predictions", "predictions/{method}/{batch}-{key}/", Runs.SIMULATOR
)
# Its posteriors have waited for the trial, unless a release without one made them.
COMPARE = Stage(
    f"{STAGES}.likelihood:compare_likelihood",
    "likelihood/{batch}-{key}.json",
    Runs.SIMULATOR,
    needs_trial=False,
)
THEORY = Stage(f"{STAGES}.theory:compare_with_camb", "theory/{batch}-{key}.json", Runs.ON_CORES)
EXPORT = Stage(f"{STAGES}.export:export_chains", "exports/chains/{key}/", Runs.HERE)
DESCRIBE = Stage(f"{STAGES}.export:describe_chains", "exports/descriptions/{key}/", Runs.HERE)
SUMMARISE = Stage(f"{STAGES}.diagnose:write_summary", "exports/summary/{key}/", Runs.HERE)
DESCRIPTIONS = (".paramnames", ".ranges", ".properties.ini")
# Simulations for the test of a likelihood: a tenth of the training set, within these limits.
FEWEST_COMPARED, MOST_COMPARED = 150, 600


class Graph:
    """As far as the verdicts. Each part is made when it is first asked for."""

    def __init__(
        self,
        analysis: Analysis,
        stored: Stored,
        shard_size: int | None = None,
        independent: int | None = None,
    ) -> None:
        """`shard_size` is that of a plan, and `independent` the simulations in the training set."""
        self.analysis, self.root = analysis, stored.root
        self.shared = Shared(
            analysis,
            stored,
            replicas=analysis.replicas,
            few_shards=analysis.jobs.simulate.at_once == 1,
            few_cheap_shards=analysis.jobs.pretraining.at_once == 1,
            planned_shard_size=shard_size,
            independent=independent,
            recipes=[method.recipe for method in (*analysis.listed, *analysis.sources)],
            check_inputs=partial(check_analysis, analysis),
            check_shape=partial(check_shape, analysis),
        )

    @cached_property
    def designs(self) -> list[Shards]:
        """The simulations that are known in advance, without those that are held out."""
        training = [self.shared.training_set] if self.analysis.simulations else []
        return training + [
            s for method in self.analysis.sources for s in method.designs(self.shared)
        ]

    @cached_property
    def training_set(self) -> Shards | None:
        """If any method uses it."""
        return self.shared.training_set if self.analysis.uses_training_set else None

    @property
    def pretraining_set(self) -> Shards | None:
        return self.shared.cheap.whole_set if self.shared.cheap else None

    @property
    def held_out_shards(self) -> list[Task]:
        """If any method is tested on them."""
        sets = (each for each in self.shard_sets if each.provenance["purpose"] == "calibration")
        return tasks_of(sets)

    @cached_property
    def estimators(self) -> dict[str, Estimators]:
        found = {method.label: method.estimators(self.shared) for method in self.analysis.sources}
        return {label: each for label, each in found.items() if each}

    @cached_property
    def posteriors(self) -> dict[str, list[Task]]:
        """For each batch of observations."""
        batches = range(len(self.shared.batches))
        return {
            method.label: [method.posteriors(self.shared, batch) for batch in batches]
            for method in self.analysis.listed
        }

    @cached_property
    def predictions(self) -> dict[str, list[Task]]:
        return {
            method.label: [
                self._predict(method, batch) for batch in range(len(self.shared.batches))
            ]
            for method in self.analysis.predicted
        }

    @cached_property
    def likelihood_tests(self) -> list[Task]:
        """For each batch, if a method rests on a likelihood that the user has written."""
        analysis, shared = self.analysis, self.shared
        resting = [method for method in analysis.listed if method.needs_likelihood]
        if not (resting and analysis.simulator and "log_likelihood" in analysis.simulator.extras):
            return []
        trusted = max(resting, key=lambda method: method.standing.trust)
        from_prior = analysis.counts and analysis.priors.other_section is None
        share = sum(analysis.counts) // 10 if self.training_set else MOST_COMPARED
        given = {
            "model": shared.model("log_likelihood"),
            "prior": analysis.prior_section,
            "training": self.training_set if from_prior else None,
            "rows": min(max(share, FEWEST_COMPARED), MOST_COMPARED) if analysis.replicas else 0,
            "seed": analysis.seed,
        }
        return self._for_each_batch(COMPARE, given, trusted)

    @cached_property
    def theory_tests(self) -> list[Task]:
        """For each batch, if the simulator rests on an emulator of CAMB."""
        analysis, shared = self.analysis, self.shared
        if not (powers := [power for p in analysis.probes if (power := p.options.emulated)]):
            return []
        trusted = max(analysis.listed, key=lambda method: method.standing.trust)
        model = shared.untried()
        given = {
            "model": Input(model, [model.identity(), [power.emulator for power in powers]]),
            "prior": analysis.prior_section,
            "seed": analysis.seed,
        }
        return self._for_each_batch(THEORY, given, trusted)

    @cached_property
    def evidence(self) -> dict[str, dict[str, Call]]:
        """By method, and by the observation that it is for, or "" if it is for all."""
        found, names = {}, list(self.analysis.observations)
        for method in self.analysis.listed:
            tested = names if method.tested_at_each_observation else [""]
            calls = {name: method.evidence(self.shared, name or names[0]) for name in tested}
            if calls := {name: call for name, call in calls.items() if call}:
                found[method.label] = calls
        return found

    @cached_property
    def summary(self) -> Task:
        analysis, shared = self.analysis, self.shared
        methods = {
            method.label: {
                "standing": method.standing,
                "recipe": method.recipe,
                "data": list(map(method.view(shared).batch_data, range(len(shared.batches)))),
                "posteriors": self.posteriors[method.label],
                "predictions": self.predictions.get(method.label),
                "likelihood": self.likelihood_tests if method.needs_likelihood else None,
                "theory": self.theory_tests,
                "evidence": self.evidence.get(method.label, {}),
                "own_simulations": method.source.design_size
                + method.source.simulations_per_observation,
            }
            | self._learned_from(method)
            for method in analysis.listed
        }
        given = {
            "name": analysis.name,
            "methods": methods,
            "observations": unkeyed(shared.observations.path),  # for the shapes of the data
            "batches": shared.batches,
            "truths": {n: each.true_values(analysis) for n, each in analysis.observations.items()},
            "columns": analysis.columns,
            "blinded": analysis.blinded,
            "merit": analysis.figure_of_merit,
            "training": self.training_set,
            "pretraining": self.pretraining_set,
        }
        return shared.task(SUMMARISE, given)

    @cached_property
    def data_files(self) -> dict[str, Input]:
        made = self.shared.observations
        return {f"observations/{n}.txt": made / f"{n}.txt" for n in self.analysis.observations}

    @cached_property
    def chain_files(self) -> dict[str, Input]:
        analysis, shared = self.analysis, self.shared
        given = {
            "posteriors": self.posteriors,
            "batches": shared.batches,
            "columns": analysis.columns,
            "blinded": analysis.blinded,
        }
        draws = shared.task(EXPORT, given)
        # Apart from the draws, so that a new label changes these alone.
        about = shared.task(DESCRIBE, {"columns": analysis.columns, "labels": analysis.labels})
        files, blinded = dict[str, Input](), set(analysis.blinded)
        for name in analysis.observations:
            stem = "blind" if name in blinded else "chain"
            descriptions = {suffix: about / f"{stem}{suffix}" for suffix in DESCRIPTIONS}
            for label in analysis.methods:
                parts = {".txt": draws / f"{name}/{label}.txt"} | descriptions
                files |= {f"chains/{name}/{label}{suffix}": each for suffix, each in parts.items()}
        for method in analysis.listed:
            files |= method.exports(shared)
        return files

    @property
    def summary_files(self) -> dict[str, Input]:
        return {
            "summary.json": self.summary / "summary.json",
            "diagnostics/calibration.npz": self.summary / "calibration.npz",
        }

    @cached_property
    def shard_sets(self) -> list[Shards]:
        _ = self.designs, self.posteriors, self.evidence  # which ask for every simulation
        return list(self.shared.shard_sets.values())

    @property
    def set_folders(self) -> set[Path]:
        """Those under simulations/ that this config uses. Mocks lie in the training set's."""
        mocks = self.shared.set_folder(self.shared.training_key)
        return {mocks, *(shards.folder.parent for shards in self.shard_sets)}

    def _for_each_batch(self, stage: Stage, given: dict[str, Any], method: Method) -> list[Task]:
        """Tests at the posteriors of this method."""
        pairs = zip(self.posteriors[method.label], self.shared.batches, strict=True)
        return [
            self.shared.task(
                stage, given | {"posteriors": task, "observations": names}, batch=batch
            )
            for batch, (task, names) in enumerate(pairs)
        ]

    def _learned_from(self, method: Method) -> dict[str, Any]:
        if not (found := self.estimators.get(method.source.label)):
            training = self.training_set if method.source.uses_training_set else None
            return {"training": training, "pretrained": False, "cross_validated": None}
        crossed = found.folds > 1 and method is method.source
        return {
            "training": found.training,
            "pretrained": found.pretraining is not None,
            "cross_validated": found.members[0] if crossed else None,
        }

    def _predict(self, method: Method, batch: int) -> Task:
        given = {
            "method": method.name,
            "posteriors": self.posteriors[method.label][batch],
            "data": method.view(self.shared).batch_data(batch),
            "model": method.view(self.shared).model(),
            "observations": unkeyed(self.shared.observations.path),  # for the shapes of the data
            "replicas": self.analysis.replicas,
            "seed": self.analysis.seed,
        }
        return self.shared.task(PREDICT, given, method=method.name, batch=batch)


def tasks_of(inputs: Iterable[Input]) -> list[Task]:
    return list(dict.fromkeys(task for each in inputs for task in each.tasks))
