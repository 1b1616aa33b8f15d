"""Moments of smoothed maps, within channels and between them."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.statistics.base import Measure
from cosmili.statistics.grid import Grid


def moments(
    grid: Grid, smoothing: Sequence[float], cross: bool, mean: bool, standardised: bool
) -> Measure:
    """The measure of the means, then of the second, third and fourth moments by smoothing."""

    def moment(heights: jax.Array, deviation: jax.Array, order: int) -> jax.Array:
        crossed = cross and order < 4 and len(heights) > 1
        groups = grid.groups(order, crossed)
        if crossed:
            # A pixel's weight is the geometric mean of its weights in the channels.
            rooted = heights if grid.mask is None else heights * grid.mask ** (1 / order)
            sums = _product_sums(rooted.reshape(len(heights), -1), groups)
            values = sums / (grid.pixels * grid.overlap(groups, 1 / order))
        else:
            values = grid.mean(heights**order).ravel()
        if order == 4:
            values = values - 3 * (deviation > 0)
        return values if standardised and order > 2 else values * deviation[groups].prod(axis=1)

    def of_smoothed(smooth: jax.Array, _: jax.Array) -> jax.Array:
        deviation, heights = grid.standardised(smooth)
        return jnp.concatenate([moment(heights, deviation.ravel(), order) for order in (2, 3, 4)])

    def of_maps(maps: jax.Array) -> jax.Array:
        means, fluctuations = grid.centred(maps)
        values = grid.over_smoothings(of_smoothed, fluctuations, smoothing)
        return jnp.append(means, values) if mean else values

    return grid.measure(of_maps)


def _product_sums(channels: jax.Array, groups: Array) -> jax.Array:
    """The sums over pixels for pairs or triples, without holding all their products."""
    if groups.shape[1] == 2:
        return (channels @ channels.T)[*groups.T]
    pairs, pair_of = np.unique(groups[:, :2], axis=0, return_inverse=True)
    sums = jax.lax.map(lambda pair: channels @ (channels[pair[0]] * channels[pair[1]]), pairs)
    return sums[pair_of, groups[:, 2]]
