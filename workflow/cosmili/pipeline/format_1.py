"""Where release 0.1.0 stored its results, so that they are used where they lie.

This describes that release, with the methods that it had, and so must not follow later changes.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.keys import digest
from cosmili.core.sections import Section, found_in
from cosmili.methods.method import Method
from cosmili.pipeline.graph import Graph, tasks_of
from cosmili.problem.simulations import Imported, Simulated
from cosmili.problem.suite import Suite
from cosmili.readers.array_sources import RowFiles
from cosmili.tasks.task import Task
from cosmili.usercode.code import UserCode
from cosmili.usercode.command_line import CommandLine

RELEASE = "0.1.0"
NEURAL, SEQUENTIAL = ("npe", "nle", "nre"), ("bolfi", "tsnpe")
METHODS = (*NEURAL, *SEQUENTIAL, "exact", "abc", "selfi", *(f"{m}-is" for m in (*NEURAL, "tsnpe")))
OBSERVATION_FIGURES = ("triangle", "predictions", "selfi", "bolfi", "calibration-tsnpe")
METHOD_FIGURES = (
    *(f"calibration-{method}" for method in NEURAL),
    *("training", "design", "selfi-matrices", "selfi-triangle"),
)
LATER_KEYS = ("backend", "pretraining")
UNUSED = "unused"
Found = tuple[str, str, Path]


def stored_keys(graph: Graph, simulator: Mapping[str, Any] | None = None) -> Iterator[Found]:
    """Today's key, the former one, and a path that exists if that was ever used.

    `simulator` is the former identity of one that has been edited since.
    """
    analysis, shared = graph.analysis, graph.shared
    # The former keys did not cover what code loads, so they cannot tell if that has changed.
    codes = found_in(analysis.without("pretraining", "statistics"), UserCode)
    if any(code.loads for code in codes) or analysis.unstored:
        return
    keys, sets = _Keys(graph, simulator), graph.root / "simulations"

    def of(task: Task, former: str) -> Found:
        path = task.stage.output.format(**task.wildcards, key=former)
        return (
            task.key,
            former,
            (graph.root / path).parent if "rows" in task.wildcards else graph.root / path,
        )

    yield shared.training_key, keys.training, sets / keys.training
    for name, key in shared.observation_keys.items():
        former = keys.observation(name)
        yield key, former, graph.root / "observations" / "arrays" / f"{former}.npy"
    for label, method in keys.methods.items():
        for shards in method.designs(shared):
            yield of(shards.tasks[0], keys.selfi())
        for name in analysis.observations if label in SEQUENTIAL else ():
            for each in method.rounds(shared, name):
                yield of(each["proposal"], keys.rounds(label, name))
                yield of(each["shards"].tasks[0], keys.rounds(label, name))
        if estimators := graph.estimators.get(method.source.label):
            for task in tasks_of(filter(None, [estimators.members[0].call.given["derivatives"]])):
                yield of(task, keys.simulations)
        if _rests_on_folds(graph, method.source):
            continue
        if label in NEURAL:
            first = graph.estimators[label].members[0]
            yield (
                first.key,
                keys.estimator(label),
                graph.root / "estimators" / label / keys.estimator(label),
            )
        if label in NEURAL and label in graph.evidence:
            tests = graph.evidence[label][""].given
            yield of(tests["draws"], keys.calibration(label))
            if tests["compression"]:
                yield of(tests["compression"], keys.compression(label))
        for batch, names in enumerate(shared.batches):
            yield of(method.posteriors(shared, batch), former := keys.posterior(label, names))
            if label in graph.predictions:
                yield of(graph.predictions[label][batch], digest(former, analysis.replicas))


def _rests_on_folds(graph: Graph, method: Method) -> bool:
    """That release neither cross-validated nor took a suite whole."""
    if estimators := graph.estimators.get(method.label):
        return estimators.folds > 1
    whole = isinstance(graph.analysis.simulations, Imported) and graph.shared.folds > 1
    return method.uses_training_set and whole


def published_files(manifest: Mapping[str, Any]) -> list[str]:
    """All that it could have written under fixed names, for the config of this manifest."""
    names = ["summary.json", "diagnostics/calibration.npz", "report.html"]
    names += ["constraints.csv", "constraints.tex"]
    figures = [f"plots/{figure}" for figure in METHOD_FIGURES]
    for name, methods in manifest["chains"].items():
        suffixes = (".txt", ".paramnames", ".ranges", ".properties.ini")
        names += [f"chains/{name}/{method}{suffix}" for method in methods for suffix in suffixes]
        names += [
            f"observations/{name}.txt",
            f"spectra/{name}/ratio.txt",
            f"spectra/{name}/covariance.txt",
        ]
        figures += [f"plots/{name}/{figure}" for figure in OBSERVATION_FIGURES]
    return names + [figure + suffix for figure in figures for suffix in (".png", ".pdf")]


class _Keys:
    def __init__(self, graph: Graph, simulator: Mapping[str, Any] | None) -> None:
        self._analysis = analysis = graph.analysis
        self.methods: dict[str, Any] = {
            method.label: method
            for method in (*analysis.sources, *analysis.listed)
            if method.label in METHODS
            and not method.source.recipe
            and getattr(method.source.options, "backend", "cosmili") == "cosmili"
        }
        self._codes = {code.version: code for code in found_in(analysis, UserCode)}
        self._simulator = simulator or self._simulator_identity()
        self._prior, self._counts = analysis.prior_section.identity(), analysis.counts or None
        given = analysis.simulations
        design: Any = None
        if isinstance(given, Simulated):
            design = [given.design, given.count[0]]
        elif isinstance(given, Imported):
            files = given.canonical(include={"theta", "x", "columns", "column"})
            files["x"] |= {"folder": "", "pattern": ""} if isinstance(given.x, RowFiles) else {}
            design = [files, analysis.diagnostics.held_out]
        prior = analysis.training_section.identity()
        self.simulations = digest(prior, self._simulator, analysis.seed, design)
        # A key that was never used, for a set that must not be, nor what was learned from it.
        stored = (graph.root / "simulations" / self.simulations).exists()
        self.training = UNUSED if stored and not self._imported_as_today() else self.simulations

    def observation(self, name: str) -> str:
        analysis, observation = self._analysis, self._analysis.observations[name]
        if observation.is_mock:
            truth = observation.true_values(analysis)
            return digest(name, analysis.names, truth, self._simulator, analysis.seed)
        given = observation.canonical(include={"file", "column", "values"})
        shaped_by = self.simulations if isinstance(analysis.simulations, Imported) else None
        return digest(name, given, self._simulator, shaped_by)

    def estimator(self, method: str) -> str:
        settings = self._settings(self.methods[method].options, "members")
        return digest(method, self.training, self._counts, settings, RELEASE)

    def calibration(self, method: str) -> str:
        settings = self._analysis.diagnostics.canonical(include={"held_out", "draws"})
        return digest(self._source(method, []), settings)

    def compression(self, method: str) -> str:
        return digest(self.estimator(method), self._source("exact", []), self._analysis.replicas)

    def rounds(self, method: str, observation: str) -> str:
        covariance = getattr(self._analysis.simulator, "covariance", None)
        declared = covariance.sha256 if covariance and method == "bolfi" else None
        settings = self._by_text(self.methods[method].options.identity(), defaults=False)
        data, seed = self.observation(observation), self._analysis.seed
        return digest(method, self._prior, self._simulator, declared, data, settings, seed)

    def selfi(self) -> str:
        design = self.methods["selfi"].design
        numbers = [f"{number:.9g}" for number in (*design.table[:2].ravel(), design.settings.step)]
        return digest("selfi", self._simulator, [design.names, numbers], self._analysis.seed)

    def posterior(self, method: str, observations: list[str]) -> str:
        analysis, data = self._analysis, [[name, self.observation(name)] for name in observations]
        source = self._source(method, observations)
        return digest(source, self._prior, data, analysis.seed, analysis.draws, RELEASE)

    def _source(self, method: str, observations: list[str]) -> list[Any]:
        analysis = self._analysis
        if method == "exact":
            likelihood = getattr(analysis.simulator, "log_likelihood", None)
            return [self._simulator, self._by_text(likelihood and likelihood.version)]
        options = self.methods[method].options
        if method in NEURAL:
            return [self.estimator(method), options.members]
        settings = self._settings(options, "shards", "shard_size")
        if method == "abc":
            # It marginalised over a parameter that only the new prior fixes.
            fixes = analysis.prior_section.fixed_names != analysis.training_section.fixed_names
            return [UNUSED if fixes else self.training, self._counts, settings]
        if method == "selfi":
            return [self.selfi(), settings]
        if method in SEQUENTIAL:
            tests: Any = False
            if method == "tsnpe":
                held_out = analysis.diagnostics.held_out_of(options.simulations)
                tests = [min(held_out, options.simulations // 2), analysis.diagnostics.draws]
            return [[self.rounds(method, name) for name in observations], settings, tests]
        start = self._source(method.removesuffix("-is"), observations)
        return [self._source("exact", observations), start, settings]

    def _imported_as_today(self) -> bool:
        """It split every suite by rows, and took some that are now refused."""
        if not isinstance(given := self._analysis.simulations, Imported):
            return True
        try:
            return not Suite(given, self._analysis.training_prior).grouped
        except InputError:
            return False

    def _simulator_identity(self) -> dict[str, Any] | None:
        if not (simulator := self._analysis.simulator):
            return None
        limit = simulator.canonical(include={"time_limit"}, exclude_defaults=True)
        return self._by_text(simulator.identity(), defaults=False) | limit

    def _settings(self, options: Section, *ignored: str) -> Any:
        return self._by_text(options.canonical(exclude=set(ignored)))

    def _by_text(self, value: Any, *, defaults: bool = True) -> Any:
        """Settings with the user's code by the hash of its text, and without later keys."""
        if isinstance(value, dict):
            kept = {key: item for key, item in value.items() if key not in LATER_KEYS}
            return {key: self._by_text(item, defaults=defaults) for key, item in kept.items()}
        if not (isinstance(value, str) and (code := self._codes.get(value))):
            return value
        if isinstance(code, CommandLine):
            return {"arguments": code.arguments, "programs": [file.sha256 for file in code.named]}
        imports = [file.sha256 for file in code.imports]
        described = {"file": code.file.sha256, "name": code.name}
        return described | ({"imports": imports} if imports or defaults else {})
