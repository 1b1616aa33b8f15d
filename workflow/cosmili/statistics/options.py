"""The keys of the built-in statistics in a config, with their defaults and their refusals."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.sections import Count, NonNegative, Positive, as_list
from cosmili.statistics.base import Measure
from cosmili.statistics.description import as_mask
from cosmili.statistics.grid import Grid
from cosmili.statistics.grid_options import (
    CrossStatistic,
    FilterStatistic,
    GridStatistic,
    HeightStatistic,
    Rising,
    SmoothingStatistic,
)

MAX_BANDS = 2000
MIN_MODES = 8
DEFAULT_BANDS = 16
MAX_DEFAULT_OCTAVES = 6
MAX_FILTER_VALUES = 2**30


Bands = Annotated[list[NonNegative], Field(min_length=2, max_length=MAX_BANDS + 1), Rising]
Orders = Annotated[list[Literal[0, 2, 4]], Field(min_length=1), Rising, BeforeValidator(as_list)]


class PowerOptions(CrossStatistic):
    """Auto and cross spectra in bins: C_ell of a flat map, or P(k) of a box."""

    name: Literal["power"]
    """Its values run over pairs of channels, then multipoles, then bins."""
    bins: Annotated[Count, Field(le=MAX_BANDS)] | None = None
    """How many logarithmic bins, before those with fewer than 8 modes are merged. By default 16."""
    k_min: Positive | None = None
    """Where they start, in radians per unit of `side`. By default the fundamental wavenumber."""
    k_max: Positive | None = None
    """Where they end. By default the Nyquist wavenumber."""
    edges: Bands | None = None
    """The edges of the bins, in place of `bins`, `k_min` and `k_max`."""
    multipoles: Orders = [0]
    """For a box, any of the Legendre multipoles 0, 2 and 4 about its last axis."""

    @model_validator(mode="after")
    def _one_binning(self) -> Self:
        self._alone("edges", "bins", "k_min", "k_max")
        return self

    def bin_edges(self, grid: Grid) -> Array:
        low, high = self.k_min or grid.fundamental, self.k_max or grid.nyquist
        if self.edges:
            edges = np.array(self.edges)
        elif low < high:
            edges = _merged(grid, np.geomspace(low, high, (self.bins or DEFAULT_BANDS) + 1))
        else:
            raise _no_modes(grid, low, high)
        for empty in np.flatnonzero(grid.mode_counts(edges) == 0)[:1]:
            raise _no_modes(grid, edges[empty], edges[empty + 1])
        return edges

    def _size(self, grid: Grid) -> int:
        if self.multipoles != [0] and grid.dimensions != 3:
            raise InputError(
                f"`multipoles` needs a box, but the sides are {grid.field.sides}. Remove it."
            )
        return self._group_count(grid, 2) * len(self.multipoles) * (len(self.bin_edges(grid)) - 1)

    def _measure(self, grid: Grid) -> Measure:
        from cosmili.statistics.power import power

        return power(grid, self.bin_edges(grid), self._crosses(grid), self.multipoles)


def _merged(grid: Grid, edges: Array) -> Array:
    """The edges, with each bin merged with the next until it has enough modes.

    The last bin takes any remainder.
    """
    below = np.append(0, np.cumsum(grid.mode_counts(edges)))
    kept = [0]
    for index in range(1, len(edges) - 1):
        if min(below[index] - below[kept[-1]], below[-1] - below[index]) >= MIN_MODES:
            kept.append(index)
    return edges[[*kept, -1]]


def _no_modes(grid: Grid, low: float, high: float) -> InputError:
    unit = "unit of `side`" if grid.side else "pixel, since `side` is not given"
    return InputError(
        f"no mode lies from k = {low:.4g} to {high:.4g}. The fundamental is {grid.fundamental:.4g} "
        f"and the Nyquist wavenumber {grid.nyquist:.4g}, in radians per {unit}. Move or widen "
        "that bin."
    )


class MomentsOptions(CrossStatistic, SmoothingStatistic):
    """The mean, variance, skewness and kurtosis of smoothed maps, and their cross moments."""

    usual_widths = (0, 1, 2, 4, 8)

    name: Literal["moments"]
    """Its values are the means, then the second, third and fourth moments of each smoothing."""
    mean: bool = True
    """Whether to give the means. Those of overdensities hold nothing but rounding."""
    standardised: bool = True
    """Skewness and excess kurtosis. If false, the third and fourth cumulants in the map's unit."""

    def _size(self, grid: Grid) -> int:
        channels = grid.field.channels
        each = self._group_count(grid, 2) + self._group_count(grid, 3) + channels
        return self.mean * channels + len(self.widths(grid)) * each

    def _measure(self, grid: Grid) -> Measure:
        from cosmili.statistics.moments import moments

        return moments(grid, self.widths(grid), self._crosses(grid), self.mean, self.standardised)


