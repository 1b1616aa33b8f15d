"""Rounds of NPE, each on the prior cut to the last one's posterior."""

from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.methods.rounds import PROPOSAL, Sequential
from cosmili.methods.tsnpe.options import TsnpeSettings
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.task import Call, Input, Runs, Stage

HERE = "cosmili.methods.tsnpe"
MAX_VALUES = 10**9


class Tsnpe(Sequential):
    options: TsnpeSettings
    name, Options = "tsnpe", TsnpeSettings
    description = (
        "is truncated sequential neural posterior estimation: it learns the posterior in rounds, "
        "each simulated from the prior cut to where the last posterior lies"
    )
    citations = ("Deistler, Gonçalves & Macke 2022, arXiv:2210.04815",)
    propose = Stage(f"{HERE}.stages:propose_tsnpe", PROPOSAL, Runs.NETWORK, permanent=True)
    conclude = Stage(f"{HERE}.stages:conclude_tsnpe", POSTERIORS, Runs.NETWORK)
    refinable = tested_at_each_observation = True

    def check_layout(self, layout: Layout) -> None:
        if layout.size * self.simulations_per_observation > MAX_VALUES:
            raise InputError(
                f"methods: {self.label} holds its simulations in memory, and these are over "
                f"{MAX_VALUES:,} values in all. Give it a statistic, such as `texture`, as `data`."
            )

    def given_to_conclude(self) -> dict[str, Any]:
        settings = self.options.without("rounds", "shard_size")
        return super().given_to_conclude() | {
            "settings": Input(settings, settings.canonical()),
            "held_out": self._held_out,
            "held_out_draws": self.problem.diagnostics.draws,
        }

    def evidence(self, shared: Shared, observation: str) -> Call:
        return Call(
            f"{HERE}.evidence:truncated_evidence",
            observation=observation,
            draws=self.details(shared, observation),
            last_round=self.rounds(shared, observation)[-1]["shards"],
            held_out=self._held_out,
            columns=self.problem.columns,
            seed=self.problem.seed,
        )

    @property
    def _held_out(self) -> int:
        count = self.options.simulations
        return min(self.problem.diagnostics.held_out_of(count), count // 2)
