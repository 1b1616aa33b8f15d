"""Suites whose rows share their simulation's cosmic variance, with exact likelihoods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmili.core.marginals import Logarithmic, Normal, Uniform
from cosmili.core.prior import Prior


@dataclass(frozen=True)
class Grouped:
    """Gaussian in x, or in ln x. `noise` and `cosmic` are covariances, scaled by `size` squared."""

    prior: Prior
    mean: Callable
    cosmic: np.ndarray
    noise: np.ndarray
    rows: int  # for each simulation
    size: Callable = lambda theta: np.ones((len(theta), 1))
    logarithmic: bool = False
    per_row: tuple[int, ...] = ()  # the parameters that are drawn anew for each row

    def suite(self, count, rng, rows=None):
        rows, zero = rows or self.rows, np.zeros(len(self.noise))
        theta = np.repeat(self.prior.draw(count, rng), rows, axis=0)
        theta[:, self.per_row] = self.prior.draw(len(theta), rng)[:, self.per_row]
        noise = np.repeat(rng.multivariate_normal(zero, self.cosmic, count), rows, axis=0)
        noise += rng.multivariate_normal(zero, self.noise, len(theta))
        x = self.mean(theta) + self.size(theta) * noise
        return theta, np.exp(x) if self.logarithmic else x

    def likelihood(self, x):
        """In the form that the sampler takes."""

        def batched(latent, rows):
            pairs = zip(self.prior.from_latent(latent), x[rows], strict=True)
            return np.array([self.log_likelihood(*pair) for pair in pairs])

        return batched

    @cached_property
    def _whitening(self):
        return np.linalg.inv(np.linalg.cholesky(self.cosmic + self.noise))

    def log_likelihood(self, theta, x):
        size, data = self.size(theta), np.log(x) if self.logarithmic else x
        white = (data - self.mean(theta)) / size @ self._whitening.T
        return -(white**2).sum(axis=1) / 2 - np.log(size * np.ones(len(data))).sum(axis=1)


def banded(size, correlation):
    return correlation ** np.abs(np.subtract.outer(np.arange(size), np.arange(size)))


def _spectrum(theta):
    k, (matter, amplitude, feedback) = np.geomspace(0.02, 1, 30), theta.T[..., None]
    shape = k / (1 + (k / (0.2 * matter)) ** 2) ** 1.2
    return np.log(1e4 * amplitude**2 * shape / (1 + 0.1 * feedback * k))


def _shear(theta):
    scale, (matter, amplitude, bias) = np.linspace(0, 1, 40), theta.T[..., None]
    signal = (amplitude / 0.8) ** 2 * (matter / 0.3) ** (0.6 + scale) * (1.5 - scale)
    return (1 + bias) ** 2 * signal


def _peaks(theta):
    height, (matter, amplitude) = np.linspace(0, 3, 15), theta.T[..., None]
    width = amplitude * (matter / 0.3) ** 0.5
    return 100 * np.exp(-((height / width) ** 2) / 8) * (1 + matter * np.cos(2 * height))


def _clusters(theta):
    mass, (matter, amplitude, slope) = np.linspace(0, 1.5, 24), theta.T[..., None]
    return np.log(1e4 * matter) - slope * mass - 0.5 * np.exp(mass) * (0.8 / amplitude) ** 2


def _wiggles(theta):
    k, (dilation, bias) = np.linspace(0.02, 0.3, 50), theta.T[..., None]
    return bias**2 * (1 + 0.3 * np.sin(60 * dilation * k) * np.exp(-((4 * k) ** 2)))


SLOPES = np.random.default_rng(0).normal(size=(5, 60))
COSMOLOGY = {"Omega_m": Uniform(0.1, 0.5), "sigma8": Uniform(0.6, 1.0)}
PROBLEMS = {
    # The emulator was developed on this one, and on variations of it.
    "linear": Grouped(
        Prior({"a": Normal(0, 1), "b": Normal(0, 1)}),
        lambda theta: theta @ SLOPES[:2, :20],
        0.09 * np.eye(20),
        0.09 * np.eye(20),
        rows=30,
    ),
    "spectrum": Grouped(
        Prior(COSMOLOGY | {"A_SN": Logarithmic(Uniform(*np.log([0.25, 4])))}),
        _spectrum,
        0.08**2 * banded(30, 0.7),
        0.1**2 * np.eye(30),
        rows=15,
        logarithmic=True,
    ),
    "shear": Grouped(
        Prior(COSMOLOGY | {"m": Normal(0, 0.03)}),
        _shear,
        0.1**2 * banded(40, 0.5),
        0.1**2 * np.eye(40),
        rows=10,
        size=lambda theta: theta[:, 1:2] / 0.8,
        per_row=(2,),
    ),
    "five": Grouped(
        Prior({f"p{i}": Uniform(-1, 1) for i in range(5)}),
        lambda theta: (theta + 0.3 * theta * np.roll(theta, 1, 1)) * [2, 1, 1, 0.4, 0.05] @ SLOPES,
        banded(60, 0.3),
        0.25 * np.eye(60),
        rows=5,
    ),
    "peaks": Grouped(Prior(COSMOLOGY), _peaks, 16 * banded(15, 0.8), 4 * banded(15, -0.3), rows=8),
    # These two have shaped no default.
    "clusters": Grouped(
        Prior(COSMOLOGY | {"slope": Uniform(0.5, 1.5)}),
        _clusters,
        0.1**2 * banded(24, 0.9),
        np.diag(np.geomspace(0.03, 0.3, 24) ** 2),
        rows=12,
        logarithmic=True,
    ),
    "wiggles": Grouped(
        Prior({"dilation": Uniform(0.85, 1.15), "bias": Normal(1.5, 0.15)}),
        _wiggles,
        0.2**2 * np.eye(50),
        0.1**2 * banded(50, 0.4),
        rows=20,
    ),
}
