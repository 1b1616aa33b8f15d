"""The one-point distribution of smoothed maps."""

from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.statistics.base import Measure
from cosmili.statistics.grid import Grid


def histogram(grid: Grid, smoothing: Sequence[float], edges: Array, absolute: bool) -> Measure:
    """Each row is (smoothings, channels, bins), flattened. Each smoothing has a row of `edges`."""
    totals = grid.weights.sum(grid.axes)[:, None]
    weights = 1.0 if grid.mask is None else grid.mask

    def shares(maps: jax.Array) -> jax.Array:
        levels = heights(grid, maps, smoothing, absolute)
        counts = [counted(h, e, weights) for (h, _), e in zip(levels, edges, strict=True)]
        return jnp.stack(counts) / totals

    return grid.measure(shares)


def heights(
    grid: Grid, maps: jax.Array, smoothing: Sequence[float], absolute: bool
) -> Iterator[tuple[jax.Array, jax.Array]]:
    """For each smoothing, the maps in the unit of the edges, and in standard deviations."""
    mean, fluctuations = grid.centred(maps)
    for width, smooth in zip(smoothing, grid.smoothed(fluctuations, smoothing), strict=True):
        standard = grid.standardised(smooth)[1]
        # Putting the mean back would round a count off the edge that it lies on.
        yield (mean + smooth if width else maps) if absolute else standard, standard


def counted(values: jax.Array, edges: Array, weights: jax.Array | Array | float) -> jax.Array:
    """For each channel, the weight of the pixels from each edge up to, but without, the next."""
    # Comparisons fuse into one pass, which is quicker than a search.
    places = sum((values >= edge).astype(np.int32) for edge in edges)
    slots = len(edges) + 1
    places += slots * jax.lax.broadcasted_iota(np.int32, values.shape, 0)
    counts = jnp.zeros(len(values) * slots).at[places].add(weights, mode="promise_in_bounds")
    return counts.reshape(len(values), slots)[:, 1:-1]