class HistogramOptions(HeightStatistic):
    """The one-point distribution: the share of the observed pixels in each bin of height."""

    name: Literal["histogram"]
    """Its values run over smoothings, then channels, then bins."""

    def _usual_edges(self, highest: float) -> Array:
        # A single bin about the mean would hold every pixel.
        bins, highest = self.bins or 12, min(highest, 3)
        return np.linspace(-highest if bins > 1 else 0, highest, bins + 1)

    def _measure(self, grid: Grid) -> Measure:
        from cosmili.statistics.histogram import histogram

        return histogram(grid, self.widths(grid), self.bin_edges(grid), self.edges is not None)


class PeaksOptions(HeightStatistic):
    """The numbers of pixels that are higher than all their neighbours, in bins of height."""

    name: Literal["peaks"]
    """Its values run over smoothings, then maxima and minima, then channels, then bins."""
    minima: bool = False
    """Count minima too: by their depth below the mean or, with `edges`, by their value."""

    def _usual_edges(self, highest: float) -> Array:
        return np.append(np.linspace(0, min(highest, 3.5), self.bins or 8), np.inf)

    def _size(self, grid: Grid) -> int:
        if not grid.interior.any(axis=grid.axes).all():
            raise InputError(
                "the mask leaves no pixel whose neighbours were all observed, so there can be no "
                "peak. Use larger pixels."
            )
        return (1 + self.minima) * super()._size(grid)

    def _measure(self, grid: Grid) -> Measure:
        from cosmili.statistics.peaks import peaks

        edges = self.bin_edges(grid)
        return peaks(grid, self.widths(grid), edges, self.edges is not None, self.minima)


class WaveletsOptions(FilterStatistic):
    """The scattering coefficients S1 and S2, averaged over orientations."""

    name: Literal["wavelets"]
    """Its values are, for each channel, S1(j1) and then S2(j1, j2) for j2 > j1."""
    octaves: Annotated[Count, Field(le=8)] | None = None
    """J, the number of scales, which double from one pixel. By default such that 2^J is at most a
    quarter of the shortest side, but from 2 to 6."""
    orientations: Annotated[Count, Field(ge=2, le=16)] | None = None
    """L, the number of directions on a flat map. By default 4."""
    reduced: bool = True
    """Divide S2(j1, j2) by S1(j1), which takes out the amplitude."""

    @property
    def citations(self) -> tuple[str, ...]:
        return ("Mallat 2012, arXiv:1101.2286", "Cheng et al. 2020, arXiv:2006.08561")

    def _octaves(self, grid: Grid) -> int:
        most = min(grid.field.sides).bit_length() - 1
        if self.octaves and self.octaves > most:
            raise InputError(
                f"{self.octaves} `octaves` reach beyond a side of {min(grid.field.sides)} pixels. "
                f"Give at most {most}."
            )
        return self.octaves or min(max(most - 2, 2), MAX_DEFAULT_OCTAVES)

    def _orientations(self, grid: Grid) -> int:
        if self.orientations and grid.dimensions != 2:
            raise InputError(
                f"`orientations` needs a flat map, but the sides are {grid.field.sides}. Remove it."
            )
        return self.orientations or (4 if grid.dimensions == 2 else 1)

    def _size(self, grid: Grid) -> int:
        count = self._octaves(grid) * self._orientations(grid)
        if count * grid.pixels > MAX_FILTER_VALUES:
            raise InputError(
                f"{count} wavelets of {grid.pixels:,} pixels would take more than 4 GB. Ask for "
                "fewer `octaves` or `orientations`, or use larger pixels."
            )
        return grid.field.channels * math.comb(self._octaves(grid) + 1, 2)

    def _measure(self, grid: Grid) -> Measure:
        from cosmili.statistics.wavelets import wavelets

        return wavelets(grid, self._octaves(grid), self._orientations(grid), self.reduced)


class TextureOptions(GridStatistic):
    """The statistics that the default for maps starts from: spectra, and moments between scales."""

    name: Literal["texture"]

    def _size(self, grid: Grid) -> None:
        return None

    def _measure(self, grid: Grid) -> Measure:
        from cosmili.statistics.texture import texture

        # Only whether a pixel was observed counts, as for maps whose mask is not given.
        return texture(Grid(grid.field, mask=as_mask(grid.weights > 0)))
