"""Whether points follow a distribution: each coordinate alone, and each pair together."""

from itertools import combinations

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.estimators.design.grids import is_grid_over_prior

REFERENCE_DRAWS = 100_000
# A departure from the prior counts if chance gives it this rarely, and it is at least this large.
# A false alarm costs little, as the design that is then learned is close to the prior.
FALSE_ALARM = 0.01
MIN_DISTRIBUTION_GAP, MIN_EMPTY_SHARE, MIN_DEPENDENCE = 0.02, 0.005, 0.05
# Polynomials up to these degrees are tested in turn. The low ones have the power for a trend or a
# ring, and the high ones see a hole.
DEGREES = (1, 2, 4, 8)
CELLS = 40  # along each side of the grid on which holes are sought
MIN_POINTS_PER_MOMENT = 5  # with fewer, their sum of squares has a longer tail than chi-square


def departure(latent: Array, prior: Prior) -> str | None:
    """How independent points fail to follow the prior, if they do."""
    if not prior.tied and is_grid_over_prior(latent):
        return None
    names, unit, expected = prior.free_names, scipy.special.ndtr(latent), None
    if prior.tied:  # whose bounds leave not even their latent marginals normal
        drawn = prior.to_latent(prior.draw(REFERENCE_DRAWS, np.random.default_rng(0)))
        for i in set().union(*prior.tied):
            unit[:, i] = np.searchsorted(np.sort(drawn[:, i]), latent[:, i]) / len(drawn)
        expected = _moments(drawn)
    for name, values in zip(names, unit.T, strict=True):
        if not is_uniform(values, FALSE_ALARM / len(names)):
            return f"{name} is distributed differently"
    holed = with_holes(unit, FALSE_ALARM / 2)
    for indices in prior.tied:
        holed[np.ix_(indices, indices)] = False
    for first, second in np.argwhere(holed | dependent(latent, FALSE_ALARM / 2, expected)):
        return f"{names[first]} and {names[second]} depend on each other differently"
    return None


def is_uniform(unit: Array, false_alarm: float) -> bool:
    """By Neyman's smooth test, and by the widest empty stretch, which may be at either end."""
    count, ordered = len(unit), np.sort(unit)
    empty = np.diff(ordered, prepend=0, append=1).max()
    if empty > MIN_EMPTY_SHARE and (count + 1) * (1 - empty) ** count < false_alarm / 2:
        return False
    if np.abs(ordered - (np.arange(count) + 0.5) / count).max() < MIN_DISTRIBUTION_GAP:
        return True
    squares = np.cumsum(_polynomials(unit).mean(axis=0) ** 2)[np.subtract(DEGREES, 1)]
    chances = scipy.special.chdtrc(DEGREES, count * squares)
    return bool(chances.min() > false_alarm / 2 / len(DEGREES))


def dependent(points: Array, false_alarm: float, expected: Array | None = None) -> Array:
    """For each pair of columns, whether its ranks' moments differ from `expected`, or from 0."""
    count, dimensions = points.shape
    expected = np.zeros((dimensions, DEGREES[-1]) * 2) if expected is None else expected
    excess, tied = _moments(points) - expected, np.abs(expected).max(axis=(1, 3)) > MIN_DEPENDENCE
    level = false_alarm / len(DEGREES) / max(dimensions * (dimensions - 1) / 2, 1)
    found = np.zeros((dimensions, dimensions), bool)
    for degree in (each for each in DEGREES if MIN_POINTS_PER_MOMENT * each**2 <= count):
        squares = excess[:, :degree, :, :degree] ** 2
        total, largest = squares.sum(axis=(1, 3)), squares.max(axis=(1, 3))
        # Coordinates that should be tied have correlated moments, whose sum of squares is no
        # chi-square. Their largest one serves, with room for a variance of up to the degree.
        chance = np.where(
            tied,
            degree**2 * scipy.special.chdtrc(1, count * largest / degree),
            scipy.special.chdtrc(degree**2, count * total),
        )
        found |= (chance < level) & (total > MIN_DEPENDENCE**2)
    return found & ~np.eye(dimensions, dtype=bool)


def with_holes(unit: Array, false_alarm: float) -> Array:
    """For each pair of uniform columns, whether they leave too large a square empty."""
    count, dimensions = unit.shape
    pairs, found = list(combinations(range(dimensions), 2)), np.zeros((dimensions,) * 2, bool)
    sides = np.arange(2, CELLS)
    chances = len(pairs) * (CELLS - sides + 1) ** 2 * (1 - (sides / CELLS) ** 2) ** count
    cells = np.minimum(unit * CELLS, CELLS - 1).astype(int)
    for side in sides[chances < false_alarm][:1]:
        for i, j in pairs:
            filled = np.zeros((CELLS, CELLS), bool)
            filled[cells[:, i], cells[:, j]] = True
            squares = np.lib.stride_tricks.sliding_window_view(filled, (side, side))
            found[i, j] = found[j, i] = not squares.any(axis=(2, 3)).all()
    return found


def _moments(points: Array) -> Array:
    """Of products of polynomials of the ranks, with the shape (column, degree, column, degree)."""
    count, dimensions = points.shape
    unit = (points.argsort(axis=0).argsort(axis=0) + 0.5) / count
    pieces = (_polynomials(rows).reshape(len(rows), -1) for rows in np.array_split(unit, 10))
    total = np.sum([terms.T @ terms for terms in pieces], axis=0)
    return total.reshape(dimensions, DEGREES[-1], dimensions, DEGREES[-1]) / count


def _polynomials(unit: Array) -> Array:
    """Legendre's, of mean 0 and variance 1 on the unit interval, along a new last axis."""
    terms = np.polynomial.legendre.legvander(2 * unit - 1, DEGREES[-1])[..., 1:]
    return terms * np.sqrt(2 * np.arange(1, DEGREES[-1] + 1) + 1)
