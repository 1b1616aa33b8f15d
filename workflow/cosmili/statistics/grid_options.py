"""The settings that the built-in statistics of maps and boxes share."""

import math
from abc import abstractmethod
from itertools import pairwise
from statistics import NormalDist
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax
from cosmili.core.parts import Shape
from cosmili.core.sections import Count, NonNegative, as_list
from cosmili.readers.masks import read_mask
from cosmili.statistics.base import FieldStatistic, Measure
from cosmili.statistics.fields import MAX_CHANNELS
from cosmili.statistics.grid import Grid

MAX_VALUES = 10**6
MAX_BINS = 200
MAX_SMOOTHINGS = 16
# In pixels. A narrower Gaussian leaves a map as it is, so it was meant in another unit.
MIN_WIDTH = 0.25


def _rising(given: list[float]) -> list[float]:
    if any(a >= b for a, b in pairwise(given)):
        raise InputError("give each value above the last.")
    return given


Rising = AfterValidator(_rising)
Heights = Annotated[list[float], Field(min_length=2, max_length=MAX_BINS + 1), Rising]
Widths = Annotated[
    list[NonNegative],
    Field(min_length=1, max_length=MAX_SMOOTHINGS),
    Rising,
    BeforeValidator(as_list),
]


class GridStatistic(FieldStatistic):
    def grid(self, shape: Shape) -> Grid:
        """The grid of a part of this shape. It lacks a mask that has yet to be downloaded.

        No statistic's shape depends on the mask, so a config can be checked without it.
        """
        field, mask = self.field(shape), None
        if self.mask and not self.mask.pending:
            mask = read_mask(self.mask.verified(), field.channels, field.sides)
            mask = np.ascontiguousarray(mask[:1] if (mask == mask[0]).all() else mask)
        return Grid(field, self.side, mask, self._wraps)

    def check(self, shape: Shape) -> Shape | None:
        if (size := self._size(self.grid(shape))) is None:
            return None
        if size > MAX_VALUES:
            raise InputError(
                f"it would have {size:,} values, and the limit is {MAX_VALUES:,}. Ask for fewer "
                "bins, scales or channels."
            )
        return (size,)

    def build(self, shape: Shape) -> Measure:
        if self.mask:
            self.mask.verified()  # by now it must be there
        configure_jax()
        return self._measure(self.grid(shape))

    @property
    def _wraps(self) -> bool:
        return True

    @abstractmethod
    def _size(self, grid: Grid) -> int | None:
        """The number of values, if known. Raises InputError unless the settings suit the grid."""

    @abstractmethod
    def _measure(self, grid: Grid) -> Measure: ...

    def _alone(self, setting: str, *others: str) -> None:
        for other in others:
            if getattr(self, setting) is not None and getattr(self, other) is not None:
                raise InputError(f"`{setting}` and `{other}` both set the bins. Keep one.")


class CrossStatistic(GridStatistic):
    cross: bool | None = None
    """Whether to correlate different channels. By default true, for up to 20 channels."""

    def _crosses(self, grid: Grid) -> bool:
        return grid.field.channels <= MAX_CHANNELS if self.cross is None else self.cross

    def _group_count(self, grid: Grid, size: int) -> int:
        """How many pairs (`size` 2) or triples (`size` 3) of channels it correlates."""
        channels = grid.field.channels
        if not self._crosses(grid):
            return channels
        count = math.comb(channels + size - 1, size)
        if len(grid.weights) > 1 and count <= MAX_VALUES:
            groups = grid.groups(size, cross=True)
            for group in groups[grid.overlap(groups) == 0][:1]:
                raise InputError(
                    f"the mask leaves the channels {sorted(set((group + 1).tolist()))} no pixel in "
                    "common. Set `cross: false`."
                )
        return count


class FilterStatistic(GridStatistic):
    periodic: bool = True
    """Whether opposite edges join. If false, all beyond the edges counts as masked."""

    @property
    def _wraps(self) -> bool:
        return self.periodic


class SmoothingStatistic(FilterStatistic):
    usual_widths: ClassVar[tuple[float, ...]] = (1, 2, 4)

    smoothing: Widths | None = None
    """Standard deviations of Gaussian kernels, always in pixels, and 0 for none. By default 1, 2
    and 4, and for moments also 0 and 8, as far as a sixteenth of the shortest side."""

    def widths(self, grid: Grid) -> list[float]:
        shortest = min(grid.field.sides)
        for width in self.smoothing or ():
            if width and not MIN_WIDTH <= width <= shortest / 4:
                raise InputError(
                    f"`smoothing` is in pixels, and {width:g} does not suit a side of {shortest}. "
                    f"Give 0 for none, or from {MIN_WIDTH:g} to {shortest / 4:g}."
                )
        return self.smoothing or [w for w in self.usual_widths if w <= max(shortest / 16, 1)]


class HeightStatistic(SmoothingStatistic):
    bins: Annotated[Count, Field(le=MAX_BINS)] | None = None
    """How many bins cover the heights that a map of this size reaches, in standard deviations of
    each smoothed map about its mean. By default 12 for a histogram and 8 for peaks."""
    sigma_edges: Heights | None = None
    """The edges of the bins in those standard deviations, in place of `bins`."""
    edges: Heights | None = None
    """The edges of the bins in the map's own unit, in place of `bins`."""

    @model_validator(mode="after")
    def _one_binning(self) -> Self:
        self._alone("edges", "sigma_edges", "bins")
        self._alone("sigma_edges", "bins")
        return self

    def bin_edges(self, grid: Grid) -> Array:
        """The edges of the bins of height, with a row for each smoothing."""
        observed = np.count_nonzero(grid.weights, axis=grid.axes).min()

        def usual(width: float) -> Array:
            # The height that one patch of a Gaussian field is expected to reach.
            patches = max(observed / max(width, 1) ** grid.dimensions, 6)
            return self._usual_edges(NormalDist().inv_cdf(1 - 1 / patches))

        return np.array([self.edges or self.sigma_edges or usual(w) for w in self.widths(grid)])

    @abstractmethod
    def _usual_edges(self, highest: float) -> Array: ...

    def _size(self, grid: Grid) -> int:
        return grid.field.channels * self.bin_edges(grid)[:, 1:].size
