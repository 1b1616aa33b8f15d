"""How long training would take, from two epochs of each network on a small stand-in set."""

import math
import time

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fitting import fit_estimator
from cosmili.estimators.lockstep import complete
from cosmili.estimators.loop import advance
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.trainer import Trainer, Training

MAX_ROWS, MAX_VALUES, MIN_ROWS = 10_000, 2_000_000, 250
JITTER = 0.2
# Of the epochs that are scheduled: a real training often stops early, or a guided network wins.
USUAL_SHARE = 0.7


class _EpochCounter(Trainer):
    """Counts the epochs that it is asked for instead of running them."""

    def __init__(self, scale: float, genuine: bool) -> None:
        super().__init__(0, None, None)
        self.scale, self._genuine, self.spent = scale, genuine, 0.0
        self.epochs: dict[str, int] = {}
        self.epoch_seconds: dict[str, float] = {}

    def run(self, name: str, share: float = 1.0) -> Training[float]:
        yield []  # it asks for nothing, and times its own epochs
        fit = self.fits[name]
        for _ in range(0 if name in self.epochs else 2):  # the first warms up
            started = time.perf_counter()
            advance([fit], [self.seed])
            self.epoch_seconds[name] = time.perf_counter() - started
            self.spent += self.epoch_seconds[name]
        self.epochs[name] = max(self.epochs.get(name, 0), math.ceil(share * fit.schedule.epochs))
        return fit.record.best()[0]

    def late_gain(self, name: str) -> Training[float]:
        """Only real simulations can show that a brief training will do."""
        yield from self.run(name)
        if not self._genuine:
            return math.inf
        started = time.perf_counter()
        yield from Trainer.run(self, name)
        self.spent += time.perf_counter() - started
        return (yield from super().late_gain(name))


def estimate_training(
    settings: EstimatorSettings, latent: Array, x: Array, count: int
) -> tuple[float, Estimator]:
    """The seconds for `count` rows like these, and a rough estimator."""
    rows = min(count, MAX_ROWS, max(MAX_VALUES // x[0].size, MIN_ROWS))
    if settings.needs_derivatives:  # as quick, and of as many summaries
        settings = settings.model_copy(update={"compression": "score"})
    block = _filled(latent, rows, 0), _filled(x, rows, 1)
    data = TrainingSet([block], settings.validation_fraction)
    if settings.backend == "sbi":
        return _estimate_sbi(settings, data, count / rows)
    return _estimate_ours(settings, data, count / rows, genuine=len(x) >= rows)


def _estimate_ours(
    settings: EstimatorSettings, data: TrainingSet, scale: float, genuine: bool
) -> tuple[float, Estimator]:
    started, trainer = time.perf_counter(), _EpochCounter(scale, genuine)
    estimator = complete(fit_estimator(trainer, settings, data))
    preparing = time.perf_counter() - started - trainer.spent
    training = sum(trainer.epochs[name] * each for name, each in trainer.epoch_seconds.items())
    training *= 1 if estimator.history["brief"] else USUAL_SHARE
    # Preprocessing is learned from a sample, and only applied to the rest.
    return preparing * math.sqrt(scale) + training * scale, estimator


def _estimate_sbi(
    settings: EstimatorSettings, data: TrainingSet, scale: float
) -> tuple[float, Estimator]:
    """sbi has no schedule, but stops when it no longer improves, so this is a rougher guess."""
    started = time.perf_counter()
    from cosmili.estimators.sbi_backend.fitting import fit_with_sbi
    from cosmili.estimators.sbi_backend.recipes import recipe_for

    ends: list[float] = []  # of the epochs
    trainer = Trainer(0, None, lambda state, share=None: ends.append(time.perf_counter()))
    estimator = fit_with_sbi(trainer, settings.model_copy(update={"max_epochs": 2}), data)
    epoch = ends[1] - ends[0]
    preparing = max(time.perf_counter() - started - 2 * epoch, 0)
    epochs = min(recipe_for(settings).usual_epochs, settings.max_epochs or math.inf)
    return preparing + epochs * epoch * scale, estimator


def _filled(values: Array, rows: int, seed: int) -> Array:
    if len(values) >= rows:
        return values[:rows]
    spread = np.where(values.std(axis=0) > 0, values.std(axis=0), np.abs(values[0]))
    return np.random.default_rng(seed).normal(
        values[np.arange(rows) % len(values)], JITTER * spread
    )
