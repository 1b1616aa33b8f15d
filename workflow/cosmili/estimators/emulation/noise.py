"""The covariance of the noise, from too few rows to measure each of its entries.

An error in it scatters the best fit by √(values / rows) standard deviations (Dodelson & Schneider
2013). So the rows are whitened by the simple form that predicts them best, and what that leaves is
kept only as far as other rows confirm it (Ledoit & Wolf 2012; Bartz 2016).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import eigh, solve_triangular, toeplitz
from scipy.optimize import isotonic_regression

from cosmili.core.arrays import Array

FOLDS, FLOOR = 5, 1e-7
BANDS, FACTORS, FACTOR_STEPS = (1, 2, 4, 8), (1, 2, 4), 12
SHARES = np.array([0.0, 0.15, 0.3, 0.5, 0.75, 1.0])

Form = Callable[[Array], Array]  # from a sample covariance to a simpler one


@dataclass(frozen=True)
class Noise:
    """A recipe for the covariance: a form, and the variances along the axes that it misses."""

    form: Form
    variances: Array | None  # in the order of the sample's own; None if the form misses nothing

    @classmethod
    def choose(cls, residuals: Array, labels: Array, alike: Sequence[Array] = ()) -> Self:
        """`alike` are covariances that this one may resemble."""
        splits = list(_splits(residuals, labels))
        forms = _forms(residuals.shape[1], alike)
        losses = {form: sum(_loss(form(a), b) for a, b in splits) for form in forms}
        return cls._best([*sorted(losses, key=losses.__getitem__)[:2], _diagonal], splits)

    @classmethod
    def rough(cls, residuals: Array, labels: Array, alike: Sequence[Array] = ()) -> Self:
        """From a few forms, while the residuals are still changing."""
        forms: list[Form] = [_diagonal, partial(_banded, 1)]
        forms += [partial(_scaled, other) for other in alike]
        return cls._best(forms, list(_splits(residuals, labels)))

    @classmethod
    def plain(cls) -> Self:
        """For residuals that are not independent enough for any to confirm the others."""
        return cls(partial(_banded, 1), None)

    @classmethod
    def _best(cls, forms: Sequence[Form], splits: list[tuple[Array, Array]]) -> Self:
        tried = [(*_corrected(form, splits), form) for form in dict.fromkeys(forms)]
        _, variances, form = min(tried, key=lambda each: each[0])
        return cls(form, variances)

    def __call__(self, sample: Array) -> Array:
        if self.variances is None:
            return self.form(sample)
        root = (target := self.form(sample)) @ eigh(sample, target)[1]
        return root * self.variances @ root.T

    def along(self, signals: Array, residuals: Array, labels: Array) -> Array:
        """The covariance, set right along these rows of signals by residuals that it did not see.

        Only there does it decide the error bars.
        """
        covariance = self(moments(residuals))
        if not len(signals):
            return covariance
        scatters, frame = [], signals.T @ _power(signals @ np.linalg.solve(covariance, signals.T))
        for fitted, tested in _splits(residuals, labels):
            weights = np.linalg.solve(self(fitted), frame)
            weights = weights @ _power(frame.T @ weights)
            scatters.append(weights.T @ tested @ weights)
        scatter, size = np.mean(scatters, axis=0), len(signals)
        # Its shape counts as far as it exceeds chance. Too wide is the lesser fault.
        level = np.trace(scatter) / size * np.eye(size)
        chance = level[0, 0] ** 2 * size * (size + 1) / len(np.unique(labels))
        kept = max(1 - chance / max(((scatter - level) ** 2).sum(), 1e-300), 0)
        return covariance + frame @ (level + kept * (scatter - level) - np.eye(size)) @ frame.T


def moments(residuals: Array) -> Array:
    sample = residuals.T @ residuals / len(residuals)
    return sample + np.diag(FLOOR * sample.diagonal() + 1e-14)


def whitener(covariance: Array) -> Array:
    """W, such that residuals @ W are white."""
    return solve_triangular(np.linalg.cholesky(covariance), np.eye(len(covariance)), lower=True).T


def _splits(residuals: Array, labels: Array) -> Iterator[tuple[Array, Array]]:
    folds = np.unique(labels, return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS):
        yield moments(residuals[folds != fold]), moments(residuals[folds == fold])


def _loss(covariance: Array, tested: Array) -> float:
    try:
        white = whitener(covariance)
    except np.linalg.LinAlgError:
        return np.inf
    return float(((tested @ white) * white).sum() - 2 * np.log(white.diagonal()).sum())


def _corrected(form: Form, splits: list[tuple[Array, Array]]) -> tuple[float, Array | None]:
    """The loss and the variances. Those for each fold are measured on the other folds."""
    seen, constant = [], 0.0
    for fitted, tested in splits:
        try:
            axes = eigh(fitted, target := form(fitted))[1]
        except np.linalg.LinAlgError:
            return np.inf, None
        seen.append(((tested @ axes) * axes).sum(0))
        constant += np.linalg.slogdet(target)[1]
    losses = np.zeros(len(SHARES))
    for own in seen:
        others = isotonic_regression((sum(seen) - own) / (len(seen) - 1)).x
        variances = 1 + SHARES[:, None] * (others - 1)
        losses += (np.log(variances) + own / variances).sum(1)
    share = SHARES[losses.argmin()]
    variances = 1 + share * (isotonic_regression(np.mean(seen, axis=0)).x - 1)
    return constant + losses.min(), variances if share else None


def _forms(size: int, alike: Sequence[Array]) -> Iterator[Form]:
    yield from (_diagonal, partial(_scaled, np.eye(size)))
    for other in alike:
        yield from (partial(_scaled, other), partial(_correlated_as, other))
    yield from (partial(_factors, count) for count in FACTORS if 2 * count < size)
    for band in (band for band in BANDS if band < size):
        yield from (partial(_banded, band), partial(_stationary, band))


def _diagonal(sample: Array) -> Array:
    return np.diag(sample.diagonal())


def _scaled(other: Array, sample: Array) -> Array:
    return other * np.trace(np.linalg.solve(other, sample)) / len(sample)


def _correlated_as(other: Array, sample: Array) -> Array:
    ratios = np.sqrt(sample.diagonal() / other.diagonal())
    return other * np.outer(ratios, ratios)


def _banded(band: int, sample: Array) -> Array:
    """Each value depends on the others only through the few before it (Bickel & Levina 2008)."""
    size = len(sample)
    padded = np.eye(size + band)
    padded[band:, band:] = sample
    window = np.arange(size)[:, None] + np.arange(band + 1)
    last = np.linalg.inv(padded[window[:, :, None], window[:, None]])[:, -1]
    inverse_root = np.zeros((size, size + band))
    np.put_along_axis(inverse_root, window, last / np.sqrt(np.abs(last[:, -1:])), axis=1)
    root = solve_triangular(inverse_root[:, band:], np.eye(size), lower=True)
    return root @ root.T


def _stationary(band: int, sample: Array) -> Array:
    """As `_banded`, with correlations that depend only on the distance between two values."""
    scales = np.outer(*2 * [np.sqrt(sample.diagonal())])
    lags = np.zeros(len(sample))
    lags[: band + 1] = [(sample / scales).diagonal(lag).mean() for lag in range(band + 1)]
    return _banded(band, toeplitz(lags)) * scales


def _factors(count: int, sample: Array) -> Array:
    """A few shared modes, and noise of each value's own (Rubin & Thayer 1982)."""
    sds, size = np.sqrt(sample.diagonal()), len(sample)
    correlation = sample / np.outer(sds, sds)
    sizes, axes = eigh(correlation, subset_by_index=(size - count, size - 1))
    modes = axes * np.sqrt(sizes / 2)
    for _ in range(FACTOR_STEPS):
        own = (1 - (modes**2).sum(1)).clip(1e-3) ** 0.5
        scaled = correlation / np.outer(own, own)
        axes = np.linalg.qr(scaled @ (modes / own[:, None]))[0]
        sizes, turn = np.linalg.eigh(axes.T @ scaled @ axes)
        modes = own[:, None] * (axes @ turn) * np.sqrt((sizes - 1).clip(1e-6))
    return (modes @ modes.T + np.diag((1 - (modes**2).sum(1)).clip(1e-3))) * np.outer(sds, sds)


def _power(symmetric: Array) -> Array:
    """Of −1/2."""
    sizes, axes = np.linalg.eigh(symmetric)
    return axes / np.sqrt(sizes) @ axes.T
