"""From simulations to one trained estimator, by either backend."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.estimators.batch_loader import Block, TrainingSet
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fitting import fit_estimator
from cosmili.estimators.groups import Groups
from cosmili.estimators.loop import Trainer
from cosmili.estimators.options import EstimatorSettings


def train(
    settings: EstimatorSettings,
    source: Sequence[Block],
    *,
    seed: int,
    checkpoint: Path | None = None,
    progress: Callable[[str], None] | None = None,
    simulate: Callable[[int], Block] | None = None,
    memory_bytes: int | None = None,
    derivatives: Array | None = None,
    groups: Groups | None = None,
) -> Estimator:
    """Train one member on blocks of (latent, x) in random order, with NaN or inf in failed rows.

    `simulate(n)` gives fresh pairs if the settings stream. `derivatives` is the x of
    `moped.derivative_design`. Our backend holds the training set on the device if it fits in
    `memory_bytes`, and otherwise reads it in every epoch; it resumes from `checkpoint` if that is
    of the same task. sbi always holds the whole set in memory, and starts afresh. `groups` tells
    which rows share a simulation, if any do.
    """
    if settings.stream and simulate is None:
        raise InputError(f"{settings.tag}.stream needs a simulator to draw from. Set it to false.")
    trainer = Trainer(seed, checkpoint, progress)
    fresh = simulate if settings.stream else None
    labels = np.arange(groups.count) if groups else None
    data = TrainingSet(source, settings.validation_fraction, memory_bytes, fresh, labels)
    if settings.backend == "sbi":
        from cosmili.estimators.sbi_backend.fitting import fit_with_sbi

        return fit_with_sbi(trainer, settings, data)
    trainer.resume([settings.tag, settings.canonical(), seed, data.rows, len(data.sample[0])])
    return fit_estimator(trainer, settings, data, derivatives)
