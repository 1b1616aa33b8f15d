"""A Gaussian process whose kernel may be narrow along any combination of the parameters.

Physical models often vary quickly only along a few of those, such as Ω_m h. The kernel maximises
the evidence (Rasmussen & Williams 2006, section 5.4), and is then replaced by its leading
eigenfunctions, which are sums of bumps.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.basis import Basis, Series

ROWS_TO_SEARCH, EVALUATIONS, MAX_BUMPS, TOLERANCE = 450, 25, 400, 1e-10
UNRESOLVED = 0.01  # the variance that the bumps may miss, over the noise's
AMPLITUDES = np.append(0, np.geomspace(1e-3, 1e9, 40))  # the process's variance over the noise's
# Inverse widths, in units of each parameter's scatter: the first, and the prior's for mixing them.
START, MIXING = 0.25, 0.25


def with_bumps(basis: Basis, latent: Array, y: Array, shared: Array) -> Basis:
    """For outputs y with independent noise. The bumps depend only on the `shared` parameters."""
    points = basis(basis.linear, latent) * shared
    metric, amplitude = _best_metric(points[:ROWS_TO_SEARCH], y[:ROWS_TO_SEARCH])
    metric, tolerance = metric * shared[:, None], max(UNRESOLVED / max(amplitude, 1), TOLERANCE)
    return replace(basis, metric=metric, centres=_pivots(points @ metric, tolerance))


def eigenfunctions(basis: Basis, latent: Array) -> tuple[Series, Array]:
    """Of unit size and free of linear trends over these rows, with their prior variances."""
    root = np.linalg.cholesky(
        _kernel(basis.centres, basis.centres) + np.eye(len(basis.centres)) * TOLERANCE / 10
    )
    unmix = solve_triangular(root, np.eye(len(root)), lower=True).T
    trend = basis.lowest(1, 0)[np.append(True, basis.metric.any(1))]
    features, linear = basis(basis.bumps, latent) @ unmix, basis(trend, latent)
    features -= linear @ (slopes := np.linalg.lstsq(linear, features)[0])
    sizes, axes = np.linalg.eigh(features.T @ features / len(features))
    kept = np.flatnonzero(sizes > TOLERANCE / 100)[::-1]
    mixing = np.vstack([-slopes, unmix]) @ axes[:, kept] / np.sqrt(sizes[kept])
    return Series(np.vstack([trend, basis.bumps]), mixing), sizes[kept]


def _best_metric(points: Array, y: Array) -> tuple[Array, float]:
    """And the largest amplitude."""
    rows, size = points.shape
    trend = np.linalg.svd(np.column_stack([np.ones(rows), points]), full_matrices=False)[0]
    y, penalty = y - trend @ (trend.T @ y), (1 - np.eye(size)) / MIXING**2
    free, amplitudes = rows - size - 1, []

    def loss(flat: Array) -> tuple[float, Array]:
        metric = flat.reshape(size, size)
        kernel = _kernel(points @ metric, points @ metric)
        curved = kernel - trend @ (trend.T @ kernel)
        sizes, axes = np.linalg.eigh(curved - curved @ trend @ trend.T)
        along, inverse = axes.T @ y, 1 / (1 + np.outer(sizes.clip(0), AMPLITUDES))
        # Each output has the amplitude and the noise that suit it best.
        noise = inverse.T @ along**2 / free + 1e-300
        evidence = (np.log(inverse).sum(0)[:, None] - free * np.log(noise)) / 2
        best, axes = evidence.argmax(0), axes - trend @ (trend.T @ axes)
        amplitudes.append(AMPLITUDES[best.max()])
        pulls = axes @ (inverse[:, best] * along) / np.sqrt(noise[best, np.arange(len(best))])
        spread = axes * (inverse[:, best] @ AMPLITUDES[best]) @ axes.T
        slope = (pulls * AMPLITUDES[best] @ pulls.T - spread) * kernel
        gradient = (points.T * slope.sum(1) @ points - points.T @ slope @ points) @ metric
        value = (penalty * metric**2).sum() / 2 - evidence.max(0).sum()
        return value / rows, (gradient + penalty * metric).ravel() / rows

    start, options = START * np.eye(size).ravel(), {"maxfun": EVALUATIONS, "ftol": 1e-4}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    return best.reshape(size, size), amplitudes[-1]


def _pivots(points: Array, tolerance: float) -> Array:
    """Each next centre is the point that the others explain least."""
    factor, left = np.zeros((min(MAX_BUMPS, len(points)), len(points))), np.ones(len(points))
    chosen: list[int] = []
    while len(chosen) < len(factor) and left.max() > tolerance:
        pivot, done = int(left.argmax()), factor[: len(chosen)]
        column = _kernel(points[[pivot]], points)[0] - done[:, pivot] @ done
        factor[len(chosen)] = column / np.sqrt(left[pivot])
        left -= factor[len(chosen)] ** 2
        chosen.append(pivot)
    return points[chosen]


def _kernel(first: Array, second: Array) -> Array:
    return np.exp(-cdist(first, second, "sqeuclidean") / 2)
