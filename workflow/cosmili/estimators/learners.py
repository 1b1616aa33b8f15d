"""The ways of learning from few simulations, among which cross-validation chooses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cosmili.core.arrays import Array
from cosmili.estimators.batch_loader import Block, TrainingSet
from cosmili.estimators.emulation.fitting import Emulation, Units
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fine_tuning import fine_tune
from cosmili.estimators.fitting import fit_estimator
from cosmili.estimators.folds import Folds
from cosmili.estimators.lockstep import complete
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.policy import why_not_emulate
from cosmili.estimators.success import learn_success
from cosmili.estimators.trainer import Trainer, Training

Learner = Callable[[Trainer, TrainingSet], Training[Estimator]]

POLYNOMIAL, PROCESS, NETWORK = "polynomial emulator", "Gaussian-process emulator", "network"
CORRECTED, FINE_TUNED = "pretrained emulator", "pretrained network"
NETWORKS = (NETWORK, FINE_TUNED)


@dataclass(frozen=True)
class Learners:
    """What they share is worked out once, and never on the first fold."""

    settings: EstimatorSettings
    folds: Folds
    trainer: Trainer
    derivatives: Array | None = None
    pretraining: Sequence[Block] | None = None

    def shortlist(self) -> dict[str, Learner]:
        """In order of preference."""
        emulated, pretrained = not self.why_not_emulate, self.pretraining is not None
        listed: list[tuple[bool, str, Learner]] = [
            (emulated and pretrained, CORRECTED, self._corrected),
            (emulated, POLYNOMIAL, lambda *given: self._emulator(*given, process=False)),
            (emulated, PROCESS, lambda *given: self._emulator(*given, process=True)),
            (pretrained, FINE_TUNED, lambda *given: fine_tune(self._cheap_network, *given)),
            (True, NETWORK, self._network),
        ]
        return {name: learner for wanted, name, learner in listed if wanted}

    @cached_property
    def why_not_emulate(self) -> str | None:
        latent, x = self.folds.source[0]
        sizes = {"dimensions": latent.shape[1], "values": x[0].size}
        simulations = len(self._first.independent_sample[0])
        return why_not_emulate(self.settings, simulations=simulations, **sizes)

    def _network(self, trainer: Trainer, data: TrainingSet) -> Training[Estimator]:
        return fit_estimator(trainer, self.settings, data, self.derivatives)

    def _emulator(
        self, trainer: Trainer, data: TrainingSet, *, process: bool
    ) -> Training[Estimator]:
        return self._finished(Emulation.fit(self._units, data, process=process), trainer, data)

    def _corrected(self, trainer: Trainer, data: TrainingSet) -> Training[Estimator]:
        return self._finished(self._cheap_emulation.corrected(data), trainer, data)

    def _finished(
        self, emulation: Emulation, trainer: Trainer, data: TrainingSet
    ) -> Training[Estimator]:
        success = (yield from learn_success(trainer, self.settings, data)) if data.failed else None
        estimator = replace(emulation.estimator(), success=success)
        estimator.history.update(rows=data.rows, validation_rows=0, failed_rows=data.failed)
        return estimator

    @cached_property
    def _first(self) -> TrainingSet:
        return self.folds.without(0)

    @cached_property
    def _units(self) -> Units:
        return Units.choose(self.folds.groups.prior, self._first)

    @cached_property
    def _cheap(self) -> TrainingSet:
        assert self.pretraining is not None
        return TrainingSet(
            self.pretraining, self.folds.validation_fraction, self.folds.memory_bytes
        )

    @cached_property
    def _cheap_emulation(self) -> Emulation:
        units = Units.choose(self.folds.groups.prior, self._cheap)
        return Emulation.fit(units, self._cheap, process=True)

    @cached_property
    def _cheap_network(self) -> Estimator:
        return complete(self._network(self.trainer.for_part("pretraining"), self._cheap))
