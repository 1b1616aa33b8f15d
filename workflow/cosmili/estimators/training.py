"""From simulations to one trained estimator, by either backend."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.progress import OnProgress
from cosmili.core.seeds import derive_seed
from cosmili.estimators.batch_loader import Block, TrainingSet
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fitting import fit_estimator
from cosmili.estimators.groups import Groups
from cosmili.estimators.lockstep import complete
from cosmili.estimators.maps.reduction import Reduction, Symmetries
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.trainer import Trainer, Training


def train(settings: EstimatorSettings, source: Sequence[Block], **options: Any) -> Estimator:
    """The `options` are those of `training`."""
    return complete(training(settings, source, **options))


def training(
    settings: EstimatorSettings,
    source: Sequence[Block],
    *,
    seed: int,
    checkpoint: Path | None = None,
    progress: OnProgress | None = None,
    simulate: Callable[[int], Block] | None = None,
    memory_bytes: int | None = None,
    derivatives: Array | None = None,
    noise: Array | None = None,
    groups: Groups | None = None,
    symmetries: Symmetries | None = None,
) -> Training[Estimator]:
    """Train one member on blocks of (latent, x) in random order, with NaN or inf in failed rows.

    `simulate(n)` gives fresh pairs if the settings stream. `derivatives` is the x of
    `moped.derivative_design`, and `noise` the covariance that the simulator declares.

    Our backend holds the training set on the device if it fits in
    `memory_bytes`, and otherwise reads it in every epoch; it resumes from `checkpoint` if that is
    of the same task. sbi always holds the whole set in memory, and starts afresh. `groups` tells
    which rows share a simulation, if any do, and `symmetries` are those of any maps.
    """
    if settings.stream and simulate is None:
        raise InputError(f"{settings.tag}.stream needs a simulator to draw from. Set it to false.")
    trainer = Trainer(seed, checkpoint, progress)
    fresh, count = simulate if settings.stream else None, groups.count if groups else None
    if maps := Reduction.of(
        settings, source, Trainer(derive_seed(seed, "maps"), None, progress), count
    ):
        if settings.compression == "auto":
            maps = maps.with_remainder(symmetries).summarised(settings.validation_fraction)
        source, count = maps.blocks, count and maps.simulations
        fresh = fresh and partial(_reduced, maps, fresh)
        derivatives = derivatives if derivatives is None else maps.fronts[0](derivatives)
    labels = np.arange(count) if count else None
    data = TrainingSet(source, settings.validation_fraction, memory_bytes, fresh, labels)
    if settings.backend == "sbi":
        from cosmili.estimators.sbi_backend.fitting import fit_with_sbi

        return fit_with_sbi(trainer, settings, data)
    task = [settings.tag, settings.canonical(), seed, data.rows, len(data.sample[0])]
    # On a GPU, a network for the maps may come out otherwise when it is trained again.
    trainer.resume([*task, *([float(data.sample[1].sum())] if maps else [])])
    noise = None if maps else noise
    estimator = yield from fit_estimator(trainer, settings, data, derivatives, noise)
    return maps.of_maps(estimator) if maps else estimator


def _reduced(maps: Reduction, simulate: Callable[[int], Block], rows: int) -> Block:
    latent, x = simulate(rows)
    return latent[valid := valid_rows(x)], maps.fronts[0](x[valid])
