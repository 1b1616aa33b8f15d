"""NAME-is: one job or, with `shards`, rounds of proposing and evaluating."""

from cosmili.diagnostics.standing import Standing
from cosmili.methods.importance.options import Refinement
from cosmili.methods.method import Method
from cosmili.report.glossary import ReportRow
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.task import Input, Runs, Stage, Task

SUFFIX = "-is"
STAGES, ROUND = "cosmili.methods.importance.stages", "refinement/{method}/{batch}-{key}/round-"
REFINE = Stage(f"{STAGES}:refine_posteriors", POSTERIORS, Runs.SIMULATOR)
PROPOSE = Stage(
    f"{STAGES}:propose_candidates", ROUND + "{round_index}/", Runs.HERE, repeatable=True
)
EVALUATE = Stage(
    f"{STAGES}:evaluate_candidates",
    ROUND + "{round_index}-{shard}of{shards}.npz",
    Runs.SIMULATOR,
    repeatable=True,
)
CALLS_PER_EFFECTIVE_SAMPLE = 1.5


class Importance(Method):
    options: Refinement
    Options = Refinement
    description = (
        "corrects a learned posterior by importance sampling with the model's own likelihood"
    )
    citations = ("Dax et al. 2023, arXiv:2210.05686",)
    needs_likelihood = True
    contour = "dashed"
    report_rows = (
        ReportRow(
            *("efficiency", "sampler", "efficiency", "%.2f"),
            "The effective samples that each call of the likelihood gave.",
        ),
        ReportRow(
            *("Pareto k", "sampler", "pareto_k", "%.2f"),
            "The tail of the importance weights. Above 0.7, their mean is unreliable.",
        ),
    )

    @property
    def standing(self) -> Standing:
        return Standing(
            trust=1,
            if_unconverged=(
                "Importance sampling did not converge: it has {ess:.0f} effective samples. Do not "
                f"use this chain. Raise {self.config_key}.max_calls and rounds, or run exact."
            ),
        )

    @property
    def likelihood_calls(self) -> float:
        return CALLS_PER_EFFECTIVE_SAMPLE * self.options.effective_samples

    def sample(self, shared: Shared, batch: int) -> Task:
        given = {
            "method": self.name,
            "start": self.source.posteriors(shared, batch),
            "model": shared.model("log_likelihood"),
            "prior": self.problem.prior_section,
            "data": shared.batch_data(batch),
            "settings": self.options.without("shards"),
            "seed": self.problem.seed,
        }
        rounds: list[list[Task]] = []

        def task(stage: Stage, **part: int) -> Task:
            # The chain is the same however many jobs make it, so the rounds are in no key.
            paths = [[each.path for each in tasks] for tasks in rounds]
            so_far = Input(paths, None, [each for tasks in rounds for each in tasks])
            return shared.task(
                stage, given | {"rounds": so_far}, part, method=self.name, batch=batch
            )

        shards = self.options.shards
        for index in range(self.options.rounds if shards > 1 else 0):
            rounds.append([task(PROPOSE, round_index=index)])
            rounds[-1] += [
                task(EVALUATE, round_index=index, shard=i, shards=shards) for i in range(shards)
            ]
        return task(REFINE)


def refinement_of(start: type[Method]) -> type[Method]:
    return type(f"Refined{start.__name__}", (Importance,), {"name": start.name + SUFFIX})


def refined(label: str) -> str | None:
    """The method or variant that this one would start from."""
    return label.removesuffix(SUFFIX) if label.endswith(SUFFIX) else None
