"""Rejection sampling on the training set."""

from collections.abc import Mapping
from typing import Any

from cosmili.core.parts import Layout
from cosmili.methods.abc.options import AbcSettings
from cosmili.methods.method import Method
from cosmili.report.glossary import ReportRow
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.task import Runs, Stage, Task

SAMPLE = Stage("cosmili.methods.abc.stages:sample_abc", POSTERIORS, Runs.ON_CPU)


class Abc(Method):
    options: AbcSettings
    name, Options = "abc", AbcSettings
    description = (
        "is approximate Bayesian computation: it keeps the parameters of the simulations that lie "
        "nearest to the data"
    )
    citations = ("Fearnhead & Prangle 2012, arXiv:1004.1112",)
    uses_training_set = uses_training_prior = True
    report_rows = (
        ReportRow(
            *("threshold", "sampler", "threshold", "%.2f"),
            "The furthest that a kept simulation lies from the data.",
        ),
    )

    def choices(self, layout: Layout, diagnostics: Mapping[str, Any]) -> dict[str, str]:
        regresses = self.options.regresses(layout.size, len(self.problem.training_prior.free_names))
        return {"summaries": "regression" if regresses else "data"}

    def sample(self, shared: Shared, batch: int) -> Task:
        view = self.view(shared)
        given = {
            "shards": view.of(shared.training_set),
            "priors": self.problem.priors,
            "data": view.batch_data(batch),
            "settings": self.options,
        }
        return shared.task(SAMPLE, given, method=self.name, batch=batch)
