"""The share of each bin's galaxies in each redshift cell."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import convolve1d
from scipy.special import ndtr

from cosmili.core.arrays import Array
from cosmili.cosmology.grids import lookup
from cosmili.cosmology.upstream import smail_nz
from cosmili.readers.surveys.redshifts import FARTHEST, PhotometricBin, RedshiftDistribution, Smail

STEP = 0.001
NEGLECTED_TAIL = 1e-6
CELL_COUNTS = (128, 256, 512, 1024)


class Sources:
    def __init__(self, bins: Sequence[RedshiftDistribution], max_shift: float) -> None:
        z = np.arange(0, FARTHEST, STEP)
        below = cumulative_trapezoid([_density(each, z) for each in bins], initial=0)
        below /= below[:, -1:]
        last = np.flatnonzero(np.any(np.abs(1 - below) > NEGLECTED_TAIL, axis=0))[-1]
        self._reach = np.log1p(z[last] + max_shift)
        self._z, self._below = z[: last + 4], below[:, : last + 4]

    def __len__(self) -> int:
        return len(self._below)

    def cell_edges(self) -> Array:
        """Edges in ln(1 + z), even in its square root, and enough for every ∫ n² to converge."""
        grids = [self._reach * np.linspace(0, 1, count + 1) ** 2 for count in CELL_COUNTS]
        sharpness = [self.shares(np.expm1(edges)) ** 2 @ (1 / np.diff(edges)) for edges in grids]
        converged = [np.allclose(each, sharpness[-1], rtol=2e-3) for each in sharpness]
        return grids[converged.index(True)]

    def shares(self, edges: Array) -> Array:
        return _shares(np.array([np.interp(edges, self._z, row) for row in self._below]))

    def shifted_shares(self, edges: Array, shifts: jax.Array) -> jax.Array:
        """The shares in each cell for n(z − δz), renormalised over z > 0.

        Differences of the cumulative distribution keep the result smooth in δz, however jagged
        n(z) is.
        """
        below = jax.vmap(lookup)(jnp.asarray(self._below), (edges - shifts[:, None]) / STEP)
        return _shares(below)


def _shares(below: Any) -> Any:
    """The shares in each cell, from the cumulative distribution at the edges.

    They are sharpened from means over cells to values at the centres, which sums integrate better.
    """
    difference = np.diff(np.eye(below.shape[1]), axis=1)
    shares = below @ convolve1d(difference, np.array([-1, 26, -1]) / 24, axis=1)
    return shares / shares.sum(axis=1, keepdims=True)


def _density(distribution: RedshiftDistribution, z: Array) -> Array:
    if isinstance(distribution, Smail):
        return np.asarray(smail_nz(distribution.a, distribution.b, distribution.z0).pz_fn(z))
    if isinstance(distribution, PhotometricBin):
        return _selected(distribution, z)
    return distribution.at(z)


def _selected(selection: PhotometricBin, z: Array) -> Array:
    density = _density(selection.parent, z)
    below = cumulative_trapezoid(density, initial=0)
    first, last = selection.quantiles
    low, high = np.interp([first, last], below / below[-1], z)
    # Without scatter, an edge is as sharp as the grid can place it.
    width = np.maximum(selection.scatter * (1 + z), STEP / 2)
    under_high = ndtr((high - z) / width) if last < 1 else 1.0
    return density * (under_high - ndtr(((low if first else 0.0) - z) / width))
