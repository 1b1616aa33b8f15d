"""Data against the simulations from each method's posterior."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cosmili.core.arrays import Array
from cosmili.plotting.style import GREY, plain

MAX_POINTS, MAX_PARTS = 5000, 6
RESIDUAL_LABEL = "(data − prediction) / σ"
OUTER_OPACITY = 0.35
LEGEND_CHARACTERS_PER_INCH = 15


@dataclass(frozen=True)
class Comparison:
    """`bands` holds the quantiles at −2σ, −σ, 0, σ and 2σ of each method, the most trusted first.

    They are NaN for a method whose simulations all failed.
    """

    x: Array
    bands: Mapping[str, Array]
    colour: Mapping[str, str]

    def at(self, positions: Array | list[int]) -> Self:
        bands = {method: quantiles[:, positions] for method, quantiles in self.bands.items()}
        return replace(self, x=self.x[positions], bands=bands)

    def rescaled(self, factor: Array | float = 1.0, offset: Array | float = 0.0) -> Self:
        """With a positive factor, the residuals stay as they are."""
        bands = {method: factor * quantiles + offset for method, quantiles in self.bands.items()}
        return replace(self, x=factor * self.x + offset, bands=bands)

    @property
    def trusted(self) -> str:
        """The method whose bands are drawn."""
        return max(self.bands, key=lambda method: bool(np.isfinite(self.bands[method]).any()))

    @property
    def residuals(self) -> dict[str, Array]:
        return {
            method: (self.x - median) / np.where(high > low, (high - low) / 2, np.nan)
            for method, (_, low, median, high, _) in self.bands.items()
        }

    @property
    def residual_reach(self) -> float:
        """The half height of axes that show every residual."""
        sizes = np.abs(list(self.residuals.values()))
        return 1.15 * np.max(sizes, where=np.isfinite(sizes), initial=3)

    def figure(self, abscissa: Array, x_label: str, y_label: str) -> Figure:
        """Two axes: the values, above their residuals."""
        figure = Figure(figsize=(7.5, 4.4), layout="constrained")
        values, residuals = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        self.draw(values, residuals, abscissa, small=len(abscissa) >= 50)
        values.set_ylabel(y_label)
        residuals.set(xlabel=x_label, ylabel=RESIDUAL_LABEL)
        self.add_legend(figure, loc="outside lower center")
        return figure

    def draw(self, values: Axes, residuals: Axes, abscissa: Array, *, small: bool) -> None:
        size = 2 if small else 4
        lowest, low, _, high, highest = self.bands[self.trusted]
        values.vlines(abscissa, lowest, highest, color=GREY, alpha=OUTER_OPACITY, lw=1.5 * size)
        values.vlines(abscissa, low, high, color=GREY, lw=1.5 * size)
        values.plot(abscissa, self.x, "ko", markersize=0.8 * size)
        for sigmas in (1, 2):
            residuals.axhspan(-sigmas, sigmas, alpha=0.15, color=GREY, linewidth=0)
        for method, residual in self.residuals.items():
            residuals.plot(abscissa, residual, "o", markersize=size, color=self.colour[method])

    def add_legend(self, figure: Figure, **placement: Any) -> None:
        def dot(colour: str) -> Line2D:
            return Line2D([], [], color=colour, marker="o", markersize=4, linestyle="none")

        entries = [
            ("data", dot("black")),
            (f"{self.trusted}: 68%", Line2D([], [], color=GREY, lw=5)),
            (f"{self.trusted}: 95%", Line2D([], [], color=GREY, lw=5, alpha=OUTER_OPACITY)),
            *((method, dot(self.colour[method])) for method in self.bands),
        ]
        # A handle and the gaps around it are as wide as five characters.
        widest = 5 + max(len(label) for label, _ in entries)
        figure.legend(
            [handle for _, handle in entries],
            [plain(label) for label, _ in entries],
            ncols=max(1, int(LEGEND_CHARACTERS_PER_INCH * figure.get_figwidth() / widest)),
            frameon=False,
            handlelength=1,
            **placement,
        )


def predictions_figure(x: Array, bands: Mapping[str, Array], colour: Mapping[str, str]) -> Figure:
    """For data of any meaning and shape, by their position."""
    return parts_figure(Comparison(x.ravel(), bands, colour), {"": x.size})


def parts_figure(comparison: Comparison, sizes: Mapping[str, int]) -> Figure:
    """The values of each part by their position in it, above their residuals."""
    count = min(len(sizes), MAX_PARTS)
    figure = Figure(figsize=(7.5, 1.2 + 3.2 * count), layout="constrained")
    panels = figure.subplots(2 * count, height_ratios=[3, 2] * count).reshape(count, 2)
    starts = np.cumsum([0, *sizes.values()])
    for (values, residuals), (name, size), start in zip(
        panels, sizes.items(), starts, strict=False
    ):
        positions = np.arange(0, size, -(-size // MAX_POINTS))
        shown = comparison.at(start + positions)
        shown.draw(values, residuals, positions + 1, small=len(positions) >= 50)
        values.sharex(residuals)
        values.tick_params(labelbottom=False)
        values.set_ylabel("value")
        residuals.set_xlabel(f"position in {plain(name) or 'the data vector'}")
        residuals.set_ylabel(RESIDUAL_LABEL)
        residuals.locator_params("x", integer=True)
        median = shown.bands[shown.trusted][2]
        if median.min() > 0 and shown.x.min() > 0 and shown.x.max() > 100 * shown.x.min():
            values.set_yscale("log")
    comparison.add_legend(figure, loc="outside lower center")
    return figure
