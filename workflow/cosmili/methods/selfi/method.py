"""Simulator expansion: one design for all observations."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.methods.method import Figure, Method
from cosmili.methods.selfi.design import Design
from cosmili.methods.selfi.options import SelfiSettings, check_runs
from cosmili.report.glossary import ReportRow
from cosmili.report.options import RESULTS
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.source import SHARD, Shards
from cosmili.tasks.task import Call, Input, Runs, Stage, Task

HERE = "cosmili.methods.selfi"
SIMULATE = Stage(f"{HERE}.stages:simulate_selfi", SHARD, Runs.SHARD, permanent=True)
SAMPLE = Stage(f"{HERE}.stages:sample_selfi", POSTERIORS, Runs.ON_CPU)
EXPORT = Stage(f"{HERE}.spectra:export_spectra", "exports/spectra/{key}/", Runs.HERE)
SPECTRUM_FILES = ("ratio.txt", "covariance.txt")
MAX_VALUES = 2000


class Selfi(Method):
    options: SelfiSettings
    name, Options = "selfi", SelfiSettings
    description = (
        "is simulator expansion for likelihood-free inference: it linearises the simulator about "
        "one point, and takes its noise as Gaussian"
    )
    citations = ("Leclercq, Enzi, Jasche & Heavens 2019, arXiv:1902.10149",)
    needs_simulator = uses_training_prior = compares_observations = needs_plain_prior = True
    predicted = False  # its own test costs a new observation no simulation
    report_rows = (
        ReportRow(
            *("misspecification, p", "model", "p_value", "%.2g"),
            "Small if no inputs within the prior give data like these.",
        ),
        ReportRow(
            *("within the smoothness prior, p", "smoothness", "p_value", "%.2g"),
            "Small if the spectrum is further from the smooth one than its prior allows.",
        ),
        ReportRow("its amplitude", "smoothness", "amplitude", "%.4f"),
        ReportRow("its length, h/Mpc", "smoothness", "length", "%.4f"),
        ReportRow(
            *("error from the gradient, σ", "gradient", "error", "%.2f"),
            "The error of the means that comes from taking derivatives with few seeds.",
        ),
        ReportRow(
            *("error from linearising, σ", "linearity", "error", "%.2f"),
            "How far the simulator departs from its expansion, in units of the noise.",
        ),
    )

    def check(self) -> None:
        if self.options.seeds > self.options.runs:
            raise InputError(f"{self.config_key}.seeds: it cannot be more than selfi.runs.")

    def check_layout(self, layout: Layout) -> None:
        if layout.size > MAX_VALUES:
            raise InputError(f"methods: selfi takes up to {MAX_VALUES:,} data values. Bin them.")
        check_runs(self.options.runs, layout.size)

    @cached_property
    def design(self) -> Design:
        simulator, settings = self.problem.simulator, self.options.without("shard_size", "data")
        assert simulator
        return Design(simulator.alone(), self.problem.priors, settings, self.problem.seed)

    @property
    def design_size(self) -> int:
        return sum(self.design.counts.values())

    def designs(self, shared: Shared) -> list[Shards]:
        """Its two sets, whose key does not depend on how many runs and seeds are taken."""
        design = self.design
        given = {"model": shared.model(names=design.names), "inputs": design.rows}
        return [
            shared.shards(
                SIMULATE,
                given,
                purpose,
                [count],
                size=self.options.shard_size,
                size_if_costly=design.counts["steps"] // 10,
                nested=True,
                about={"selfi": self.options.canonical(include={"step", "expansion"})},
            )
            for purpose, count in design.counts.items()
        ]

    def sample(self, shared: Shared, batch: int) -> Task:
        view = self.view(shared)
        given = {
            "design": self.design,
            "shards": [view.of(shards) for shards in self.designs(shared)],
            "data": view.batch_data(batch),
            "draws": self.problem.draws,
        }
        return shared.task(SAMPLE, given, method=self.name, batch=batch)

    def choices(self, layout: Layout, diagnostics: Mapping[str, Any]) -> dict[str, str]:
        prior = diagnostics.get("smoothness", {})
        return {name: f"{prior[name]:.3g}" for name in ("amplitude", "length") if name in prior}

    def exports(self, shared: Shared) -> dict[str, Input]:
        if self.design.support is None:
            return {}
        blinded = set(self.problem.blinded)
        shown = [name for name in self.problem.observations if name not in blinded]
        if not (details := {name: self.details(shared, name) for name in shown}):
            return {}
        task = shared.task(EXPORT, {"details": details})
        prefix = "" if self.label == self.name else f"{self.label}-"
        return {
            f"spectra/{name}/{prefix}{file}": task / f"{name}/{file}"
            for name in details
            for file in SPECTRUM_FILES
        }

    def observation_figures(self, shared: Shared, observation: str) -> list[Figure]:
        draw = Call(
            f"{HERE}.figures:fit_figure",
            stored=self.details(shared, observation),
            design=self.design,
            truth=self.problem.observations[observation].true_values(self.problem),
        )
        if self.design.support is None:
            return [Figure(self.label, "the residuals of SELFI's fit.", draw, for_papers=True)]
        caption = (
            "SELFI's power spectrum over the smooth one, with 68% and 95% bands, and the residuals "
            "of its fit."
        )
        return [Figure(self.label, caption, draw, RESULTS, for_papers=True)]

    def figures(self, shared: Shared) -> list[Figure]:
        first = self.details(shared, shared.batches[0][0])
        caption = "The noise of the data at the expansion point, and their gradient there."
        draw = Call(f"{HERE}.figures:matrices_figure", stored=first)
        return [Figure(f"{self.label}-matrices", caption, draw, "The linearised simulator")]
