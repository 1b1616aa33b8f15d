"""Emulators that prove too sure of themselves on new simulations are widened."""

from collections.abc import Sequence

import numpy as np
import torch

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.groups import Block
from cosmili.estimators.layers import as_array, as_tensor

DIFFERENCE, MAX_SQUARE = 1e-3, 25.0


def widen(estimators: Sequence[Estimator], tested: Sequence[Block]) -> list[float]:
    """Each by what the others show on their own folds, so that its own remains a fair test.

    Returns the factors on the error bars.
    """
    excesses = [_excess(each, *rows) for each, rows in zip(estimators, tested, strict=True)]
    factors = []
    for index, estimator in enumerate(estimators):
        others = np.vstack(excesses[:index] + excesses[index + 1 :] or excesses)
        factors.append(1 + max(float(others.mean(0).max()), 0) if len(others) else 1.0)
        assert isinstance(estimator.network, Emulator)
        estimator.network.widen(factors[-1])
    return [factor**0.5 for factor in factors]


@torch.no_grad()
def _excess(estimator: Estimator, latent: Array, x: Array) -> Array:
    """The best fit's squared error beyond its expected one, over the posterior's variance."""
    assert isinstance(estimator.network, Emulator)
    identity = np.eye(latent.shape[1])
    points = latent[:, None] + DIFFERENCE * np.vstack([0 * identity[:1], identity])
    misfits = as_array(
        estimator.network.misfits(as_tensor(points), as_tensor(estimator.preprocessing(x)))
    )
    slopes = (misfits[:, :1] - misfits[:, 1:]) / DIFFERENCE
    covariance = np.linalg.inv(slopes @ slopes.swapaxes(1, 2) + identity)
    gains, variances = covariance @ slopes, covariance.diagonal(0, 1, 2)
    squares = ((gains * misfits[:, :1]).sum(2) ** 2 / variances).clip(max=MAX_SQUARE)
    return squares - (gains**2).sum(2) / variances
