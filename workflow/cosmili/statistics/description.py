"""Which parts of the data are maps, and the statistics that stand for those."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.jax_setup import configure_jax
from cosmili.core.parts import Layout, Parts, Shape, texture_name
from cosmili.statistics.base import Measure
from cosmili.statistics.fields import Field
from cosmili.statistics.grid import Grid

MAX_UNEVENNESS = 0.3  # of pixels that are all distributed alike, in units of the spread of one
# Other arrays are maps if they are large and, unless they are huge, their noise is fairly even.
MIN_SIDE, MIN_PIXELS, HUGE, MAX_NOISE_RATIO = 16, 1024, 10_000, 5.0
FEWEST_PIXELS = 100  # fewer would be outnumbered by their statistics
FEWEST_ROWS, MOST_ROWS, SAMPLE_VALUES = 24, 256, 2**22
COARSE_PIXELS, ROUNDED_SHARE = 64, 0.01


def may_be_map(shape: Shape) -> bool:
    field = Field.of(shape)
    return field is not None and len(field.sides) > 1


def rows_to_look_at(layout: Layout) -> int:
    return min(max(SAMPLE_VALUES // layout.size, FEWEST_ROWS), MOST_ROWS)


def pixels_are_alike(pixels: Array) -> bool:
    """Whether all have much the same distribution, for an array (rows, channels, pixels)."""
    low, middle, high = np.quantile(pixels, [0.1, 0.5, 0.9], axis=0)
    uneven = np.maximum(np.std(middle, axis=1), np.std(high - low, axis=1))
    return bool(np.all(uneven <= MAX_UNEVENNESS * np.median(high - low, axis=1)))


@dataclass(frozen=True, eq=False)
class Description:
    """The parts of the data, with a grid for each that is a map."""

    layout: Layout
    maps: dict[str, Grid]  # each with a mask, if some of its pixels never vary

    @classmethod
    def of(cls, layout: Layout, sample: Mapping[str, Array], known: Collection[str] = ()) -> Self:
        """Finds the maps from a few rows that succeeded. The `known` maps have channels first."""
        maps = {}
        for name, shape in layout.shapes.items():
            field = Field.of(shape, len(shape) - 1 if name in known else None)
            if field and len(field.sides) > 1 and len(sample[name]):
                rows = field.arranged(sample[name][: rows_to_look_at(layout)])
                varying = np.ptp(rows, axis=0) > 0
                if name in known or _is_map(rows, varying):
                    maps[name] = Grid(field, mask=as_mask(varying))
        return cls(layout, maps)

    def texture(self, name: str, rows: Array) -> Array:
        return self._measures[name](rows)

    def for_tests(self, parts: Mapping[str, Array]) -> Parts:
        """Each part as a vector. A map has its texture, the means of a few patches, and its zeros.

        The last two are left out if the texture alone is given, as for maps that were not stored.
        """
        found = {}
        for name in self.layout.shapes:
            if (stored := parts.get(texture_name(name))) is not None:
                found[name] = stored
            elif name in self.maps:
                patches = _patch_means(self.maps[name], parts[name])
                zeros = _excess_zeros(self.maps[name], parts[name])
                found[name] = np.hstack([self.texture(name, parts[name]), patches, zeros])
            else:
                found[name] = parts[name].reshape(len(parts[name]), -1)
        return found

    def groups(self, name: str) -> list[slice]:
        """The slices of a part's values `for_tests` that each get a test. The first is all."""
        if name not in self.maps:
            return [slice(None)]
        from cosmili.statistics.texture import texture_groups

        grid = self.maps[name]
        patches = grid.field.channels * _patches(grid) ** grid.dimensions
        return [slice(None), *texture_groups(grid), slice(-1 - patches, -1)]

    @cached_property
    def _measures(self) -> dict[str, Measure]:
        configure_jax()
        from cosmili.statistics.texture import texture

        return {name: texture(grid) for name, grid in self.maps.items()}


def as_mask(observed: Array) -> Array | None:
    """The observed pixels as a mask for `Grid`, or None if all are.

    A channel that never varies is not masked, as that would leave nothing of it.
    """
    observed = observed | ~observed.any(axis=tuple(range(1, observed.ndim)), keepdims=True)
    return None if observed.all() else observed.astype(float)


def _is_map(rows: Array, varying: Array) -> bool:
    """Whether the rows are maps. A table of spectra is not, as its values and noise are uneven."""
    sides, channels = rows.shape[2:], [c for c, seen in enumerate(varying) if seen.any()]
    large = min(sides) >= MIN_SIDE and math.prod(sides) >= MIN_PIXELS
    if not channels or math.prod(sides) < FEWEST_PIXELS:
        return False
    if large and math.prod(sides) > HUGE:
        return True
    if all(pixels_are_alike(rows[:, c, varying[c]][:, None]) for c in channels):
        return True

    def noise_is_even(channel: int) -> bool:
        seen = varying[channel]
        steps = np.diff(rows[:, channel] - rows[:, channel].mean(axis=0))
        steps = np.abs(steps[:, seen[..., 1:] | seen[..., :-1]])
        steps /= np.maximum(steps.mean(axis=1, keepdims=True), np.finfo(float).tiny)
        low, high = np.quantile(steps.mean(axis=0), [0.1, 0.9])
        return bool(high <= MAX_NOISE_RATIO * low)

    return large and all(map(noise_is_even, channels))


def _excess_zeros(grid: Grid, rows: Array) -> Array:
    """The share of the observed pixels that are zero, beyond a few that rounding may have made so.

    That shows a mask which the simulations lack.
    """
    zeros = ((grid.field.arranged(rows) == 0) & (grid.weights > 0)).reshape(len(rows), -1)
    return np.maximum(zeros.mean(axis=1, keepdims=True) - ROUNDED_SHARE - 3 / zeros.shape[1], 0)


def _patches(grid: Grid) -> int:
    """How many coarse patches lie along each axis."""
    return max(round((COARSE_PIXELS / grid.field.channels) ** (1 / grid.dimensions)), 1)


def _patch_means(grid: Grid, rows: Array) -> Array:
    maps = grid.weighted(grid.field.arranged(rows))
    patches = _patches(grid)
    for axis, side in zip(grid.axes, grid.field.sides, strict=True):
        maps = np.add.reduceat(maps, np.arange(patches) * side // patches, axis) * (patches / side)
    return maps.reshape(len(maps), -1)
