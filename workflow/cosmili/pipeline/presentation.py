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
from cosmili.report.options import FIGURE_FORMATS
from cosmili.tasks.task import Call, Input, Runs, Stage, Task, unkeyed
from cosmili.tasks.views import DataView

DRAW = f"{STAGES}.plot:draw_figures"
PLOT_OBSERVATION = Stage(DRAW, "exports/plots/{key}/", Runs.HERE, rule="plot_observation")
PLOT_METHODS = Stage(DRAW, "exports/overviews/{key}/", Runs.HERE, rule="plot_methods")
REPORT = Stage(f"{STAGES}.report:write_report", "exports/report/{key}/", Runs.HERE)
REPORT_FILES = ("report.html", "constraints.csv", "constraints.tex")
CALIBRATION_CAPTION = (
    "The curves of a calibrated posterior stay within the grey band, which holds 99% at each "
    "point. Recovered values are medians with 68% intervals."
)
LEARNING_CAPTION = (
    "Each point is the log density that the posterior gives to the truth of unseen simulations, "
    "over the prior's. The open point is what twice as many are expected to give."
)
BLIND_CAPTION = "68% and 95% regions, blind: each axis is an offset from the first method's mean."
COMPARED_OBSERVATIONS = 4
# These change no result, so the report leaves them out.
HOW_IT_RUNS: dict[str, Any] = {
    **dict.fromkeys(["gpu", "jobs", "plan"], True),
    **{name: {"shard_size", "shards"} for name in METHOD_SECTIONS},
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
        figures = [Figure("triangle", caption, triangle, "Posteriors", for_papers=True)]
        figures += self._predictions(name, contours)
        if blind:  # a method's own figures show where it has looked
            return figures
        figures += [
            f for method in analysis.listed for f in method.observation_figures(shared, name)
        ]
        return figures + self._calibrations(name)

    def _predictions(self, name: str, contours: Mapping[str, str]) -> list[Figure]:
        """One for each group of methods that see the same."""
        graph, shared, figures = self._graph, self._shared, list[Figure]()
        groups: dict[DataView, list[Method]] = {}
        for method in self._analysis.predicted:
            groups.setdefault(method.view(shared), []).append(method)
        for view, methods in groups.items():
            by_trust = sorted(methods, key=lambda m: (-m.standing.trust, m.label))
            batch = shared.batch_of[name]
            given = {
                "model": view.model(),
                "data": view.data(name),
                "predictions": {
                    m.label: graph.predictions[m.label][batch] / f"{name}.npz" for m in by_trust
                },
                "contours": contours,
            }
            stem = f"predictions-{methods[0].label}" if figures else "predictions"
            for probe in [""] if view.recipe else [each.label for each in self._analysis.probes]:
                draw = Call("cosmili.report.checks:predictions_figure", **given, probe=probe)
                whose = f" of {probe}" if probe else ""
                caption = f"the data{whose} against simulations from the posterior."
                figures.append(Figure(f"{stem}-{probe}".rstrip("-"), caption, draw))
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
        return Figure(f"{method.label}-triangle", caption, draw, "Posteriors", for_papers=True)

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

    def _report(self, figures: dict[str, Any]) -> Task:
        analysis, simulator = self._analysis, self._analysis.simulator
        methods = list(dict.fromkeys([*analysis.listed, *analysis.sources]))
        citations = {method.name: method.citations for method in methods}
        citations["the simulator"] = simulator.citations if simulator else ()
        citations |= {name: each.citations for name, each in analysis.statistics.items()}
        if cheap := analysis.cheap_simulator:
            further = (work for work in cheap.citations if work not in citations["the simulator"])
            citations["the simulator for pretraining"] = tuple(further)
        given = {
            "summary": self._graph.summary / "summary.json",
            "figures": figures,
            "members": self._members,
            "rows": list(dict.fromkeys(row for method in methods for row in method.report_rows)),
            "citations": {name: works for name, works in citations.items() if works},
            "labels": analysis.labels,
            "observations": self._shared.observations,
            "blinding": list(self._shared.stored.blinding),
            "recipes": {method.label: method.recipe for method in analysis.listed},
            "config": analysis.shown(exclude=HOW_IT_RUNS, exclude_none=True),
            # Called by the job, once the downloads are there. The other keys cover the files.
            "files_read": unkeyed(lambda: describe_files(analysis)),
            "usage": unkeyed((self._graph.root / "logs", tuple(self._shared.tasks.values()))),
        }
        return self._shared.task(REPORT, given)
