"""The tasks that draw the figures and write the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from cosmili.config.analysis import METHOD_SECTIONS
from cosmili.config.readings import describe_files
from cosmili.core.errors import InputError
from cosmili.methods.method import Figure, Method
from cosmili.pipeline.graph import STAGES, Graph
from cosmili.problem.simulations import Imported
from cosmili.report.account import Ingredient, MethodNote
from cosmili.report.options import FIGURE_FORMATS, RESULTS, Appearance
from cosmili.tasks.source import Shards
from cosmili.tasks.task import Call, Input, Runs, Stage, Task, unkeyed
from cosmili.tasks.views import DataView

DRAW = f"{STAGES}.plot:draw_figures"
PLOT_OBSERVATION = Stage(DRAW, "exports/plots/{key}/", Runs.HERE, rule="plot_observation")
PLOT_METHODS = Stage(DRAW, "exports/overviews/{key}/", Runs.HERE, rule="plot_methods")
REPORT = Stage(f"{STAGES}.report:write_report", "exports/report/{key}/", Runs.HERE)
REPORT_FILES = (
    "report.html",
    "constraints.csv",
    "constraints.tex",
    "methods.tex",
    "references.bib",
)
CALIBRATION_CAPTION = (
    "The curves of a calibrated posterior stay within the grey band, which holds 99% at each "
    "point. Recovered values are medians with 68% intervals."
)
LEARNING_CAPTION = (
    "Each point is the log density that the posterior gives to the truth of unseen simulations, "
    "over the prior's. The open point is what twice as many are expected to give."
)
RESIDUALS = "Below them are the residuals, in units of those simulations' scatter."
BLIND_CAPTION = "68% and 95% regions, blind: each axis is an offset from the first method's mean."
COMPARED_OBSERVATIONS = 4
# These change no result, so the report leaves them out.
HOW_A_METHOD_RUNS = {"shard_size", "shards"}
HOW_IT_RUNS: dict[str, Any] = {
    **dict.fromkeys(["gpu", "jobs", "plan"], True),
    "simulations": {"shard_size", "share"},
    "simulator": {"resources", "time_limit"},
    "pretraining": {"shard_size": True, "simulator": {"resources", "time_limit"}},
}


class Presentation:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._analysis, self._shared = graph, graph.analysis, graph.shared
        self.plotted = list(self._analysis.observations)[: self._analysis.plots.observations]

    @cached_property
    def files(self) -> dict[str, Input]:
        files, shown = {}, {}
        for observation in ["", *self.plotted]:
            figures = self._of_observation(observation) if observation else self._of_methods()
            if not figures:
                continue
            task = self._draw(PLOT_OBSERVATION if observation else PLOT_METHODS, figures)
            for name in (figure.name + suffix for figure in figures for suffix in FIGURE_FORMATS):
                files["/".join(filter(None, ["plots", observation, name]))] = task / name
            shown[observation] = {
                f.name: {
                    "image": task / f"{f.name}.png",
                    "caption": f.caption,
                    "heading": f.heading,
                    "pdf": task / f"{f.name}.pdf" if f.for_papers else None,
                }
                for f in figures
            }
        report = self._report(shown)
        return files | {name: report / name for name in REPORT_FILES}

    def _draw(self, stage: Stage, figures: Sequence[Figure]) -> Task:
        name, count = Counter(figure.name.lower() for figure in figures).most_common(1)[0]
        if count > 1:
            raise InputError(f"variants: two figures would be named '{name}'. Rename the variant.")
        given = {
            "figures": {figure.name: figure.draw for figure in figures},
            "for_papers": [figure.name for figure in figures if figure.for_papers],
        }
        return self._shared.task(stage, given)

    def _of_observation(self, name: str) -> list[Figure]:
        analysis, shared = self._analysis, self._shared
        contours = {method.label: method.contour for method in analysis.listed}
        triangle = Call(
            "cosmili.report.triangle:triangle_figure",
            **self._for_triangles(),
            observation=name,
            chains={method.label: self._chain(name, method) for method in analysis.listed},
            contours=contours,
            overlay=analysis.plots.overlay,
            with_prior=analysis.plots.prior,
        )
        caption = "68% and 95% regions. Dotted lines mark the truth, where it is known."
        caption = BLIND_CAPTION if (blind := name in analysis.blinded) else caption
        figures = [Figure("triangle", caption, triangle, RESULTS, for_papers=True)]
        figures += self._predictions(name, contours)
        if blind:  # a method's own figures show where it has looked
            return figures
        own = [f for method in analysis.listed for f in method.observation_figures(shared, name)]
        return own + figures + self._calibrations(name)

    def _predictions(self, name: str, contours: Mapping[str, str]) -> list[Figure]:
        """One for each group of methods that see the same."""
        graph, shared, figures = self._graph, self._shared, list[Figure]()
        plots = self._analysis.plots
        groups: dict[DataView, list[Method]] = {}
        for method in self._analysis.predicted:
            groups.setdefault(method.view(shared), []).append(method)
        for view, methods in groups.items():
            by_trust = sorted(methods, key=lambda m: (-m.standing.trust, m.label))
            batch = shared.batch_of[name]
            given = {
                "model": view.model(),
                "data": view.data(name),
                "observations": unkeyed(shared.observations.path),  # for the names of the parts
                "predictions": {
                    m.label: graph.predictions[m.label][batch] / f"{name}.npz" for m in by_trust
                },
                "contours": contours,
                "axes": plots.axes,
                "look": Appearance(legend=plots.legend, colours=plots.colours),
            }
            stem = f"predictions-{methods[0].label}" if figures else "predictions"
            for probe in [""] if view.recipe else [each.label for each in self._analysis.probes]:
                draw = Call("cosmili.report.predictions:predictions_figure", **given, probe=probe)
                whose = f" of {probe}" if probe else ""
                caption = f"the data{whose} against simulations from the posterior. {RESIDUALS}"
                file = f"{stem}-{probe}".rstrip("-")
                figures.append(Figure(file, caption, draw, RESULTS, for_papers=True))
        return figures

    def _of_methods(self) -> list[Figure]:
        analysis, graph, heading = self._analysis, self._graph, "Simulations and training"
        figures = self._calibrations("")
        for method in analysis.listed:
            if method.compares_observations and len(self._compared) > 1:
                figures.append(self._comparison(method))
            figures += method.figures(self._shared)
        if graph.training_set:
            draw = Call(
                "cosmili.report.checks:design_figure",
                shards=graph.training_set,
                prior=analysis.training_section,
                labels=analysis.labels,
            )
            caption = "Where the simulations lie, and where they failed."
            figures.append(Figure("design", caption, draw, heading))
        if graph.estimators:
            draw = Call("cosmili.report.checks:training_figure", members=self._members)
            caption = "Losses by epoch, with one curve for each member, or for its first fold."
            figures.append(Figure("training", caption, draw, heading))
        if crossed := {n: e.members[0] for n, e in graph.estimators.items() if e.folds > 1}:
            draw = Call("cosmili.report.learning:learning_figure", members=crossed)
            figures.append(Figure("learning", LEARNING_CAPTION, draw, heading))
        return figures

    def _calibrations(self, observation: str) -> list[Figure]:
        return [
            Figure(
                f"calibration-{label}",
                CALIBRATION_CAPTION,
                Call(
                    "cosmili.report.checks:calibration_figure",
                    stored=self._graph.summary / "calibration.npz",
                    method=label,
                    observation=observation,
                    labels=self._analysis.labels,
                ),
                "Calibration",
            )
            for label, evidence in self._graph.evidence.items()
            if observation in evidence
        ]

    def _comparison(self, method: Method) -> Figure:
        names = self._compared
        draw = Call(
            "cosmili.report.triangle:observations_figure",
            **self._for_triangles(),
            method=method.label,
            chains={name: self._chain(name, method) for name in names},
        )
        caption = f"{method.label} at the first observations, over the prior."
        return Figure(f"{method.label}-triangle", caption, draw, RESULTS, for_papers=True)

    @cached_property
    def _compared(self) -> list[str]:
        blinded = self._analysis.blinded
        return [name for name in self.plotted if name not in blinded][:COMPARED_OBSERVATIONS]

    def _chain(self, observation: str, method: Method) -> Input:
        return self._graph.chain_files[f"chains/{observation}/{method.label}.txt"]

    def _for_triangles(self) -> dict[str, Any]:
        analysis = self._analysis
        return {
            "summary": self._graph.summary / "summary.json",
            "columns": analysis.columns,
            "labels": analysis.labels,
            "chosen": analysis.expand(analysis.plots.parameters or []),
            "look": analysis.plots.appearance,
        }

    @property
    def _members(self) -> dict[str, list[Task]]:
        return {label: each.members for label, each in self._graph.estimators.items()}

    @cached_property
    def _methods(self) -> list[Method]:
        """All that ran, each after any that it starts from."""
        return list(dict.fromkeys(m for each in self._analysis.listed for m in (each.source, each)))

    def _note(self, method: Method) -> MethodNote:
        settings = method.options.shown(exclude=HOW_A_METHOD_RUNS, exclude_none=True)
        if estimators := self._graph.estimators.get(method.label):
            settings["folds"] = estimators.folds
        return MethodNote(
            method.description,
            method.citations,
            method.needs_likelihood,
            settings,
            method.report_rows,
            None if method.source is method else method.source.label,
        )

    def _simulations(self, method: Method) -> list[list[Shards]]:
        """The sets that it rests on, at each observation that has figures if they differ."""
        shared, names = self._shared, self.plotted or [*self._analysis.observations][:1]
        if estimators := self._graph.estimators.get(method.label):
            return [[estimators.training]]
        differ = method.simulations_per_observation
        return [method.simulations(shared, name) for name in names[: None if differ else 1]]

    def _ingredients(self) -> dict[str, Ingredient]:
        analysis, found = self._analysis, dict[str, Ingredient]()
        if simulator := analysis.simulator:
            sentence = f"The data were modelled with {simulator.description}"
            found["the simulator"] = Ingredient(sentence, simulator.citations)
        if analysis.new_prior and (chain := analysis.new_prior.chain):
            sentence = f"A density that was fitted to the chain {chain.by_name()} served as a prior"
            found["the chain"] = Ingredient(sentence, ())
        if cuts := analysis.prior_section.constraints:
            found["the cuts"] = Ingredient(f"The prior was cut to {' and '.join(cuts)}", ())
        if isinstance(analysis.simulations, Imported):
            found["the suite"] = Ingredient("The simulations came from an existing suite", ())
        if analysis.pretraining and any(m.pretrains for m in analysis.sources):
            cheap = analysis.cheap_simulator
            source = cheap.description if cheap else "an existing suite"
            sentence = f"Estimators were pretrained on cheaper simulations, from {source}"
            found["pretraining"] = Ingredient(sentence, cheap.citations if cheap else ())
        for name, statistic in analysis.statistics.items():
            sentence = f"The statistic {name} was computed alike from the data and the simulations"
            found[f"the statistic {name}"] = Ingredient(sentence, statistic.citations)
        return found

    def _report(self, figures: dict[str, Any]) -> Task:
        analysis = self._analysis
        of_methods = dict.fromkeys([*METHOD_SECTIONS, "variants"], True)  # each is with its method
        config = analysis.shown(exclude=HOW_IT_RUNS | of_methods, exclude_none=True)
        config["diagnostics"]["replicas"] = analysis.replicas
        given = {
            "summary": self._graph.summary / "summary.json",
            "figures": figures,
            "members": self._members,
            "methods": {method.label: self._note(method) for method in self._methods},
            "ingredients": self._ingredients(),
            # Called by the job. They follow from the settings and the summary.
            "resolvers": unkeyed({each.label: each.choices for each in analysis.listed}),
            "simulations": {each.label: self._simulations(each) for each in analysis.sources},
            "labels": analysis.labels,
            "observations": self._shared.observations,
            "blinding": list(self._shared.stored.blinding),
            "recipes": {method.label: method.recipe for method in analysis.listed},
            "config": config,
            # Called by the job, once the downloads are there. The other keys cover the files.
            "files_read": unkeyed(lambda: describe_files(analysis)),
            "usage": unkeyed((self._graph.root / "logs", tuple(self._shared.tasks.values()))),
        }
        return self._shared.task(REPORT, given)
