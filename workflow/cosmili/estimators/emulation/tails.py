"""Noise with heavy tails: Gaussian only after an asinh, which is close to Student's (Johnson 1949).

Each value's bend is one over the residual at which its tails begin, or 0 for Gaussian noise.
"""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.noise import Noise, moments

KNEES = (8.0, 4.0, 2.5, 1.6, 1.0)  # in medians of a value's absolute residual
MIN_GAIN, MIN_GAIN_PER_VALUE = 10.0, 0.01  # nats, over all simulations, and for each value of a row


def bent(residuals: Array, bends: Array) -> Array:
    return np.arcsinh(residuals * bends) / bends if bends.any() else residuals


def slopes(residuals: Array, bends: Array) -> Array:
    return (1 + (residuals * bends) ** 2) ** -0.5


def loss(residuals: Array, bends: Array, noise: Noise) -> float:
    """Minus the log likelihood of a row, up to a constant."""
    covariance = noise(sample := moments(bent(residuals, bends)))
    misfit = np.linalg.slogdet(covariance)[1] + np.trace(np.linalg.solve(covariance, sample))
    return misfit / 2 - np.log(slopes(residuals, bends)).mean(0).sum()


def fit_bends(residuals: Array, noise: Noise, simulations: int) -> Array:
    typical = np.median(np.abs(residuals), axis=0) + 1e-12
    tried = [0 * typical, *(1 / (knee * typical) for knee in KNEES)]
    losses = [loss(residuals, bends, noise) for bends in tried]
    losses[0] -= max(MIN_GAIN / simulations, MIN_GAIN_PER_VALUE * len(typical))
    return tried[int(np.argmin(losses))]
