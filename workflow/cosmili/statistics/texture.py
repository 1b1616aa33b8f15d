"""The cheap statistics that the default for maps starts from.

Each channel is made as Gaussian as a shifted logarithm can make it. The spectra of the result tell
all of a Gaussian or a lognormal field. Its third moments between pairs of scales are what a weakly
non-Gaussian field adds, and a few further moments of each scale serve a strongly non-Gaussian one.
All are logarithms or ratios, so that they stay well behaved over a wide prior.
"""

from collections.abc import Callable
from itertools import accumulate, combinations_with_replacement, pairwise

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.statistics.base import Measure
from cosmili.statistics.gaussianise import TINY, gaussianiser
from cosmili.statistics.grid import Grid

BANDS_PER_OCTAVE, MOST_OCTAVES, FINEST_SMOOTHING = 2, 7, 0.7
# With more channels only their mean gets the moments, and then only neighbours are crossed.
FEW_CHANNELS, MOST_CROSSED = 3, 6
THRESHOLDS = (-1.5, 0.0, 1.5, 3.0)  # in standard deviations
ANISOTROPY_BANDS = 3
CHANNEL_SMOOTHING = 1.0  # in pixels
SMALLEST = float(np.finfo(float).tiny)
ONE_POINT_VALUES = 7  # of each channel
FLOOR_ROUNDING = 1e-6  # of a map's standard deviation
MEAN_ROUNDING = 0.01  # of the error of the mean, were the pixels independent


def texture(grid: Grid) -> Measure:
    channels, bands = grid.field.channels, _bands(grid)
    gaussianise, anisotropy = gaussianiser(grid), _anisotropy(grid, bands)
    of_scales, of_channels, (first, second) = _moments(grid), _channel_moments(grid), _pairs(grid)
    # The planes are the mean of the channels, and each of them if they are few.
    own = np.eye(channels)[: channels * (1 < channels <= FEW_CHANNELS)]
    planes = np.vstack([np.full(channels, 1 / channels), own]).astype(np.float32)

    def transform(maps: jax.Array) -> jax.Array:
        return jnp.fft.rfftn(maps, axes=grid.axes)

    def binned(left: jax.Array, right: jax.Array) -> jax.Array:
        products = left.real * right.real + left.imag * right.imag
        return products.reshape(len(products), bands.shape[1]) @ bands.T

    def of_maps(maps: jax.Array) -> jax.Array:
        mean, fluctuations = grid.centred(maps)
        deviation, heights = grid.standardised(fluctuations)
        heights, mean, deviation = heights.astype(np.float32), mean.ravel(), deviation.ravel()
        # A mean that was taken out leaves only rounding, which tells how the map was saved.
        mean *= abs(mean) > MEAN_ROUNDING * deviation / np.sqrt(grid.pixels)
        white, skew, centre, amplitude, floor = gaussianise(heights)
        centre, floor = mean + deviation * centre, mean + deviation * floor
        size = jnp.log(deviation * amplitude + SMALLEST)
        extremes = [each(white, axis=grid.axes) for each in (jnp.min, jnp.max)]
        # Zero is often a special value, about which a lognormal's shift is 1 / this curvature.
        curvature = -floor / (floor**2 + (FLOOR_ROUNDING * deviation) ** 2 + SMALLEST)
        one_point = [mean, centre, size, skew, curvature, *extremes]

        modes = transform(white)
        autos = binned(modes, modes) + TINY
        roots = jnp.sqrt(autos)
        coherence = binned(modes[first], modes[second]) / roots[first] / roots[second]
        plain = transform(grid.weighted(heights))
        raw = plain.mean(axis=0, keepdims=True)
        raw_power = jnp.log(binned(raw, raw) + TINY) + jnp.log(jnp.mean(deviation**2) + SMALLEST)
        spectra = [jnp.log(autos) + 2 * size[:, None], coherence, raw_power]

        mixed = jnp.tensordot(planes, modes, 1)
        further = [anisotropy(mixed[0]), jax.lax.map(of_scales, mixed), of_channels(heights, plain)]
        return jnp.concatenate([each.ravel() for each in (*one_point, *spectra, *further)])

    return grid.measure(of_maps)


def texture_groups(grid: Grid) -> list[slice]:
    """The slices of the one-point values, auto spectra, cross spectra and plain spectrum."""
    channels, bands = grid.field.channels, len(_bands(grid))
    sizes = [ONE_POINT_VALUES * channels, channels * bands, len(_pairs(grid)[0]) * bands, bands]
    return [slice(a, b) for a, b in pairwise(accumulate(sizes, initial=0)) if b > a]


def _pairs(grid: Grid) -> tuple[Array, Array]:
    first, second = np.triu_indices(grid.field.channels, 1)
    crossed = (second - first == 1) | (grid.field.channels <= MOST_CROSSED)
    return first[crossed], second[crossed]


