"""CPU time per row of each built-in statistic, beside plain NumPy and SciPy with the same result.

If kymatio is installed, its scattering transform is timed too.

Usage: taskset -c 0 python -m benchmarks.speed.map_statistics [NAME ...]
"""

import math
import sys
import time
from importlib.util import find_spec

import numpy as np
from scipy import fft, ndimage

from cosmili.statistics import options, wavelets

SHAPES = [(5, 256, 256), (128, 128), (64, 64), (32, 32, 32)]


def plain_power(settings, grid):
    edges = settings.bin_edges(grid)
    shells, weights = grid.shells(edges).ravel() + 1, grid.multiplicity.ravel()
    divisor, pairs = grid.mode_counts(edges) * grid.pixels, grid.groups(2, cross=True)

    def of(maps):
        modes = fft.rfftn(maps, axes=grid.axes).reshape(len(maps), -1)
        conjugates = modes.conj() * weights
        sums = [np.bincount(shells, (modes[i] * conjugates[j]).real)[1:] for i, j in pairs]
        return sums / divisor

    return of


def plain_smoothing(settings, grid):
    """By FFT, which beats scipy.ndimage at these widths."""
    sides = grid.field.sides
    kernels = [math.prod(grid.gaussian(w, sides)) if w else None for w in settings.widths(grid)]

    def of(maps):
        maps = maps - maps.mean(grid.axes, keepdims=True)
        modes = fft.rfftn(maps, axes=grid.axes)
        for kernel in kernels:
            smooth = maps if kernel is None else fft.irfftn(modes * kernel, sides, grid.axes)
            deviation = np.sqrt((smooth * smooth).mean(grid.axes, keepdims=True))
            yield deviation.ravel(), smooth / deviation

    return of


def plain_moments(settings, grid):
    smoothed, pairs = plain_smoothing(settings, grid), grid.groups(2, cross=True)

    def of(maps):
        values = [maps.mean(grid.axes)]
        for deviation, heights in smoothed(maps):
            x = heights.reshape(len(maps), -1)
            squares = x * x
            values.append((x @ x.T)[*pairs.T] * deviation[pairs].prod(1) / grid.pixels)
            values += [x[j:] @ (x[i] * x[j]) / grid.pixels for i, j in pairs]
            values.append(np.vecdot(squares, squares) / grid.pixels - 3)
        return np.concatenate(values)

    return of


def plain_histogram(settings, grid):
    smoothed, edges = plain_smoothing(settings, grid), settings.bin_edges(grid)
    return lambda maps: [
        np.histogram(channel, bins)[0] / grid.pixels
        for (_, heights), bins in zip(smoothed(maps), edges, strict=True)
        for channel in heights
    ]


def plain_peaks(settings, grid):
    smoothed, edges = plain_smoothing(settings, grid), settings.bin_edges(grid)
    return lambda maps: [
        np.histogram(channel[channel == ndimage.maximum_filter(channel, 3, mode="wrap")], bins)[0]
        for (_, heights), bins in zip(smoothed(maps), edges, strict=True)
        for channel in heights
    ]


def plain_wavelets(settings, grid):
    octaves, box = settings._octaves(grid), grid.dimensions == 3
    _, bank = wavelets._isotropic(grid, octaves) if box else wavelets._morlets(grid, octaves, 4)
    forward, inverse = (fft.rfftn, fft.irfftn) if box else (fft.fftn, fft.ifftn)

    def of_channel(channel):
        modes, first, second = forward(channel.astype(np.float32)), [], []
        for j, filters in enumerate(bank):
            envelopes = abs(inverse(modes * filters, axes=grid.axes))
            first.append(envelopes.mean())
            inner = forward(envelopes, axes=grid.axes)
            for coarser in bank[j + 1 :]:
                means = [abs(inverse(each * coarser, axes=grid.axes)).mean() for each in inner]
                second.append(np.mean(means) / first[-1])
        return first + second

    return lambda maps: [of_channel(channel) for channel in maps]


def kymatio(settings, grid):
    """It subsamples each octave, so it does less work for an approximation to the same sums."""
    from kymatio.scattering2d.frontend.numpy_frontend import ScatteringNumPy2D

    transform = ScatteringNumPy2D(settings._octaves(grid), grid.field.sides, L=4)
    return lambda rows: [transform(row.astype(np.float32)) for row in rows]


STATISTICS = {
    "power": (options.PowerOptions, plain_power),
    "moments": (options.MomentsOptions, plain_moments),
    "histogram": (options.HistogramOptions, plain_histogram),
    "peaks": (options.PeaksOptions, plain_peaks),
    "wavelets": (options.WaveletsOptions, plain_wavelets),
}


def milliseconds(function, rows):
    """Per row, in the quickest of three calls after one that compiles."""
    times = []
    for _ in range(4):
        started = time.process_time()
        function(rows)
        times.append(time.process_time() - started)
    return f"{1000 * min(times[1:]) / len(rows):.3g}"


def compare(name, shape):
    kind, plain = STATISTICS[name]
    settings = kind(name=name)
    grid, measure = settings.grid(shape), settings.build(shape)
    count = max((2**17 if name == "wavelets" else 2**21) // math.prod(shape), 1)
    rows = np.random.default_rng(0).normal(size=(count, *shape))
    of_maps = plain(settings, grid)

    def by_hand(rows):
        return [np.ravel(of_maps(maps)) for maps in grid.field.arranged(rows)]

    np.testing.assert_allclose(measure(rows)[:1], by_hand(rows[:1]), rtol=1e-4)
    cell = f"{milliseconds(measure, rows)} / {milliseconds(by_hand, rows)}"
    if name == "wavelets" and grid.dimensions == 2 and find_spec("kymatio"):
        cell += f" / {milliseconds(kymatio(settings, grid), rows)}"
    return cell


if __name__ == "__main__":
    print("ms per row: cosmili / NumPy and SciPy / kymatio\n")
    print("| |", " | ".join(" × ".join(map(str, shape)) for shape in SHAPES), "|")
    print("|---" * (len(SHAPES) + 1) + "|")
    for name in sys.argv[1:] or STATISTICS:
        print(f"| `{name}` |", " | ".join(compare(name, s) for s in SHAPES), "|", flush=True)
