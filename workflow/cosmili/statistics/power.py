"""Auto and cross spectra in bins of wavenumber."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import Legendre

from cosmili.core.arrays import Array
from cosmili.statistics.base import Measure
from cosmili.statistics.grid import Grid

MAX_RUN = 256


def power(grid: Grid, edges: Array, cross: bool, multipoles: Sequence[int]) -> Measure:
    """The measure of the spectra, flattened from (pairs, multipoles, bins)."""
    modes, filled, shell = _runs(grid.shells(edges).ravel())
    mu = np.broadcast_to(grid.wavevectors[-1], grid.wavenumbers.shape).ravel()[modes]
    mu = mu / grid.wavenumbers.ravel()[modes]
    share = filled * grid.multiplicity.ravel()[modes] / grid.mode_counts(edges)[shell, None]
    weights = np.stack([(2 * ell + 1) * Legendre.basis(ell)(mu) * share for ell in multipoles])
    pairs = grid.groups(2, cross)
    normalisation = grid.spacing**grid.dimensions / grid.pixels / grid.overlap(pairs)

    def spectra(maps: jax.Array) -> jax.Array:
        transform = jnp.fft.rfftn(grid.weighted(grid.centred(maps)[1]), axes=grid.axes)
        runs = transform.reshape(len(maps), -1).at[:, modes].get(mode="promise_in_bounds")
        first, second = runs[pairs[:, 0]], runs[pairs[:, 1]]
        products = first.real * second.real + first.imag * second.imag
        sums = jnp.einsum("prm,lrm->rpl", products, weights)
        binned = jax.ops.segment_sum(sums, shell, len(edges) - 1, indices_are_sorted=True)
        return jnp.moveaxis(binned, 0, -1) * normalisation[:, None, None]

    return grid.measure(spectra)


def _runs(shells: Array) -> tuple[Array, Array, Array]:
    """The modes in runs of one length and one bin each, since XLA sums faster than it scatters.

    Returns the modes of each run, which of them are no padding, and the bin of each run.
    """
    outside, *counts = np.bincount(shells + 1)
    length = int(np.clip(sum(counts) // (4 * len(counts)), 1, MAX_RUN))
    by_shell = np.split(np.argsort(shells, kind="stable")[outside:], np.cumsum(counts)[:-1])
    padded = [np.pad(m, (0, -len(m) % length), constant_values=-1) for m in by_shell]
    modes = np.concatenate(padded).reshape(-1, length)
    return (
        np.where(modes < 0, modes[:, :1], modes).astype(np.int32),
        modes >= 0,
        shells[modes[:, 0]],
    )
