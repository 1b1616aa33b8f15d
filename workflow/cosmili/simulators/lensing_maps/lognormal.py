"""Correlated lognormal fields on a periodic square grid:

    κ_i = λ_i (exp(g_i − σ_i² / 2) − 1), where g is Gaussian with ξ_g = ln(1 + ξ_ij / λ_i λ_j)

Spectra and correlations are even along both axes, so one quadrant holds them, and their transforms
are products with constant matrices. The spectra of g are smooth, so their matrix is factorised only
at a few hundred modes, and a spline gives the rest.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology.grids import spline_basis

NODE_STEP = 0.17  # in the logarithm of the wavenumber
# Fields that are bounded below can be only so anticorrelated: 1 + ξ / λλ has to stay positive.
LEAST_MOMENT = 0.05

# A GPU's default would keep only three digits.
einsum = partial(jnp.einsum, precision="highest")


def multipole_range(side: float, pixels: int) -> tuple[float, float]:
    """The lowest and highest multipole: the fundamental mode and the corners of the grid."""
    return 2 * np.pi / side, np.sqrt(2) * np.pi * pixels / side


class LognormalFields:
    """Fields on a grid whose side is in radians. `basis(ℓ) @ values` is a spectrum at any ℓ."""

    def __init__(
        self, bins: int, side: float, pixels: int, basis: Callable[[Array], Array]
    ) -> None:
        self.bins, self.pixels = bins, pixels
        self.pairs = np.transpose(np.triu_indices(bins))
        folded = np.minimum(np.arange(pixels), pixels - np.arange(pixels))
        half = np.arange(pixels // 2 + 1)
        cosines = np.cos(2 * np.pi / pixels * np.outer(half, half)) * np.bincount(folded)

        radii, radius = np.unique(np.hypot(half[:, None], half), return_inverse=True)
        # The map's mean has no power.
        modes = (basis(2 * np.pi / side * radii).T * (radii > 0))[:, radius]
        self._to_correlation = (cosines @ modes @ cosines.T / side**2).astype(np.float32)

        nodes = _nodes(half[-1])
        self._to_nodes = cosines[nodes].astype(np.float32)
        self._spline = spline_basis(np.arcsinh(nodes))(np.arcsinh(folded)).astype(np.float32)

    def roots(self, spectra: jax.Array, shifts: jax.Array) -> jax.Array:
        """The square root of g's matrix of spectra, of shape (pairs, nodes, nodes).

        Not all spectra can be those of lognormal fields. Negative eigenvalues are set to zero.
        """
        scaled = (spectra / jnp.prod(shifts[self.pairs], axis=1, keepdims=True)).astype(jnp.float32)
        correlation = einsum("pl,lxy->pxy", scaled, self._to_correlation)
        gaussian = jnp.log1p(jnp.maximum(correlation, LEAST_MOMENT - 1))
        power = einsum(
            "pxb,ax->pab", einsum("pxy,by->pxb", gaussian, self._to_nodes), self._to_nodes
        )

        count = len(self._to_nodes)
        # Exchanging the axes changes nothing, so an octant is enough.
        octant = power[:, *np.triu_indices(count)].at[:, 0].set(0)
        matrices = jnp.nan_to_num(octant.T[:, _symmetric(self.bins)].astype(float))
        values, vectors = jnp.linalg.eigh(matrices, symmetrize_input=False)
        scaled = vectors * jnp.sqrt(jnp.maximum(values, 0))[:, None]
        roots = einsum("mik,mjk->ijm", scaled, vectors).astype(jnp.float32)
        return roots[*self.pairs.T][:, _symmetric(count)]

    def on_grid(self, roots: jax.Array) -> jax.Array:
        """The whole matrix of roots, interpolated to every mode of a real Fourier transform."""
        columns = einsum("pab,xa->pxb", roots, self._spline)
        grid = einsum("pxb,yb->pxy", columns, self._spline[: self.pixels // 2 + 1])
        return grid[_symmetric(self.bins)]

    def variance(self, roots: jax.Array) -> jax.Array:
        """σ² of each bin: the mean of the squared roots over the grid."""
        overlap = self._spline.T @ self._spline / self.pixels
        squares = einsum("pab,ac,bd,pcd->p", roots, overlap, overlap, roots)
        return squares[_symmetric(self.bins)].sum(axis=1)

    def transform(self, white: jax.Array, spectra: jax.Array, shifts: jax.Array) -> jax.Array:
        """The fields that this white noise becomes. `spectra` has a row for each of `pairs`."""
        roots = self.roots(spectra, shifts)
        modes = jnp.sum(self.on_grid(roots) * jnp.fft.rfft2(white), axis=1)
        gaussian = jnp.fft.irfft2(modes, (self.pixels, self.pixels))
        exponent = gaussian - self.variance(roots)[:, None, None] / 2
        return shifts.astype(jnp.float32)[:, None, None] * (jnp.exp(exponent) - 1)


def _nodes(highest: int) -> Array:
    """Every low wavenumber, and then even steps in the logarithm."""
    count = int(np.ceil(np.log(highest) / NODE_STEP)) + 1
    return np.unique(np.r_[0, np.geomspace(1, highest, count).round().astype(int)])


def _symmetric(size: int) -> Array:
    """Each entry's place in the upper triangle of a symmetric matrix, row by row."""
    places = np.zeros((size, size), dtype=int)
    places[np.triu_indices(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(places, places.T)