def _bands(grid: Grid) -> Array:
    """Weights of the modes in overlapping bands, which follow a steep spectrum better than bins."""
    octaves = np.log2(grid.nyquist / grid.fundamental)
    count = round(BANDS_PER_OCTAVE * octaves) + 1
    nodes = np.log(np.geomspace(1.3 * grid.fundamental, 1.15 * grid.nyquist, count))
    k = grid.wavenumbers.ravel()
    log_k, modes = np.log(np.maximum(k, grid.fundamental)), grid.multiplicity.ravel() * (k > 0)
    weights = np.array([np.interp(log_k, nodes, each) * modes for each in np.eye(count)])
    weights = weights[weights.any(axis=1)]
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _anisotropy(grid: Grid, bands: Array) -> Callable[[jax.Array], jax.Array]:
    """The quadrupoles of the spectrum over its monopole, on large, middling and small scales."""
    k, size = grid.wavevectors, np.maximum(grid.wavenumbers, grid.fundamental)
    pairs = list(combinations_with_replacement(range(grid.dimensions), 2))[:-1]
    shapes = [k[a] * k[b] / size**2 - (a == b) / grid.dimensions for a, b in pairs]
    harmonics = np.reshape(shapes, (len(pairs), size.size)).astype(np.float32)
    modes = 1 / np.sum(bands**2, axis=1)
    group = np.arange(len(bands)) * ANISOTROPY_BANDS // len(bands)
    pooling = modes * (group == np.unique(group)[:, None])
    pooling = (pooling / pooling.sum(axis=1, keepdims=True)).astype(np.float32)

    def quadrupoles(transform: jax.Array) -> jax.Array:
        power = (transform.real**2 + transform.imag**2).ravel()
        return (harmonics * power) @ bands.T / (bands @ power + TINY) @ pooling.T

    return quadrupoles


def _channel_moments(grid: Grid) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """Each channel's skewness, kurtosis and coskewness with the mean, as it is and smoothed.

    They take the whole of a large map, of which the logarithm's skew sees only a slab.
    """
    smoothing = np.exp(-0.5 * (CHANNEL_SMOOTHING * grid.spacing * grid.wavenumbers) ** 2)

    def moments(maps: jax.Array) -> jax.Array:
        heights = grid.standardised(maps)[1]
        squares, common = heights**2, grid.weighted(heights).mean(axis=0)
        products = [squares * heights, squares**2, heights * common**2]
        return jnp.stack(list(map(grid.mean, products[: 3 if len(maps) > 1 else 2])))

    def of_channels(heights: jax.Array, modes: jax.Array) -> jax.Array:
        smooth = jnp.fft.irfftn(modes * smoothing.astype(np.float32), grid.field.sides, grid.axes)
        return jnp.arcsinh(jnp.stack([moments(heights), moments(smooth)]))

    return of_channels


def _moments(grid: Grid) -> Callable[[jax.Array], jax.Array]:
    """The moments of a plane smoothed on scales that double, and of the detail between those."""
    octaves = int(np.clip(np.log2(min(grid.field.sides)) - 2, 1, MOST_OCTAVES))
    widths = np.append(0, FINEST_SMOOTHING * 2.0 ** np.arange(octaves)) * grid.spacing
    filters = np.exp(-0.5 * np.multiply.outer(widths, grid.wavenumbers) ** 2).astype(np.float32)
    observed = grid.weights.max(axis=0).ravel()
    weights = (observed / observed.sum()).astype(np.float32)

    def mean(values: jax.Array) -> jax.Array:
        return values.mean(axis=1) if grid.mask is None else (values * weights).sum(axis=1)

    def normalised(maps: jax.Array) -> jax.Array:
        return maps * jax.lax.rsqrt(mean(maps**2) + TINY)[:, None]

    def moments(transform: jax.Array) -> jax.Array:
        smooth = jnp.fft.irfftn(transform * filters, grid.field.sides, grid.axes)
        smooth = smooth.reshape(len(filters), -1)
        detail = normalised(jnp.concatenate([smooth[:-1] - smooth[1:], smooth[-1:]]))
        smooth = normalised(smooth)
        skew_spectra = (smooth**2 * weights) @ detail.T
        each_scale = [
            abs(detail),
            detail**3,
            (smooth**3 - 3 * smooth) * detail,
            # How much the detail's power follows the depth or height of its surroundings.
            (smooth[1:] ** 2 - 1) * detail[:-1] ** 2,
            *(jnp.sqrt((smooth - threshold) ** 2 + 0.25) for threshold in THRESHOLDS),
        ]
        return jnp.concatenate([skew_spectra.ravel(), *map(mean, each_scale)])

    return moments
