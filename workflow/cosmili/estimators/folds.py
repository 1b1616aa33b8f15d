"""Cross-validation: an estimator for each fold, which never saw that fold's simulations."""

from collections.abc import Callable, Sequence

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.seeds import derive_seed
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.groups import Block, Groups
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.training import train


def cross_validate(
    settings: EstimatorSettings,
    source: Sequence[Block],
    groups: Groups,
    *,
    folds: int,
    seed: int,
    progress: Callable[[str], None] | None = None,
    memory_bytes: int | None = None,
    derivatives: Array | None = None,
    pretraining: Sequence[Block] | None = None,
) -> Ensemble:
    """Simulation i, failed or not, is in fold i mod `folds`."""
    latent, x = (np.concatenate(arrays) for arrays in zip(*source, strict=True))
    members = []
    for fold in range(folds):
        kept = np.arange(len(x)) % groups.count % folds != fold
        block, own = (latent[kept], x[kept]), derive_seed(seed, fold)
        members.append(train(settings, [block], seed=own, derivatives=derivatives))
        members[-1].history["fold"] = [fold, folds]
    return Ensemble(members)
