"""Counts of the local maxima and minima of smoothed maps, by height."""

from collections.abc import Sequence
from functools import reduce

import jax
import jax.numpy as jnp

from cosmili.core.arrays import Array
from cosmili.statistics.base import Measure
from cosmili.statistics.grid import Grid
from cosmili.statistics.histogram import by_height, counted

# In standard deviations. Without it, the rounding of an FFT would fill flat regions with peaks.
MIN_PROMINENCE = 1e-11


def peaks(
    grid: Grid, smoothing: Sequence[float], edges: Array, absolute: bool, minima: bool
) -> Measure:
    """The measure of the counts, flattened from (smoothings, maxima and minima, channels, bins)."""

    def is_peak(maps: jax.Array) -> jax.Array:
        lowered = maps - MIN_PROMINENCE
        above = reduce(jnp.logical_and, (lowered > other for other in grid.neighbours(maps)))
        return above if grid.interior.all() else above & grid.interior

    def counts(heights: jax.Array, standard: jax.Array, bins: jax.Array) -> jax.Array:
        kinds = [(heights, standard)]
        if minima:
            kinds.append((heights if absolute else -heights, -standard))
        return jnp.stack([counted(height, bins, 1.0 * is_peak(maps)) for height, maps in kinds])

    return by_height(counts, grid, smoothing, edges, absolute)
