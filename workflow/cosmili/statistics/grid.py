"""The pixels that a statistic is measured on: their geometry, their mask, and filters under it.

Checking a config needs the geometry, so only the two methods that need JAX import it. `maps` is
always one row, of shape (channels, *sides).
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.jax_setup import configure_jax
from cosmili.core.parts import Shape
from cosmili.statistics.base import Measure
from cosmili.statistics.fields import Field

Maps = Any  # an array of NumPy or of JAX

# Kernels end this many standard deviations from their centre.
TRUNCATION = 6
# A mode that lies on an edge stays in its bin, whatever the rounding of `side`.
EDGE_TOLERANCE = 1e-9
# A block of rows with this many values stays in a CPU's cache.
BLOCK_VALUES = 2**16
MAX_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Grid:
    field: Field
    side: float | None = None  # of the first axis, in a unit that makes pixels square
    mask: Array | None = None  # weights of shape (channels or 1, *sides)
    periodic: bool = True

    @property
    def dimensions(self) -> int:
        return len(self.field.sides)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(-self.dimensions, 0))

    @property
    def pixels(self) -> int:
        return math.prod(self.field.sides)

    @property
    def spacing(self) -> float:
        return self.side / self.field.sides[0] if self.side else 1.0

    @property
    def fundamental(self) -> float:
        return 2 * math.pi / (self.spacing * max(self.field.sides))

    @property
    def nyquist(self) -> float:
        return math.pi / self.spacing

    @cached_property
    def weights(self) -> Array:
        """The mask, or ones, of shape (channels or 1, *sides)."""
        return np.broadcast_to(1.0, (1, *self.field.sides)) if self.mask is None else self.mask

    @cached_property
    def interior(self) -> Array:
        """Whether a pixel and all its neighbours were observed."""
        observed = self.weights > 0
        inside = observed.copy()
        for neighbour in self.neighbours(observed):
            inside &= neighbour
        return inside

    def overlap(self, groups: Array, exponent: float = 1.0) -> Array:
        """For each row of channels, the mean product of their weights to the `exponent`."""
        weights = self.weights**exponent
        if len(weights) == 1:
            return np.full(len(groups), np.mean(weights ** groups.shape[1]))
        return np.array([weights[group].prod(axis=0).mean() for group in groups])

    def groups(self, size: int, cross: bool) -> Array:
        """Rows of channels i ≤ j ≤ ..., in rising order. Without `cross`, only i = j = ..."""
        channels = range(self.field.channels)
        if cross:
            return np.array(list(itertools.combinations_with_replacement(channels, size)))
        return np.array([size * [channel] for channel in channels])

    @cached_property
    def wavevectors(self) -> tuple[Array, ...]:
        """The components of k for the modes of a real FFT, which broadcast against each other."""
        *full, half = self.field.sides
        frequencies = [*map(np.fft.fftfreq, full), np.fft.rfftfreq(half)]
        return np.ix_(*(2 * np.pi / self.spacing * f for f in frequencies))

    @cached_property
    def wavenumbers(self) -> Array:
        return np.sqrt(sum(k**2 for k in self.wavevectors))

    @cached_property
    def multiplicity(self) -> Array:
        """How many modes of the full FFT each mode of the real one stands for."""
        twice = 2 * np.arange(self.wavenumbers.shape[-1]) % self.field.sides[-1] > 0
        return np.broadcast_to(1.0 + twice, self.wavenumbers.shape)

    def shells(self, edges: Array) -> Array:
        """The bin of each mode, or -1. A bin holds its lower edge, and the last both of its own."""
        nudged = np.append(edges[:-1] * (1 - EDGE_TOLERANCE), edges[-1] * (1 + EDGE_TOLERANCE))
        shells = np.searchsorted(nudged, self.wavenumbers, side="right") - 1
        return np.where((shells < len(edges) - 1) & (self.wavenumbers > 0), shells, -1)

    def mode_counts(self, edges: Array) -> Array:
        return np.bincount(self.shells(edges).ravel() + 1, self.multiplicity.ravel(), len(edges))[
            1:
        ]

    def weighted(self, maps: Maps) -> Maps:
        return maps if self.mask is None else maps * self.mask.astype(maps.dtype)

    def mean(self, maps: Maps) -> Maps:
        """The mean over the observed pixels, with the axes of space kept."""
        total = self.weights.sum(self.axes, keepdims=True).astype(maps.dtype)
        return self.weighted(maps).sum(self.axes, keepdims=True) / total

    def centred(self, maps: Maps) -> tuple[Maps, Maps]:
        """The mean, and the fluctuations about it."""
        # Without one pixel's value, no offset costs digits and a constant map is exactly zero.
        channels = self.field.channels
        pixel = self.weights.reshape(len(self.weights), -1).argmax(axis=1)
        offset = maps.reshape(channels, -1)[np.arange(channels), pixel]
        offset = offset.reshape(channels, *self.dimensions * [1])
        mean = self.mean(maps - offset)
        return offset + mean, maps - offset - mean

    def standardised(self, maps: Maps) -> tuple[Maps, Maps]:
        """The standard deviation, and the fluctuations in that unit: zero for a constant map."""
        fluctuations = maps - self.mean(maps)
        deviation = self.mean(fluctuations**2) ** 0.5
        return deviation, fluctuations * (1 / (deviation + (deviation == 0)))

    def neighbours(self, maps: Maps) -> Iterator[Maps]:
        """The maps shifted to each of the 2, 8 or 26 neighbours. Beyond an open edge lies zero."""
        widths = [(0, 0), *self.dimensions * [(1, 1)]]
        padded = maps.__array_namespace__().pad(
            maps, widths, "wrap" if self.periodic else "constant"
        )
        for shift in itertools.product(range(3), repeat=self.dimensions):
            if set(shift) != {1}:
                yield padded[
                    :, *(slice(s, s + n) for s, n in zip(shift, self.field.sides, strict=True))
                ]

    def padded_sides(self, width: float) -> Shape:
        """The sides of an FFT in which a kernel of this standard deviation crosses no open edge."""
        from scipy.fft import next_fast_len

        if self.periodic:
            return self.field.sides
        reach = kernel_offsets(width)[-1]
        return tuple(next_fast_len(n + min(reach, n - 1), real=True) for n in self.field.sides)

    def cropped(self, maps: Maps) -> Maps:
        return maps[..., *map(slice, self.field.sides)]

    def wrapped(self, kernel: Array, axis: int, length: int) -> Array:
        """A kernel whose centre is its middle, laid out along one axis for an FFT of `length`."""
        offsets = np.arange(kernel.shape[axis]) - kernel.shape[axis] // 2
        kept = self.periodic | (abs(offsets) < self.field.sides[axis])
        kernel = np.moveaxis(kernel, axis, 0)
        laid_out = np.zeros((length, *kernel.shape[1:]), kernel.dtype)
        np.add.at(laid_out, offsets[kept] % length, kernel[kept])
        return np.moveaxis(laid_out, 0, axis)

    def gaussian(self, width: float, sides: Shape) -> tuple[Array, ...]:
        """The real FFT of a Gaussian kernel, as one factor for each axis.

        It is sampled at the pixels, since one that is cut at the Nyquist frequency rings, and
        would surround every bright pixel with peaks.
        """
        kernel = np.exp(-0.5 * (kernel_offsets(width) / width) ** 2)
        factors = []
        for axis, length in enumerate(sides):
            along = np.moveaxis(np.array(kernel / kernel.sum(), ndmin=len(sides)), -1, axis)
            transform = np.fft.rfft if axis == len(sides) - 1 else np.fft.fft
            factors.append(transform(self.wrapped(along, axis, length), axis=axis).real)
        return tuple(factors)

    def over_smoothings(
        self, statistic: Callable[[Maps, Any], Maps], maps: Maps, widths: Sequence[float]
    ) -> Maps:
        """`statistic(smoothed maps, index of the width)`, stacked for rising widths in pixels.

        A smoothed pixel is the Gaussian-weighted mean of the observed pixels nearby.
        """
        import jax
        import jax.numpy as jnp

        unsmoothed = [statistic(maps, 0)[None]] if widths[0] == 0 else []
        if not any(widths):
            return unsmoothed[0]
        sides = self.padded_sides(max(widths))
        kernels = [self.gaussian(width, sides) for width in widths if width]

        def filtered(modes: Maps, kernel: Sequence[Maps]) -> Maps:
            modes = math.prod(kernel, start=modes)
            return self.cropped(modes.__array_namespace__().fft.irfftn(modes, sides, self.axes))

        gains = None
        if self.mask is not None or not self.periodic:
            window = np.fft.rfftn(self.weights, sides, self.axes)
            coverage = np.array([filtered(window, kernel) for kernel in kernels])
            # Far inside a hole there is only rounding to divide by.
            gains = 1 / np.maximum(coverage, 1e-9 * coverage.max(self.axes, keepdims=True))

        def of_width(step: tuple[Any, ...]) -> Maps:
            index, kernel, gain = step
            smooth = filtered(modes, kernel)
            return statistic(smooth if gain is None else smooth * gain, index)

        modes = jnp.fft.rfftn(self.weighted(maps), sides, self.axes)
        factors = [np.array(along) for along in zip(*kernels, strict=True)]
        # A loop reuses its memory. Unrolled, large maps take three times as long.
        steps = np.flatnonzero(widths), factors, gains
        return jnp.concatenate([*unsmoothed, jax.lax.map(of_width, steps)])

    def measure(self, statistic: Callable[[Maps], Maps]) -> Measure:
        """Compiles a JAX function of one row's `maps` into one of rows of any type.

        The function gets its maps in float64, and with 0 where they are masked.
        """
        configure_jax()
        import jax.numpy as jnp

        from cosmili.core.batched import batched

        def of_row(maps: Maps) -> Maps:
            maps = maps.astype(float)
            maps = maps if self.mask is None else jnp.where(self.mask > 0, maps, 0)
            values = statistic(maps).ravel().astype(float)
            # Unlike a test of every pixel, this is as quick as a sum.
            return jnp.where(jnp.isfinite(maps.sum()), values, jnp.nan)

        block = BLOCK_VALUES // (self.field.channels * self.pixels)
        of_rows = batched(of_row, min(max(block, 1), MAX_BLOCK))

        def measure(rows: Array) -> Array:
            # JAX takes neither the byte order of FITS files nor extended precision.
            rows = np.asarray(rows, np.float32 if rows.dtype == np.float32 else float)
            return of_rows(self.field.arranged(rows))

        return measure


def kernel_offsets(width: float) -> Array:
    """The pixels, about its centre, that a kernel of this standard deviation covers."""
    reach = round(TRUNCATION * width)
    return np.arange(-reach, reach + 1)
