"""How many times further an observation's values lie from the usual than any simulation's do.

A rank among n simulations cannot fall below 1/n, and a distance over all the values hides a few
wrong ones. This measure has neither limit.
"""

from dataclasses import dataclass

import numpy as np

from cosmili.core.arrays import Array
from cosmili.diagnostics.constants import ROUNDING, constants_of, unrounded
from cosmili.diagnostics.findings import Limits, tail_index
from cosmili.estimators.steps import Scale

MIN_ROWS = 15
EXCESS = Limits(warn=1.7, fail=3.0)
FOLDS, FOLDS_IF_LARGE, LARGE = 5, 2, 500_000  # the last in rows times values
ROWS_FOR_UNITS, MIN_ROWS_FOR_UNITS, VALUES_FOR_UNITS = 500, 30, 200_000
# Heavy tails break records by wide margins. The limits rise until a Pareto tail like that of the
# simulations would fail about once in so many times.
RARITY = 30_000
LEAST_SCATTER = 1e-3  # of a value's spread, for one that the others determine
STANDS_OUT = 2.0  # times the next largest residual


@dataclass(frozen=True)
class Excess:
    ratio: float  # to the furthest simulation, and less than that where tails are heavy
    value: int | None  # the index of one that stands out


class Residuals:
    def __init__(self, flat: Array, parameters: int) -> None:
        count = FOLDS if flat.size <= LARGE else FOLDS_IF_LARGE
        folds = [np.arange(len(flat)) % count == fold for fold in range(count)]
        self._fits = [_Fit(flat[~fold], 2 * parameters + 2) for fold in folds]
        pairs = zip(self._fits, folds, strict=True)
        sizes = np.concatenate([_sizes(fit(flat[fold])) for fit, fold in pairs], axis=-1)
        sizes = np.maximum(sizes, 1)  # or the first departure of discrete values would be infinite
        self._largest = sizes.max(axis=-1)
        stretch = tail_index(sizes) * np.log(RARITY / len(flat)) / np.log(EXCESS.fail)
        self._stretch = np.maximum(stretch, 1)

    def excess(self, x: Array) -> Excess:
        """By the fits that judged the simulations, so that it is as new to them as those were."""
        residuals = np.median([fit(x.reshape(1, -1)) for fit in self._fits], axis=0)
        ratios = (_sizes(residuals)[..., 0] / self._largest) ** (1 / self._stretch)
        ratio = float(ratios.max())
        for kind in np.argsort(-ratios[0]):
            own = residuals[kind, 0]
            alone = len(own) > 1 and own.max() > STANDS_OUT * np.sort(own)[-2]
            if alone and ratios[0, kind] > EXCESS.warn:
                return Excess(ratio, int(own.argmax()))
        return Excess(ratio, None)


class _Fit:
    """Noise may be even in linear units or in bent ones, so it has both."""

    def __init__(self, rows: Array, components: int) -> None:
        self._constants = constants_of(rows)
        centre, step, varied = _grain(rows, self._constants)
        most = np.clip(VALUES_FOR_UNITS // rows.shape[1], MIN_ROWS_FOR_UNITS, ROWS_FOR_UNITS)
        self._varied, self._scale = varied, Scale.fit(rows[:most, varied])
        bent_step = np.ptp(self._bent(np.array([centre, centre + step])), axis=0)
        components = min(components, len(rows) // 3, int(varied.sum()) // 2)
        self._linear = _Components(rows, step, components)
        self._curved = _Components(self._bent(rows), bent_step, components)

    def __call__(self, rows: Array) -> Array:
        """Absolute residuals, of the shape (4 kinds, rows, values)."""
        rows = unrounded(rows, self._constants)
        residuals = np.array([*self._linear(rows), *self._curved(self._bent(rows))])
        return np.abs(residuals, out=residuals)

    def _bent(self, rows: Array) -> Array:
        if self._varied.all():
            return self._scale(rows)
        bent = rows.astype(float)
        bent[:, self._varied] = self._scale(rows[:, self._varied])
        return bent


class _Components:
    """Standardised residuals from the mean, and from the leading principal components."""

    def __init__(self, rows: Array, step: Array, count: int) -> None:
        self._mean = rows.mean(axis=0)
        centred = rows - self._mean
        self._spread = self._scatter = np.maximum(centred.std(axis=0), step)
        floor = np.maximum(step, LEAST_SCATTER * self._spread)
        for _ in range(2):  # the second weighs each value by its noise, as the first found it
            self._unit = self._scatter
            self._axes = _leading_axes(centred / self._unit, count)
            self._scatter = np.maximum(self._unexplained(centred).std(axis=0), floor)

    def __call__(self, rows: Array) -> tuple[Array, Array]:
        centred = rows - self._mean
        return centred / self._spread, self._unexplained(centred) / self._scatter

    def _unexplained(self, centred: Array) -> Array:
        return centred - centred @ (self._axes / self._unit).T @ (self._axes * self._unit)


def _sizes(residuals: Array) -> Array:
    """The largest and the rms of each row, along a new first axis."""
    squares = np.einsum("...i,...i->...", residuals, residuals)
    return np.array([residuals.max(axis=-1), np.sqrt(squares / residuals.shape[-1])])


def _grain(rows: Array, constants: Array) -> tuple[Array, Array, Array]:
    """Each value's median, the change that is never a surprise, and whether it usually varies."""
    ordered = np.sort(np.asfortranarray(rows), axis=0)
    centre, gaps = ordered[len(rows) // 2], np.diff(ordered, axis=0)
    constant, departures = np.isfinite(constants), (rows != centre).sum(axis=0)
    step = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    step[constant] = ROUNDING * np.abs(centre[constant])
    rare = ~constant & (departures < len(rows) / 2)
    if rare.any():  # one that has never left zero may be as these, only rarer
        step[rare] = np.abs(rows - centre)[:, rare].max(axis=0)
        zero = (rare | constant) & (centre == 0)
        step[zero] = np.maximum(step[zero], np.median(step[rare]))
    if (whole := (rows == np.round(rows)).all(axis=0) & ~constant).any():
        empty = constant & (centre == 0)  # among counts, it is a bin that may yet get one
        step[empty] = np.maximum(step[empty], step[whole].min())
    step[step == 0] = ROUNDING * (np.abs(rows).mean() or 1)
    return centre, step, ~constant & ~rare


def _leading_axes(rows: Array, count: int) -> Array:
    """By subspace iteration, as a full decomposition of maps would be slow."""
    basis = np.random.default_rng(0).normal(size=(len(rows), min(count + 5, *rows.shape)))
    for _ in range(2):
        basis = np.linalg.qr(rows @ (rows.T @ basis)).Q
    return np.linalg.svd(basis.T @ rows, full_matrices=False).Vh[:count]
