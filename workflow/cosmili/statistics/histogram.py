"""The one-point distribution of smoothed maps."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.statistics.base import Measure
from cosmili.statistics.grid import Grid


def histogram(grid: Grid, smoothing: Sequence[float], edges: Array, absolute: bool) -> Measure:
    """The measure of shares, flattened from (smoothings, channels, bins).

    `edges` has a row for each smoothing.
    """
    totals = grid.weights.sum(grid.axes)[:, None]
    weights = 1.0 if grid.mask is None else grid.mask

    def shares(heights: jax.Array, _: jax.Array, bins: jax.Array) -> jax.Array:
        return counted(heights, bins, weights) / totals

    return by_height(shares, grid, smoothing, edges, absolute)


def by_height(
    statistic: Callable[[jax.Array, jax.Array, jax.Array], jax.Array],
    grid: Grid,
    smoothing: Sequence[float],
    edges: Array,
    absolute: bool,
) -> Measure:
    """For each smoothing, `statistic(maps in the unit of the edges, maps in σ, edges)`."""

    def of_maps(maps: jax.Array) -> jax.Array:
        mean, fluctuations = grid.centred(maps)

        def of_smoothed(smooth: jax.Array, index: jax.Array) -> jax.Array:
            heights = standard = grid.standardised(smooth)[1]
            if absolute:
                # Putting the mean back would round a count off the edge that it lies on.
                heights = jnp.where(jnp.asarray(smoothing)[index] > 0, mean + smooth, maps)
            return statistic(heights, standard, jnp.asarray(edges)[index])

        return grid.over_smoothings(of_smoothed, fluctuations, smoothing)

    return grid.measure(of_maps)


def counted(values: jax.Array, edges: jax.Array, weights: jax.Array | Array | float) -> jax.Array:
    """For each channel, the weight of the pixels from each edge up to, but without, the next."""
    # Comparisons fuse into one pass, which is quicker than a search.
    slots = len(edges) + 1
    first = slots * jax.lax.broadcasted_iota(np.int32, values.shape, 0)
    places = sum(((values >= edge).astype(np.int32) for edge in edges), start=first)
    counts = jnp.zeros(len(values) * slots).at[places].add(weights, mode="promise_in_bounds")
    return counts.reshape(len(values), slots)[:, 1:-1]
