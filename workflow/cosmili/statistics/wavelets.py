"""Wavelet scattering coefficients of first and second order, averaged over orientations."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.parts import Shape
from cosmili.statistics.base import Measure
from cosmili.statistics.grid import Grid, kernel_offsets

# The finest wavelet, in pixels. Each octave doubles the width and halves the wavenumber.
MORLET_WIDTH = 0.8
MORLET_WAVENUMBER = 3 * math.pi / 4
ISOTROPIC_WIDTH = 0.5


def wavelets(grid: Grid, octaves: int, orientations: int, reduced: bool) -> Measure:
    """The measure that gives, for each channel, S1(j1) and then S2(j1, j2) for j2 > j1."""
    isotropic = grid.dimensions == 3
    sides, bank = _isotropic(grid, octaves) if isotropic else _morlets(grid, octaves, orientations)
    # Isotropic wavelets are real, which halves the work.
    forward, inverse = (
        (jnp.fft.rfftn, jnp.fft.irfftn) if isotropic else (jnp.fft.fftn, jnp.fft.ifftn)
    )

    def transformed(fluctuations: jax.Array) -> jax.Array:
        # Every mode keeps seven digits of its own, however steep the spectrum.
        return forward(grid.weighted(fluctuations), sides, grid.axes).astype(np.complex64)

    def coefficients(maps: jax.Array) -> jax.Array:
        # XLA would otherwise compile a copy of them into every loop.
        filters = jax.lax.optimization_barrier(bank.reshape(-1, *bank.shape[2:]))
        each = bank.shape[1]

        def modulus(modes: jax.Array, wavelet: jax.Array) -> jax.Array:
            values = grid.cropped(inverse(modes * filters[wavelet], sides, grid.axes))
            # XLA's own modulus guards against overflow, at several times the cost.
            return abs(values) if isotropic else jnp.sqrt(values.real**2 + values.imag**2)

        def scattered(wavelet: jax.Array, coarser: Array) -> tuple[jax.Array, jax.Array]:
            envelope = modulus(modes, wavelet)
            mean = grid.mean(envelope)
            inner = transformed(envelope - mean)
            second = jax.lax.map(lambda other: grid.mean(modulus(inner, other)).ravel(), coarser)
            return mean.ravel(), second.reshape(-1, each, len(maps)).mean(axis=1)

        # In standard deviations, so that any unit fits single precision.
        deviation, heights = grid.standardised(grid.centred(maps)[1])
        modes, unit = transformed(heights), deviation.ravel()
        first, second = [], []
        for start in range(0, len(filters), each):
            own, coarser = np.arange(start, start + each), np.arange(start + each, len(filters))
            s1, s2 = jax.lax.map(lambda w, coarser=coarser: scattered(w, coarser), own)
            s1, s2 = s1.mean(axis=0), s2.mean(axis=0)
            first.append(s1[None] * unit)
            second.append(s2 / (s1 + (s1 == 0)) if reduced else s2 * unit)
        return jnp.concatenate(first + second).T

    return grid.measure(coefficients)


def _morlets(grid: Grid, octaves: int, orientations: int) -> tuple[Shape, Array]:
    """The sides of the FFT, and the transforms of the wavelets by octave and orientation."""
    # With more orientations each must be narrower in angle, and so longer across its wave.
    elongation = max(orientations / 4, 1)
    sides = grid.padded_sides(MORLET_WIDTH * 2 ** (octaves - 1) * elongation)
    bank = np.empty((octaves, orientations, *sides), np.float32)
    for octave, orientation in np.ndindex(octaves, orientations):
        width, angle = MORLET_WIDTH * 2**octave, math.pi * orientation / orientations
        x, *others = np.ix_(*grid.dimensions * [kernel_offsets(width * elongation)])
        y = others[0] if others else 0
        along = x * math.cos(angle) + y * math.sin(angle)
        across = y * math.cos(angle) - x * math.sin(angle)
        envelope = np.exp(-0.5 * (along**2 + (across / elongation) ** 2) / width**2)
        envelope /= envelope.sum()
        wave = np.exp(1j * MORLET_WAVENUMBER / 2**octave * along)
        kernel = envelope * (wave - np.sum(envelope * wave))
        for axis, length in enumerate(sides):
            kernel = grid.wrapped(kernel, axis, length)
        bank[octave, orientation] = np.fft.fftn(kernel).real
    return sides, bank


def _isotropic(grid: Grid, octaves: int) -> tuple[Shape, Array]:
    """As `_morlets`, for differences of Gaussians an octave apart, which have one orientation."""
    widths = ISOTROPIC_WIDTH * 2.0 ** np.arange(octaves + 1)
    sides = grid.padded_sides(widths[-1])
    gaussians = np.array([math.prod(grid.gaussian(width, sides)) for width in widths])
    return sides, -np.diff(gaussians, axis=0)[:, None].astype(np.float32)
