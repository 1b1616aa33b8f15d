"""How far two independent posteriors are apart, by the shift of their parameters.

The differences of their draws have a density. The tension is the probability that it holds above
its value at no difference (Raveri & Doux 2021, arXiv:2105.03324), as Gaussian standard deviations.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.circle import circular_mean, unwrapped
from cosmili.core.gaussians import MOST_POINTS, Gaussians
from cosmili.readers.chain_formats import Draws
from cosmili.sampling.weights import effective_size, systematic_resample

DRAWS, WIDENINGS = 100_000, (1, 1.5, 2.5, 4, 8, 16, 32)
# A parameter follows from others if they leave less than this share of its variance.
UNEXPLAINED, ROWS_TO_REGRESS = 1e-4, 4000


def tension(first: Draws, second: Draws, names: Sequence[str]) -> float:
    rng = np.random.default_rng(0)
    ours, theirs = (rng.permutation(_rows(each, names, MOST_POINTS)) for each in (first, second))
    differences = ours - theirs
    for column, name in enumerate(names):
        for draws in (each for each in (first, second) if name in each.periodic):
            half = np.ptp(np.array(draws.ranges[name], dtype=float)) / 2
            centre = circular_mean(differences[:, column], (-half, half))
            differences[:, column] = unwrapped(differences[:, column], (-half, half), centre)
    size = min(effective_size(each.weights) for each in (first, second))
    density = Gaussians.fit(differences, size)
    # Wider copies of it reach the far tail, which is then weighed back.
    wide = Gaussians(
        np.tile(density.shares, len(WIDENINGS)) / len(WIDENINGS),
        np.tile(density.means, (len(WIDENINGS), 1)),
        np.concatenate([factor * density.choleskys for factor in WIDENINGS]),
    )
    points = wide.draw(DRAWS, rng)
    heights = density.log_density(points)
    log_weights = heights - wide.log_density(points)
    below = heights <= max(density.log_density(np.zeros(len(names))), heights.min())
    log_chance = scipy.special.logsumexp(log_weights[below]) - scipy.special.logsumexp(log_weights)
    return abs(float(scipy.special.ndtri_exp(log_chance - np.log(2))))


def independent(chains: Sequence[Draws], names: Sequence[str]) -> list[str]:
    """Without those that follow from the ones before them, as S8 does from σ8 and Ω_m."""
    kept: list[str] = []
    for name in names:
        if not any(_follows(_rows(each, [*kept, name], ROWS_TO_REGRESS)) for each in chains):
            kept.append(name)
    return kept


def _follows(rows: Array) -> bool:
    """Whether the last column is a smooth function of the others."""
    rows = np.unique(rows, axis=0)
    logs = np.where((rows > 0).all(0), np.log(np.abs(rows) + (rows == 0)), rows)
    for values in (rows, logs):
        *others, last = ((values - values.mean(0)) / values.std(0)).T
        factors = [np.ones(len(rows)), *others]
        terms = np.array([a * b for a, b in combinations_with_replacement(factors, 2)]).T
        if np.var(last - terms @ np.linalg.lstsq(terms, last)[0]) < UNEXPLAINED:
            return True
    return False


def _rows(draws: Draws, names: Sequence[str], count: int) -> Array:
    rows = systematic_resample(draws.weights, count, np.random.default_rng(0))
    return np.column_stack([draws.values[name][rows] for name in names])
