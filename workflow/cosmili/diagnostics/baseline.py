"""What the simulations say without any neural network, as an independent check on one."""

import numpy as np
from scipy.special import ndtri

from cosmili.core.arrays import Array
from cosmili.diagnostics.constants import constants_of, unrounded
from cosmili.diagnostics.findings import Outcome, tail_probability
from cosmili.diagnostics.residuals import MIN_ROWS, Residuals
from cosmili.diagnostics.support import MIN_ROWS_FOR_CHANCE, judge_support
from cosmili.estimators.linear import whitening

MAX_ROWS, MAX_VALUES = 4000, 10**7
QUANTILES = 101
NEIGHBOUR = 3


def rows_to_use(values_per_row: int) -> int:
    return min(max(MAX_VALUES // values_per_row, 200), MAX_ROWS)


def moment_features(latent: Array) -> Array:
    """Each coordinate and its standardised square, in which a symmetric posterior shows."""
    return np.concatenate([latent, (latent**2 - 1) / np.sqrt(2)], axis=-1)


class Baseline:
    """Half of the simulations are fitted; the other half show how far a new one usually lies."""

    def __init__(self, latent: Array, x: Array, strays: Array | None = None) -> None:
        """Rows that are marked as `strays` do not count for how far a simulation may lie."""
        flat, half = x.reshape(len(x), -1), (len(x) + 1) // 2
        self._constants = constants_of(flat)
        flat = unrounded(flat, self._constants)
        self._centre, self._spread = latent.mean(axis=0), latent.std(axis=0)
        latent = self.standardise(latent)
        levels = np.linspace(1 / (half + 1), half / (half + 1), QUANTILES)
        self._knots, self._scores = np.quantile(flat[:half], levels, axis=0).T.copy(), ndtri(levels)
        scores = self._gaussianise(flat[:half])
        self._mean = scores.mean(axis=0)
        scores -= self._mean
        axes = whitening(scores, half)
        lengths = np.linalg.norm(axes, axis=0)
        self._axes, self._ridge = axes / lengths, max((flat.shape[1] / half) ** 2, 1e-4)
        self._variances = lengths**-2 + self._ridge
        self._reference = self._along_axes(scores)
        sound = np.ones(len(x), bool) if strays is None else ~strays
        self._count, others = len(x), flat[half:][sound[half:]]
        self._null = self._distances(others) if len(x) >= MIN_ROWS_FOR_CHANCE else None
        self._residuals = Residuals(flat[sound], latent.shape[1]) if len(x) >= MIN_ROWS else None
        features, targets = moment_features(self._reference[:, :-1]), moment_features(latent[:half])
        gram = features.T @ features + features.shape[1] * np.eye(features.shape[1])
        solved = np.linalg.solve(gram, features.T)
        self._coefficients = solved @ targets
        leverage = (features * solved.T).sum(axis=1, keepdims=True)
        self._left_out = (features @ self._coefficients - leverage * targets) / (1 - leverage)

    def standardise(self, latent: Array) -> Array:
        """The simulations may fill only a corner of the prior."""
        return (latent - self._centre) / self._spread

    def guess(self, x: Array) -> Array:
        """The `moment_features` of the standardised parameters, by ridge regression on the data."""
        return self._features(x.reshape(len(x), -1)) @ self._coefficients

    def guess_own(self, x: Array) -> Array:
        """For data that begin as its own did. No row's guess has seen that row's parameters."""
        guess = self.guess(x)
        guess[: len(self._left_out)] = self._left_out[: len(x)]
        return guess

    def check_support(self, x: Array) -> Outcome:
        """Whether one observation lies among the simulations at all."""
        p_value = None
        if self._null is not None:
            p_value = tail_probability(self._distances(x.reshape(1, -1))[0], self._null)
        excess = self._residuals.excess(x) if self._residuals else None
        return judge_support(p_value, excess, self._count)

    def _gaussianise(self, flat: Array) -> Array:
        """Normal scores of each value, which go on growing beyond the range that was seen."""
        columns, knots = np.array(unrounded(flat, self._constants).T, order="C"), self._knots
        low, high, tenth = knots[:, 0], knots[:, -1], QUANTILES // 10
        size = np.abs(knots).max(axis=1)
        floor = np.where(low == high, 1e-6 * np.where(size > 0, size, 1.0), high - low)
        pairs = zip(columns, knots, strict=True)
        scores = np.array([np.interp(values, own, self._scores) for values, own in pairs])
        for end, inner, beyond in (
            (low, knots[:, tenth], np.less),
            (high, knots[:, -1 - tenth], np.greater),
        ):
            unit = np.where(inner != end, np.abs(inner - end), floor)
            value, row = np.nonzero(beyond(columns, end[:, None]))
            scores[value, row] += np.arcsinh((columns[value, row] - end[value]) / unit[value])
        return scores.T

    def _whiten(self, flat: Array) -> Array:
        return self._along_axes(self._gaussianise(flat) - self._mean)

    def _along_axes(self, centred: Array) -> Array:
        """The last column is the length of what lies outside the span of the fitted rows."""
        along = centred @ self._axes
        across = np.maximum(np.einsum("ij,ij->i", centred, centred) - (along**2).sum(axis=1), 0)
        return np.column_stack([along / np.sqrt(self._variances), np.sqrt(across / self._ridge)])

    def _features(self, flat: Array) -> Array:
        return moment_features(self._whiten(flat)[:, :-1])

    def _distances(self, flat: Array) -> Array:
        points, reference = self._whiten(flat), self._reference
        squares = (
            (points**2).sum(axis=1)[:, None] + (reference**2).sum(axis=1) - 2 * points @ reference.T
        )
        return np.maximum(np.partition(squares, NEIGHBOUR - 1, axis=1)[:, NEIGHBOUR - 1], 0)
