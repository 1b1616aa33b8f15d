"""The shifted logarithm that makes a map most Gaussian (Box & Cox 1964).

With y the map scaled to run from 0 to 1, it is v = ln(1 + y (eᵃ − 1)), which is the map itself
as a tends to 0. The depth `a` maximises the likelihood of v's Laplacian being Gaussian noise. That
goes by the small scales, where a map has the most modes, and not by its histogram, which a few
large modes distort.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.statistics.grid import Grid

# The depth is found by bisection on a slab of the map. That goes by its arcsinh, between these
# limits, so that it starts shallow: the lowest pixel alone can make a false maximum far down.
SHALLOWEST, DEEPEST, STEPS = -2.7, 3.8, 16
MOST_PIXELS = 2**14
TINY = 1e-30


class Gaussianised(NamedTuple):
    """The result for each channel. The last three fields are in units of its standard deviation."""

    maps: jax.Array  # with zero mean and unit variance
    skew: jax.Array  # the standard deviation of the logarithm, negative for a tail of low values
    centre: jax.Array  # the value at the mean of the logarithm
    amplitude: jax.Array  # its change there, for one standard deviation of the logarithm
    floor: jax.Array  # where the logarithm ends


def gaussianiser(grid: Grid) -> Callable[[jax.Array], Gaussianised]:
    """The function that Gaussianises standardised maps in single precision."""
    shape = (grid.field.channels, *grid.field.sides)
    observed, axes = np.broadcast_to(grid.weights > 0, shape), grid.axes
    inner = (slice(None), *grid.dimensions * [slice(1, -1)])
    slab = _slab(grid)
    counted = np.broadcast_to(grid.interior, shape)[:, slab][inner].astype(np.float32)
    counted /= np.maximum(counted.sum(axes, keepdims=True), 1)

    def laplacian(v: jax.Array) -> jax.Array:
        def along(axis: int, part: slice) -> jax.Array:
            return v[*inner[:axis], part, *inner[axis + 1 :]]

        sides = (along(a, s) for a in range(1, v.ndim) for s in (slice(2, None), slice(None, -2)))
        return sum(sides) - 2 * grid.dimensions * v[inner]

    def mean(values: jax.Array) -> jax.Array:
        return (counted * values).sum(axes, keepdims=True)

    def depth_of(y: jax.Array) -> jax.Array:
        def logarithm(place: jax.Array) -> tuple[jax.Array, ...]:
            """The place, v and exp(−v). The last gives v's derivative without cancellation."""
            growth = jnp.expm1(jnp.sinh(place))
            return place, jnp.log1p(growth * y), 1 / (1 + growth * y)

        # The logarithm is carried from step to step, or XLA would take it anew for each neighbour.
        def halve(state: tuple[jax.Array, ...], step: Any) -> tuple[tuple[jax.Array, ...], None]:
            place, v, inverse = state
            rough = laplacian(v)
            smoothing = mean(rough * laplacian(inverse)) / (mean(rough**2) + TINY)
            score = place * (mean(inverse[inner]) + smoothing)  # only its sign counts
            return logarithm(place + jnp.where(score > 0, step, -step)), None

        steps = (DEEPEST - SHALLOWEST) * 0.5 ** np.arange(2, STEPS + 2, dtype=np.float32)
        middle = (DEEPEST + SHALLOWEST) / 2  # no step from here lands on 0
        start = logarithm(jnp.full(mean(y[inner]).shape, middle, y.dtype))
        return jnp.sinh(jax.lax.scan(halve, start, steps)[0][0])

    def gaussianise(maps: jax.Array) -> Gaussianised:
        # The long tail is turned upwards, as single precision is finest near y = 0.
        side = jnp.where(grid.mean(maps**3) < 0, -1, 1).astype(maps.dtype)
        turned = jnp.where(observed, side * maps, 0)
        low = turned.min(axes, keepdims=True)
        span = jnp.maximum(turned.max(axes, keepdims=True) - low, TINY)
        y = (turned - low) / span
        growth = jnp.expm1(depth_of(y[:, slab]))
        v = jnp.log1p(growth * y)
        (spread, white), sign = grid.standardised(v), side * jnp.sign(growth)
        floor, above = low - span / growth, span * jnp.exp(grid.mean(v)) / growth
        centre = low + span * jnp.expm1(grid.mean(v)) / growth
        figures = sign * spread, side * centre, abs(above) * spread, side * floor
        return Gaussianised(jnp.where(observed, sign * white, 0), *(f.ravel() for f in figures))

    return gaussianise


def _slab(grid: Grid) -> slice:
    """The slab along the first axis in which the most pixels were observed."""
    length = grid.field.sides[0]
    rows = int(np.clip(MOST_PIXELS * length // (grid.field.channels * grid.pixels), 3, length))
    observed: Array = np.moveaxis(grid.interior, 1, 0).reshape(length, -1).sum(axis=1)
    totals = np.convolve(observed, np.ones(rows, int), "valid")
    return slice(start := int(totals.argmax()), start + rows)
