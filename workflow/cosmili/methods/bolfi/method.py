"""Bayesian optimisation for likelihood-free inference."""

from collections.abc import Mapping
from typing import Any

from cosmili.core.errors import InputError, naming
from cosmili.core.parts import Layout
from cosmili.methods.bolfi.options import BolfiSettings
from cosmili.methods.method import Figure
from cosmili.methods.rounds import PROPOSAL, Sequential
from cosmili.report.glossary import ReportRow
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.task import Call, Runs, Stage

HERE = "cosmili.methods.bolfi"
MAX_PARAMETERS, MAX_VALUES = 12, 5000


class Bolfi(Sequential):
    options: BolfiSettings
    name, Options = "bolfi", BolfiSettings
    description = (
        "is Bayesian optimisation for likelihood-free inference: it fits a Gaussian process to a "
        "synthetic likelihood, and simulates where that most reduces the posterior's uncertainty"
    )
    citations = ("Gutmann & Corander 2016, arXiv:1501.03291", "Leclercq 2018, arXiv:1805.07152")
    propose = Stage(f"{HERE}.stages:propose_bolfi", PROPOSAL, Runs.HERE, permanent=True)
    conclude = Stage(f"{HERE}.stages:conclude_bolfi", POSTERIORS, Runs.ON_CPU)
    matched = True
    report_rows = (
        ReportRow(
            *("surrogate's error in ln L", "sampler", "surrogate_error", "%.2f"),
            "How uncertain the fitted log likelihood is, over the posterior.",
        ),
    )
    needs_plain_prior = True

    def check(self) -> None:
        free = self.problem.dimensions
        if free > MAX_PARAMETERS:
            raise InputError(f"methods: bolfi suits up to {MAX_PARAMETERS} parameters. Use tsnpe.")
        if self.options.point_count(free) < free + 3:
            raise InputError(
                f"{self.config_key}.points: {free} parameters need at least {free + 3}."
            )

    def check_layout(self, layout: Layout) -> None:
        assert self.problem.simulator
        if (size := layout.size) > MAX_VALUES:
            raise InputError(
                f"methods: bolfi takes up to {MAX_VALUES:,} data values. Give it a "
                "statistic as `data`, or use tsnpe."
            )
        with naming("simulator"):
            covariance = None if self.recipe else self.problem.simulator.noise_covariance()
            if covariance is not None and len(covariance) != size:
                raise InputError(
                    f"covariance: it has {len(covariance)} rows, but the data have {size}."
                )

    def choices(self, layout: Layout, diagnostics: Mapping[str, Any]) -> dict[str, str]:
        simulator = None if self.recipe else self.problem.simulator
        declared = simulator is not None and simulator.noise_covariance() is not None
        return {
            "points": str(self.options.point_count(self.problem.dimensions)),
            "covariance": "the simulator's" if declared else "simulations",
        }

    def given(self, shared: Shared) -> dict[str, Any]:
        # The simulator's covariance is that of its own data.
        declared = self.options.covariance == "auto" and not self.recipe
        return super().given(shared) | {"noise": shared.model("covariance") if declared else None}

    def observation_figures(self, shared: Shared, observation: str) -> list[Figure]:
        draw = Call(
            f"{HERE}.figures:surrogate_figure",
            stored=self.details(shared, observation),
            labels={name: self.problem.labels[name] for name in self.problem.free_names},
        )
        caption = "BOLFI's surrogate, with any further parameters at their posterior means."
        return [Figure(self.label, caption, draw)]
