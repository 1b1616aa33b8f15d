"""The neural methods, which differ only in what their settings say is learned."""

from cosmili.core.errors import InputError
from cosmili.estimators.options import (
    EstimatorSettings,
    FlowMatchingSettings,
    LikelihoodSettings,
    PosteriorSettings,
    RatioSettings,
)
from cosmili.methods.method import Estimators, Method
from cosmili.problem.simulations import Imported
from cosmili.tasks.shared import POSTERIORS, SHARD, Shards, Shared
from cosmili.tasks.task import Call, Runs, Stage, Task

HERE = "cosmili.methods.neural"
DERIVATIVES = Stage(
    f"{HERE}.derivatives:simulate_derivatives", SHARD, Runs.SIMULATOR, permanent=True
)
TRAIN = Stage(
    f"{HERE}.training:train_estimator", "estimators/{method}/{key}/member-{member}/", Runs.TRAINING
)
SAMPLE = Stage(f"{HERE}.sampling:sample_posteriors", POSTERIORS, Runs.NETWORK)
CALIBRATE = Stage(
    f"{HERE}.sampling:sample_held_out", "calibration/{method}/{key}.npz", Runs.NETWORK
)
MEASURE = Stage(
    f"{HERE}.compression:measure_compression", "compression/{method}/{key}.json", Runs.FEW_ROWS
)
MIN_REPLICAS_FOR_FISHER = 500


class Neural(Method):
    options: EstimatorSettings
    uses_training_set = uses_training_prior = refinable = True

    def check(self) -> None:
        if self.problem.simulator is None and (
            self.options.stream or self.options.needs_derivatives
        ):
            raise InputError(
                f"{self.config_key}: stream and moped need a simulator. Remove the setting."
            )

    def estimators(self, shared: Shared) -> Estimators:
        settings = self.options
        given = {
            "method": self.name,
            "settings": settings.without("members"),
            "shards": shared.training_set,
            "prior": self.problem.training_section,
            "seed": self.problem.seed,
            "stream": shared.model() if settings.stream else None,
            "derivatives": self._derivatives(shared) if settings.needs_derivatives else None,
        }
        members = range(settings.members)
        tasks = [shared.task(TRAIN, given, {"member": i}, method=self.name) for i in members]
        return Estimators(settings, tasks)

    def sample(self, shared: Shared, batch: int) -> Task:
        given = self._trained(shared) | {
            "priors": self.problem.priors,
            "data": shared.batch_data(batch),
            "draws": self.problem.draws,
        }
        return shared.task(SAMPLE, given, method=self.name, batch=batch)

    def evidence(self, shared: Shared, observation: str) -> Call:
        problem = self.problem
        given = self._trained(shared) | {
            "prior": problem.training_section,
            "held_out": shared.held_out_set,
            "draws": problem.diagnostics.draws,
        }
        return Call(
            f"{HERE}.evidence:amortised_evidence",
            method=self.name,
            draws=shared.task(CALIBRATE, given, method=self.name),
            members=given["members"] if given["imported"] else None,
            training=shared.training_set,
            held_out=shared.held_out_set,
            compression=self._compression(shared),
            priors=problem.priors,
            columns=problem.columns,
            seed=problem.seed,
        )

    def _trained(self, shared: Shared) -> dict[str, object]:
        imported = isinstance(self.problem.simulations, Imported)
        return {
            "method": self.name,
            "members": self.estimators(shared).members,
            # They may fill only a part of the prior.
            "imported": shared.training_set if imported else None,
            "seed": self.problem.seed,
        }

    def _derivatives(self, shared: Shared) -> Shards:
        problem = self.problem
        given = {"model": shared.model(), "prior": problem.training_section, "seed": problem.seed}
        return shared.single_shard(DERIVATIVES, given, "derivatives", "centre")

    def _compression(self, shared: Shared) -> Task | None:
        """If its loss of information can be measured, and afforded."""
        simulator = self.problem.simulator
        known = (
            simulator and simulator.has_likelihood and shared.replicas >= MIN_REPLICAS_FOR_FISHER
        )
        if not known or self.options.compression == "none":
            return None
        given = {
            "member": self.estimators(shared).members[0],
            "model": shared.model("log_likelihood"),
            "prior": self.problem.training_section,
            "replicas": shared.replicas,
            "seed": self.problem.seed,
        }
        return shared.task(MEASURE, given, method=self.name)


class Npe(Neural):
    name, Options = "npe", PosteriorSettings
    citations = ("Papamakarios & Murray 2016, arXiv:1605.06376",)


class Nle(Neural):
    name, Options = "nle", LikelihoodSettings
    citations = ("Papamakarios, Sterratt & Murray 2019, arXiv:1805.07226",)


class Nre(Neural):
    name, Options = "nre", RatioSettings
    citations = ("Durkan, Murray & Papamakarios 2020, arXiv:2002.03712",)


class Fmpe(Neural):
    name, Options = "fmpe", FlowMatchingSettings
    citations = ("Dax et al. 2023, arXiv:2305.17161",)
