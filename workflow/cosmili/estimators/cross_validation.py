"""Few simulations: an estimator for each fold, of the kind that cross-validation prefers.

Together they have learned from every simulation, and each can be tested on those of its own fold.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.progress import OnProgress
from cosmili.estimators.contest import Contest
from cosmili.estimators.distillation import distil
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.emulation.widening import widen
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.folds import Folds
from cosmili.estimators.groups import Block, Groups
from cosmili.estimators.learners import Learners
from cosmili.estimators.lockstep import complete
from cosmili.estimators.maps.reduction import Reduction
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.policy import Choice
from cosmili.estimators.trainer import Trainer, Training

MIN_FOLDS_TO_CHOOSE = 3


def cross_validate(
    settings: EstimatorSettings, source: Sequence[Block], groups: Groups, **options: Any
) -> Ensemble:
    """The `options` are those of `cross_validating`."""
    return complete(cross_validating(settings, source, groups, **options))


def cross_validating(
    settings: EstimatorSettings,
    source: Sequence[Block],
    groups: Groups,
    *,
    folds: int,
    seed: int,
    checkpoint: Path | None = None,
    progress: OnProgress | None = None,
    memory_bytes: int | None = None,
    derivatives: Array | None = None,
    pretraining: Sequence[Block] | None = None,
    members: int | None = None,
) -> Training[Ensemble]:
    """The arguments are those of `training`, with cheap simulations as `pretraining`.

    `checkpoint` is a folder. With `members`, only so many folds get an estimator, and there is no
    learning curve.
    """
    trainer, wanted = Trainer(seed, checkpoint, progress), range(members or folds)
    trainer.resume([settings.tag, settings.canonical(), seed, groups.count, folds])
    if maps := Reduction.of(settings, source, trainer, groups.count, folds):
        source, pretraining = maps.blocks, pretraining and maps.reduced(pretraining)
        derivatives = derivatives if derivatives is None else maps.fronts[0](derivatives)
    split = Folds(source, groups, folds, settings.validation_fraction, memory_bytes)
    learners = Learners(settings, split, trainer, derivatives, pretraining)
    contest = Contest(learners.shortlist(), split, trainer)
    name, reason = yield from contest.winner(min(max(len(wanted), MIN_FOLDS_TO_CHOOSE), folds))
    reason = " ".join(filter(None, [reason, learners.why_not_emulate]))
    fitted = yield from contest.fitted(name, wanted)
    curve = None if members else (yield from contest.learning_curve(name))
    if emulated := isinstance(fitted[0].network, Emulator):
        factor = np.mean(widen(fitted, [split.tested(fold) for fold in wanted]))
        reason += f" Its errors were widened by {factor - 1:.0%}, to match those simulations."
        fitted = yield from distil(fitted, settings, groups, trainer)
    for fold, estimator in enumerate(fitted):
        estimator.history["choices"].insert(
            0, Choice(setting="learner", choice=name, reason=reason)
        )
        estimator.history.update(fold=[fold, folds], emulated=emulated, seconds=trainer.seconds)
    fitted[0].history.update({"learning_curve": curve} if curve else {})
    return Ensemble([maps.of_maps(e, fold) for fold, e in enumerate(fitted)] if maps else fitted)
