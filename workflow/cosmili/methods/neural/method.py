"""The neural methods, which differ only in what their settings say is learned."""

from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.estimators.options import (
    EstimatorSettings,
    FlowMatchingSettings,
    LikelihoodSettings,
    PosteriorSettings,
    RatioSettings,
)
from cosmili.methods.method import Estimators, Method
from cosmili.problem.simulations import Imported
from cosmili.simulators.options import SimulatorOptions
from cosmili.tasks.shared import POSTERIORS, Shared
from cosmili.tasks.source import SHARD, Shards
from cosmili.tasks.task import Call, Runs, Stage, Task, unkeyed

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
        if self.options.needs_derivatives and self.problem.constraints:
            raise InputError(
                f"{self.config_key}: moped would simulate beyond the `constraints`. Use score."
            )
        if self.problem.pretraining and self.pretrains and self.always_holds_out:
            cause = "stream" if self.options.stream else "the sbi backend"
            raise InputError(
                f"{self.config_key}: {cause} cannot use pretraining. To run it without, set "
                f"{self.config_key}.pretraining to false."
            )

    def check_layout(self, layout: Layout) -> None:
        if self.options.compression == "cnn" and len(layout.shapes) > 1:
            raise InputError(
                f"{self.config_key}.compression: cnn takes one part, but the data are {layout}. "
                "Name one as `data`, or leave the compression to auto."
            )

    @property
    def always_holds_out(self) -> bool:
        return self.options.backend == "sbi" or self.options.stream

    @property
    def pretrains(self) -> bool:
        return self.options.pretraining

    def estimators(self, shared: Shared) -> Estimators:
        settings, folds = self.options, 1 if self.always_holds_out else shared.folds
        if settings.backend == "cosmili":
            settings = settings.model_copy(update={"periodic": self.problem.periodic_indices})
        view, cheap = self.view(shared), shared.cheap
        training = view.of(shared.training_set if folds > 1 else shared.set_without_held_out)
        pretraining = view.of(cheap.whole_set, cheap) if cheap and self.pretrains else None
        given = {
            "method": self.name,
            "settings": settings.without("members", "members_per_job", "pretraining", "data"),
            "shards": training,
            "prior": self.problem.training_section,
            "seed": self.problem.seed,
            "stream": view.model() if settings.stream else None,
            "derivatives": self._derivatives(shared) if settings.needs_derivatives else None,
            "simulator": unkeyed(self._built_in(shared)),  # whose key is that of the shards
            "folds": folds if folds > 1 else None,
            "pretraining": pretraining,
            "symmetries": self.problem.map_symmetries,
        }
        tasks = []
        for first in range(0, settings.members, settings.members_per_job):
            others = min(settings.members_per_job, settings.members - first) - 1
            own = given | {"others": others or None}
            tasks.append(shared.task(TRAIN, own, {"member": first}, method=self.name))
        return Estimators(settings, tasks, training, folds, pretraining)

    def sample(self, shared: Shared, batch: int) -> Task:
        given = self._trained(shared) | {
            "priors": self.problem.priors,
            "data": self.view(shared).batch_data(batch),
            "draws": self.problem.draws,
        }
        return shared.task(SAMPLE, given, method=self.name, batch=batch)

    def evidence(self, shared: Shared, observation: str) -> Call:
        problem, estimators = self.problem, self.estimators(shared)
        crossed = estimators.folds > 1
        held_out = None if crossed else self.view(shared).of(shared.held_out_set)
        most = problem.diagnostics.most_tested if crossed else None
        given = self._trained(shared) | {
            "prior": problem.training_section,
            "held_out": held_out,
            "training": estimators.training if crossed else None,
            "most": most,
            "draws": problem.diagnostics.draws,
        }
        return Call(
            f"{HERE}.evidence:amortised_evidence",
            method=self.name,
            draws=shared.task(CALIBRATE, given, method=self.name),
            members=given["members"] if given["imported"] else None,
            training=estimators.training,
            held_out=held_out,
            compression=self._compression(shared),
            priors=problem.priors,
            columns=problem.columns,
            seed=problem.seed,
        )

    def _trained(self, shared: Shared) -> dict[str, object]:
        imported = isinstance(self.problem.simulations, Imported)
        estimators = self.estimators(shared)
        return {
            "method": self.name,
            "members": estimators.members,
            # They may fill only a part of the prior.
            "imported": estimators.training if imported else None,
            "seed": self.problem.seed,
        }

    def _built_in(self, shared: Shared) -> SimulatorOptions | None:
        simulator = self.problem.simulator
        return (
            simulator
            if simulator and simulator.cheap and shared.counts and not self.recipe
            else None
        )

    def _derivatives(self, shared: Shared) -> Shards:
        problem = self.problem
        given = {"model": shared.model(), "prior": problem.training_section, "seed": problem.seed}
        shards = shared.single_shard(DERIVATIVES, given, "derivatives", "centre")
        return self.view(shared).of(shards)

    def _compression(self, shared: Shared) -> Task | None:
        """If its loss of information can be measured at the prior's centre, and afforded."""
        simulator = self.problem.simulator
        known = (
            simulator and simulator.has_likelihood and shared.replicas >= MIN_REPLICAS_FOR_FISHER
        )
        if (
            not known
            or self.recipe
            or self.problem.constraints
            or self.options.compression == "none"
        ):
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
    description = (
        "is neural posterior estimation: it learns the posterior directly from simulations"
    )
    citations = ("Papamakarios & Murray 2016, arXiv:1605.06376",)


class Nle(Neural):
    name, Options = "nle", LikelihoodSettings
    description = (
        "is neural likelihood estimation: it learns the likelihood from simulations, and samples "
        "the posterior with it"
    )
    citations = ("Papamakarios, Sterratt & Murray 2019, arXiv:1805.07226",)


class Nre(Neural):
    name, Options = "nre", RatioSettings
    description = (
        "is neural ratio estimation: it learns the ratio of the likelihood to the evidence from "
        "simulations, and samples the posterior with it"
    )
    citations = ("Durkan, Murray & Papamakarios 2020, arXiv:2002.03712",)


class Fmpe(Neural):
    name, Options = "fmpe", FlowMatchingSettings
    description = (
        "is flow matching posterior estimation: it learns from simulations a continuous flow that "
        "carries noise to the posterior"
    )
    citations = ("Dax et al. 2023, arXiv:2305.17161",)
