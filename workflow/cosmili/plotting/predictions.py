"""Data against the simulations from each method's posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cosmili.core.arrays import Array
from cosmili.plotting.style import GREY, log_x_axis, plain

MAX_POINTS, MAX_PANELS, MAX_IN_ONE_COLUMN = 5000, 12, 2
WIDTH = 7.5  # inches: about that of a journal's page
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
        figure = Figure(figsize=(WIDTH, 4.4), layout="constrained")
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
            # The first lies underneath, and would be hidden by any that agree with it.
            shown = size * (1.5 if method == self.trusted and len(self.bands) > 1 else 1)
            residuals.plot(abscissa, residual, "o", markersize=shown, color=self.colour[method])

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


class Panel(NamedTuple):
    """Some of the data, and what they are drawn against."""

    positions: Array  # within the data
    abscissa: Array
    x_label: str
    y_label: str = "value"
    logarithmic: bool = False
    title: str = ""


def by_position(name: str, positions: Array) -> Panel:
    """For a part of any meaning and shape."""
    label = f"position in {plain(name) or 'the data vector'}"
    return Panel(positions, np.arange(1, len(positions) + 1), label)


def panels_figure(comparison: Comparison, panels: Sequence[Panel]) -> Figure:
    """The values of each, above their residuals."""
    count = min(len(panels), MAX_PANELS)
    columns = 1 if count <= MAX_IN_ONE_COLUMN else 2 if count <= MAX_PANELS / 2 else 3
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH, 0.8 + (4.1 - 0.6 * columns) * rows), layout="constrained")
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[3, 2] * rows)
    for number, panel in enumerate(panels[:count]):
        row, column = divmod(number, columns)
        values, residuals = (figure.add_subplot(grid[2 * row + i, column]) for i in range(2))
        kept = slice(None, None, -(-len(panel.positions) // MAX_POINTS))
        shown, abscissa = comparison.at(panel.positions[kept]), panel.abscissa[kept]
        shown.draw(values, residuals, abscissa, small=columns * len(abscissa) >= 50)
        values.sharex(residuals)
        values.tick_params(labelbottom=False)
        values.set_ylabel(panel.y_label)
        values.set_title(panel.title, fontsize="medium")
        residuals.set(xlabel=panel.x_label, ylabel=RESIDUAL_LABEL if columns == 1 else "Δ / σ")
        residuals.set_ylim(-shown.residual_reach, shown.residual_reach)
        if panel.logarithmic:
            log_x_axis(residuals, abscissa)
        elif not np.any(abscissa % 1):
            residuals.locator_params("x", integer=True)
        median = shown.bands[shown.trusted][2]
        if median.min() > 0 and shown.x.min() > 0 and shown.x.max() > 100 * shown.x.min():
            values.set_yscale("log")
    if count < len(panels):
        figure.suptitle(f"The first {count} of {len(panels):,} panels", fontsize="medium")
    comparison.add_legend(figure, loc="outside lower center")
    return figure
