"""From a spectrum at its support to the shells of a mesh, and from a field to its binned power."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from cosmili.core.arrays import Array
from cosmili.simulators.fields.box import Box

DEGREE = 5


def on_shells(power: jax.Array, support: Array, k: Array) -> jax.Array:
    """The spline through `power` at `support`. It is never negative, and zero at k = 0."""
    spline = make_interp_spline(support, np.eye(len(support)), k=DEGREE)
    basis = BSpline.design_matrix(np.clip(k, support[0], support[-1]), spline.t, DEGREE)
    terms = basis.data * (spline.c @ power)[basis.indices]
    return jnp.maximum(terms.reshape(len(k), DEGREE + 1).sum(axis=1), 0) * (k > 0)


def axes(box: Box) -> list[Any]:
    """The integer frequencies of a real FFT along each axis, shaped to broadcast."""
    full = box.frequencies
    return list(map(jnp.asarray, np.ix_(full, full, np.abs(full[: box.mesh // 2 + 1]))))


def shell_of_modes(box: Box) -> jax.Array:
    # Without the barrier XLA would work out the whole mesh while compiling, and store it.
    x, y, z = jax.lax.optimization_barrier(axes(box))
    return x**2 + y**2 + z**2


def shell_power(field: jax.Array, box: Box) -> jax.Array:
    """The sum over each shell of |δ(k)|² side³ / mesh⁶."""
    spectrum, last = jnp.fft.rfftn(field), axes(box)[2]
    copies = jnp.where((last == 0) | (2 * last == box.mesh), 1.0, 2.0)
    power = copies * (spectrum.real**2 + spectrum.imag**2).astype(float)
    summed = jax.ops.segment_sum(power.ravel(), shell_of_modes(box).ravel(), len(box.modes))
    return summed * (box.side**3 / box.mesh**6)


class Binning:
    """The summaries: each bin's power over what the smooth spectrum has there."""

    def __init__(self, box: Box, bins: Array, smooth: Array) -> None:
        """`smooth` is P₀ on each shell but the first."""
        self.shells = np.flatnonzero((bins >= 0) & (box.modes > 0))
        self._bins = bins[self.shells]
        self._expected = np.bincount(self._bins, box.modes[self.shells] * smooth[self.shells - 1])

    def __call__(self, summed: jax.Array) -> jax.Array:
        """The summaries, from the total power `summed` in each of `shells`."""
        return jax.ops.segment_sum(summed, self._bins, len(self._expected)) / self._expected
