"""The suite's problem, of any size: powers with the χ² scatter of a few modes each.

Their logarithms are linear in θ + θ² / 4, with θ uniform in ±1. No default was tuned on it.
"""

import math

import numpy as np
from scipy import optimize, stats

MODES = 6  # half the degrees of freedom of each value
# The error on one parameter from all the values together, if the others were known.
SCATTER = 0.08


class BandPowers:
    def __init__(self, parameters: int, shape: tuple[int, ...]) -> None:
        self.shape, size, rng = shape, math.prod(shape), np.random.default_rng(0)
        places = np.stack(np.meshgrid(*(np.arange(n) / n for n in shape), indexing="ij"), axis=-1)
        # Each parameter has a wave of its own, and a share in the amplitude, which correlates them.
        numbers = np.arange(1, parameters + 1)[:, None] * rng.uniform(0.9, 1.1, (1, len(shape)))
        phases = places.reshape(size, -1) @ (np.pi * numbers.T) + rng.random(parameters)
        waves = np.cos(phases).T + 0.4
        self.templates = waves / np.linalg.norm(waves, axis=1, keepdims=True)
        self.templates /= SCATTER * math.sqrt(MODES)
        # A spectrum falls by decades, and a map is alike everywhere.
        self.fiducial = np.geomspace(1e4, 1, size) if len(shape) == 1 else np.ones(size)

    def simulate(self, theta, rng):
        power = self.fiducial * np.exp(_bent(theta) @ self.templates)
        return (power * rng.gamma(MODES, 1 / MODES, power.shape)).reshape(-1, *self.shape)

    def log_likelihood(self, theta, x):
        x = x.reshape(len(x), -1)
        ratio = x / self.fiducial * np.exp(-_bent(theta) @ self.templates)
        constant = MODES * math.log(MODES) - math.lgamma(MODES)
        return np.sum(MODES * (np.log(ratio) - ratio) - np.log(x) + constant, axis=1)

    def exact(self, x):
        """Weighted draws from the posterior, by importance sampling around the best fit."""
        x, count = x.reshape(1, -1), len(self.templates)
        best = optimize.minimize(
            lambda theta: -self.log_likelihood(theta[None], x)[0],
            np.zeros(count),
            bounds=count * [(-1, 1)],
        ).x
        slopes = self.templates * (1 + best[:, None] / 2)
        proposal = stats.multivariate_t(best, np.linalg.inv(MODES * slopes @ slopes.T), 10 + count)
        theta = proposal.rvs(40_000, random_state=0).reshape(-1, count)
        theta = theta[(np.abs(theta) < 1).all(axis=1)]
        pieces = [self.log_likelihood(some, x) for some in np.array_split(theta, 100)]
        log_weights = np.concatenate(pieces) - proposal.logpdf(theta)
        return theta, np.exp(log_weights - log_weights.max())


def _bent(theta):
    return theta + theta**2 / 4
