"""Cloud-in-cell particles on a periodic mesh. Positions are (3, particles), in cells."""

from collections.abc import Callable
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.simulators.fields.box import Box
from cosmili.simulators.fields.power import shell_of_modes

# The two cloud-in-cell steps and the gradient weaken the force by k² / 3, for k in radians a cell,
# which would slow the growth of large scales. That is made up for below about this k.
SHARPENED_BELOW = 2.0
CORNERS = np.array(list(product([False, True], repeat=3)))
UNCHECKED: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def contrast(position: jax.Array, mesh: int) -> jax.Array:
    """The density over its mean, less one."""
    mass = mesh**3 / position.shape[1]

    def deposit(total: jax.Array, index: jax.Array, weight: jax.Array) -> jax.Array:
        return total.at[index].add(mass * weight, **UNCHECKED)

    empty = jnp.full(mesh**3, -1, position.dtype)
    return _over_corners(deposit, empty, position, mesh).reshape(3 * (mesh,))


def green_function(mesh: int) -> jax.Array:
    box = Box(mesh, mesh)
    k = box.wavenumbers[1:]
    table = np.append(0, 1 / k**2 + np.exp(-((k / SHARPENED_BELOW) ** 4)) / 3)
    return jnp.asarray(table, jnp.float32)[shell_of_modes(box)]


def attraction(position: jax.Array, green: jax.Array) -> jax.Array:
    """−∇φ at each particle, where ∇²φ is the density contrast."""
    mesh = len(green)
    depth = jnp.fft.irfftn(green * jnp.fft.rfftn(contrast(position, mesh)), 3 * (mesh,))
    ahead, behind = ((np.arange(mesh, dtype=np.int32) + step) % mesh for step in (1, -1))
    slopes = [
        (depth.take(ahead, axis, mode="clip") - depth.take(behind, axis, mode="clip")).ravel() / 2
        for axis in range(3)
    ]

    def read(pulls: list, index: jax.Array, weight: jax.Array) -> list:
        pairs = zip(pulls, slopes, strict=True)
        return [pull + weight * slope.at[index].get(**UNCHECKED) for pull, slope in pairs]

    return jnp.stack(_over_corners(read, list(jnp.zeros_like(position)), position, mesh))


def _over_corners(add: Callable, start: Any, position: jax.Array, mesh: int) -> Any:
    """Accumulates `add` over the eight nodes around each particle.

    It is a loop since, if it were unrolled, XLA would compute each input again for every corner.
    """
    below = jnp.floor(position)
    cell, share = below.astype(jnp.int32) % mesh, position - below

    def visit(total: Any, corner: Any) -> tuple[Any, None]:
        index, weight = jnp.int32(0), jnp.ones((), share.dtype)
        for axis in range(3):
            node = cell[axis] + corner[axis]
            index = index * mesh + jnp.where(node == mesh, 0, node)
            weight *= jnp.where(corner[axis], share[axis], 1 - share[axis])
        return add(total, index, weight), None

    return jax.lax.scan(visit, start, CORNERS)[0]
