"""Interpolation of smooth spectra by a Gaussian process (Rasmussen & Williams 2006).

All outputs share a Matérn kernel, which may be narrow along any combination of the inputs. Rows
that are remote may have more noise, so that a model which breaks down there spoils nothing else.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from cosmili.core.arrays import Array

ROWS_TO_SEARCH, EVALUATIONS = 900, 70
# The logarithms of the noise's variance, of its growth with remoteness and of the inverse widths.
NOISE, GROWTH, SHARPNESS = (-18.0, (-24, -4)), (4.0, (0, 32)), (-2.5, (-8, 1.5))
STEPS = np.array([4.0, 8.0])  # how far the first two move in a unit step of the optimiser
TREND_FALLOFF = 3.0


class Process(NamedTuple):
    centre: Array  # of the inputs
    metric: Array
    nodes: Array
    weights: Array
    trend: Array  # its first row is the constant

    def __call__(self, x: Any) -> Any:
        """The outputs at one row of inputs, in NumPy or in JAX."""
        point = (x - self.centre) @ self.metric
        squares = np.sum(self.nodes**2, axis=1) + point @ point - 2 * point @ self.nodes.T
        return (
            _matern(abs(squares))[0] @ self.weights
            + self.trend[0]
            + (x - self.centre) @ self.trend[1:]
        )

    def first(self, outputs: int) -> Self:
        return self._replace(weights=self.weights[:, :outputs], trend=self.trend[:, :outputs])

    @classmethod
    def fit(cls, x: Array, y: Array, remoteness: Array, groups: Array) -> tuple[Self, Array]:
        """The fitted process, and each row's error had all the rows of its group been held out."""
        centre, sd = x.mean(axis=0), x.std(axis=0)
        scale = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 1e-9)
        standard = (x - centre) * scale
        terms, near = np.column_stack([np.ones(len(x)), standard]), nearness(remoteness)[:, None]
        trend = np.linalg.lstsq(terms * near, y * near, rcond=1e-3)[0]
        y, remote = y - terms @ trend, np.tanh(remoteness)
        some = np.random.default_rng(0).permutation(len(x))[:ROWS_TO_SEARCH]
        metric, noise = _likeliest(standard[some], y[some], remote[some])
        nodes = standard @ metric
        kernel = _matern(cdist(nodes, nodes, "sqeuclidean"))[0]
        inverse, _ = _inverse(kernel, np.exp(noise[0] + noise[1] * remote))
        weights, errors = inverse @ y, np.empty_like(y)
        for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
            errors[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
        trend[1:] *= scale[:, None]
        return cls(centre, scale[:, None] * metric, nodes, weights, trend), errors


def nearness(remoteness: Array) -> Array:
    """The weight of each row's errors, relative to that of the least remote row."""
    return np.exp(-TREND_FALLOFF * (remoteness - remoteness.min()))


def _matern(squares: Any) -> tuple[Any, Any]:
    """The Matérn 7/2 kernel at squared distances, and −2 times its derivative by them."""
    xp = squares.__array_namespace__()
    decay = xp.exp(-(r := xp.sqrt(7 * squares)))
    return (1 + r * (1 + r * (0.4 + r / 15))) * decay, 7 / 15 * (3 + r * (3 + r)) * decay


def _inverse(kernel: Array, noise: Array) -> tuple[Array, float]:
    """The inverse and the log determinant of the kernel with the noise on its diagonal."""
    root, _ = lapack.dpotrf(kernel + np.diag(noise), lower=True, overwrite_a=True)
    log_determinant = 2 * np.log(np.diag(root)).sum()
    lower, _ = lapack.dpotri(root, lower=True, overwrite_c=True)
    return lower + np.tril(lower, -1).T, log_determinant


def _likeliest(x: Array, y: Array, remote: Array) -> tuple[Array, Array]:
    """The metric and the noise that maximise the evidence."""
    rows, size = x.shape

    def unpacked(flat: Array) -> tuple[Array, Array, Array]:
        return STEPS * flat[:2], np.exp(flat[2 : 2 + size]), flat[2 + size :].reshape(size, size)

    def loss(flat: Array) -> tuple[float, Array]:
        (level, growth), sharpness, mixing = unpacked(flat)
        points, noise = (x + x @ mixing) * sharpness, np.exp(level + growth * remote)
        kernel, slope = _matern(cdist(points, points, "sqeuclidean"))
        inverse, log_determinant = _inverse(kernel, noise)
        pulls = inverse @ y
        misfit = np.sum(pulls * y) + 1e-300
        by_kernel = inverse - rows / misfit * pulls @ pulls.T
        by_noise, slope = np.diag(by_kernel) * noise, by_kernel * slope
        by_points = 2 * (slope @ points - slope.sum(axis=1)[:, None] * points)
        gradient = [
            STEPS * [by_noise.sum(), by_noise @ remote],
            np.sum(by_points * points, axis=0),
            (x.T @ by_points * sharpness + 2 * mixing).ravel(),
        ]
        value = rows * np.log(misfit) + log_determinant + np.sum(mixing**2)
        return value / rows, np.concatenate(gradient) / rows

    starts, bounds = zip(
        NOISE, GROWTH, *[SHARPNESS] * size, *[(0, (-10, 10))] * size**2, strict=True
    )
    units = np.append(STEPS, np.ones(size + size**2))
    options = {"maxfun": EVALUATIONS, "ftol": 1e-5}
    best = minimize(
        loss,
        starts / units,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds / units[:, None],
        options=options,
    )
    noise, sharpness, mixing = unpacked(best.x)
    return (np.eye(size) + mixing) * sharpness, noise
