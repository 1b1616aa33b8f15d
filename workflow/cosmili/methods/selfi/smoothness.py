"""The prior on θ(k): S = amplitude² u uᵀ exp(−(k − k')² / 2 length²), wider where modes are few."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.optimize import minimize

from cosmili.core.arrays import Array
from cosmili.methods.selfi.filter import gain
from cosmili.methods.selfi.options import SelfiSettings
from cosmili.simulators.spectrum.support import Support

COSMIC_VARIANCE = 8.8477e-4  # for a side of 1000 Mpc/h
# The paper's normal priors on the amplitude and the length, and the range that is searched.
HYPERPRIOR_MEAN, HYPERPRIOR_SD = np.array([0.2, 0.02]), np.array([0.3, 0.015])
RANGES = (0.01, 0.3), (0.005, 0.05)
# The posterior is as singular as the prior, and has a density only with this on its diagonal.
JITTER = 1e-7


def smoothness(support: Support, amplitude: float, length: float) -> Array:
    k = support.wavenumbers
    width = amplitude * (1 + COSMIC_VARIANCE * (1000 / (support.box * k)) ** 1.5)
    return np.outer(width, width) * np.exp(-0.5 * (np.subtract.outer(k, k) / length) ** 2)


def hyperparameters(
    support: Support, white_gradient: Array, settings: SelfiSettings
) -> tuple[float, float]:
    """The amplitude and length that make the posterior densest at the wiggly reference spectrum.

    The paper takes the posterior of the observed data. This averages over data from that spectrum
    instead, so the prior does not depend on the observation.
    """
    given = settings.amplitude, settings.length
    if "auto" not in given:
        return float(given[0]), float(given[1])
    wiggles = support.inputs([], np.zeros((1, 0)))[0] - 1
    gradient, noise = white_gradient[:, : len(wiggles)], np.eye(len(white_gradient))

    def cost(values: Array) -> float:
        spread = smoothness(support, *values)
        weights = gain(gradient, noise, spread)
        covariance = spread - weights @ gradient @ spread + JITTER * np.eye(len(wiggles))
        errors = np.column_stack([wiggles - weights @ gradient @ wiggles, weights])
        misfit = np.sum(errors * np.linalg.solve(covariance, errors))
        surprise = np.sum(((values - HYPERPRIOR_MEAN) / HYPERPRIOR_SD) ** 2)
        return misfit + np.linalg.slogdet(covariance)[1] + surprise

    ranges = [r if g == "auto" else (g, g) for r, g in zip(RANGES, given, strict=True)]
    amplitude, length = _lowest(cost, np.array(ranges))
    return float(amplitude), float(length)


def _lowest(cost: Callable[[Array], float], ranges: Array) -> Array:
    bounds = np.log(ranges)
    grid = product(*(np.linspace(low, high, 7) for low, high in bounds))
    start = min(grid, key=lambda point: cost(np.exp(point)))
    options = {"eps": 1e-4}  # well above the rounding of a nearly singular determinant
    return np.exp(minimize(lambda v: cost(np.exp(v)), start, bounds=bounds, options=options).x)
