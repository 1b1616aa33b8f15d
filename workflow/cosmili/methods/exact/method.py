"""The reference that every other chain is tested against."""

from cosmili.diagnostics.standing import Standing
from cosmili.methods.method import Method
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.task import Runs, Stage, Task

SAMPLE = Stage("cosmili.methods.exact.stages:sample_exact", POSTERIORS, Runs.SIMULATOR)
CALLS_PER_PARAMETER = 100_000


class Exact(Method):
    name = "exact"
    description = (
        "samples the posterior of the model's own likelihood by tempered sequential Monte Carlo"
    )
    citations = ("Del Moral, Doucet & Jasra 2006, J. R. Stat. Soc. B 68, 411",)
    needs_likelihood = True
    contour = "filled"

    @property
    def standing(self) -> Standing:
        return Standing(trust=2)

    @property
    def likelihood_calls(self) -> float:
        return CALLS_PER_PARAMETER * self.problem.dimensions

    def sample(self, shared: Shared, batch: int) -> Task:
        given = {
            "model": shared.model("log_likelihood"),
            "prior": self.problem.prior_section,
            "data": shared.batch_data(batch),
            "draws": self.problem.draws,
            "seed": self.problem.seed,
        }
        return shared.task(SAMPLE, given, method=self.name, batch=batch)
