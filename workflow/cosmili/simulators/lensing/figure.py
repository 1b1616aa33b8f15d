"""Data against predictions, in a panel for each statistic and pair of bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cosmili.core.arrays import Array
from cosmili.plotting.predictions import RESIDUAL_LABEL, Comparison
from cosmili.plotting.style import log_x_axis
from cosmili.readers.surveys.survey import Entry, Pair, Statistic

MAX_COLUMNS, MAX_PANELS = 5, 60
# In inches. The layout is fixed, as Matplotlib's own would take seconds to fit so many axes.
WIDTH, PANEL_WIDTHS, PANEL_HEIGHTS = 9.5, (1.4, 6.6), (1.45, 3.7)
LEFT, TOP, LEGEND, COLUMN_GAP, ROW_GAP, LABEL_GAP = 0.8, 0.1, 0.5, 0.42, 0.1, 0.4
PAGE_HEIGHT, LEAST_HEIGHT = 12.5, 1.0  # a page's, for that width
RESIDUAL_SHARE, LABEL_HEADROOM = 0.33, 0.25


class Quantity(NamedTuple):
    """A statistic times the power of its scale that keeps it level."""

    power: int
    label: str
    scale_label: str


QUANTITIES: dict[Statistic, Quantity] = {
    "cl": Quantity(1, "ℓ C(ℓ)", "ℓ"),
    "bandpower": Quantity(-1, r"$(P_\mathrm{E} / \ell)$", "ℓ"),
    "xi+": Quantity(1, "θ ξ₊", "θ (arcmin)"),
    "xi-": Quantity(1, "θ ξ₋", "θ (arcmin)"),
    "cosebis": Quantity(0, "$E_n$", "n"),
    "cl_gs": Quantity(1, r"ℓ $C_\mathrm{gs}$", "ℓ"),
    "cl_gg": Quantity(1, r"ℓ $C_\mathrm{gg}$", "ℓ"),
    "gammat": Quantity(1, r"θ $\gamma_\mathrm{t}$", "θ (arcmin)"),
    "wtheta": Quantity(1, "θ w(θ)", "θ (arcmin)"),
}


def pairs_figure(entries: Sequence[Entry], comparison: Comparison) -> Figure | None:
    """The figure, with rows for each statistic, or None if it would have too many panels."""
    blocks = _positions(entries)
    counts = [len(pairs) for pairs in blocks.values()]
    if sum(counts) > MAX_PANELS:
        return None
    columns = -(-max(counts) // -(-max(counts) // MAX_COLUMNS))  # as even as rows can be
    rows = [-(-count // columns) for count in counts]
    width = min((WIDTH - LEFT) / columns - COLUMN_GAP, PANEL_WIDTHS[-1])
    height = float(np.interp(width, PANEL_WIDTHS, PANEL_HEIGHTS))
    margins = TOP + sum(rows) * ROW_GAP + len(rows) * LABEL_GAP + LEGEND
    height = max(min(height, (PAGE_HEIGHT - margins) / sum(rows)), LEAST_HEIGHT)
    size = LEFT + columns * (width + COLUMN_GAP), margins + sum(rows) * height
    figure, top = Figure(figsize=size), size[1] - TOP
    scales = np.array([entry.scale for entry in entries])
    for (statistic, pairs), count in zip(blocks.items(), rows, strict=True):
        corners = [
            (LEFT + column * (width + COLUMN_GAP), top - row * (height + ROW_GAP) - height)
            for row in range(count)
            for column in range(columns)
        ]
        boxes = np.array([(*corner, width, height) for corner in corners]) / np.tile(size, 2)
        _draw_block(figure, boxes, columns, QUANTITIES[statistic], pairs, scales, comparison)
        top -= count * (height + ROW_GAP) + LABEL_GAP
    # It hangs from the last row, so that a long one cannot cover any panel.
    comparison.add_legend(figure, loc="upper center", bbox_to_anchor=(0.5, LEGEND / size[1]))
    return figure


def _positions(entries: Sequence[Entry]) -> dict[Statistic, dict[Pair, list[int]]]:
    blocks: dict[Statistic, dict[Pair, list[int]]] = {}
    for position, entry in enumerate(entries):
        blocks.setdefault(entry.statistic, {}).setdefault(entry.pair, []).append(position)
    return {each: dict(sorted(blocks[each].items())) for each in QUANTITIES if each in blocks}


def _draw_block(
    figure: Figure,
    boxes: Array,
    columns: int,
    quantity: Quantity,
    pairs: dict[Pair, list[int]],
    scales: Array,
    comparison: Comparison,
) -> None:
    """The panels of one statistic, which share a unit and the ranges of scales and residuals."""
    everywhere = np.concatenate(list(pairs.values()))
    factors = scales**quantity.power
    largest = np.abs(comparison.x * factors)[everywhere].max()
    exponent = int(np.floor(np.log10(largest or 1)))
    reach = comparison.at(everywhere).residual_reach
    tick = float(f"{reach / 2:.1g}")
    for number, ((first, second), kept) in enumerate(pairs.items()):
        left, bottom, width, height = boxes[number]
        lower = RESIDUAL_SHARE * height
        values = figure.add_axes((left, bottom + lower, width, height - lower))
        residuals = figure.add_axes((left, bottom, width, lower))
        shown = comparison.at(kept).rescaled(factors[kept] / 10.0**exponent)
        shown.draw(values, residuals, scales[kept], small=columns > 2)
        for axes in (values, residuals):
            if quantity.power:
                log_x_axis(axes, scales[everywhere])
            else:
                axes.set_xlim(0.5, scales[everywhere].max() + 0.5)
                axes.locator_params("x", integer=True)
            axes.tick_params(labelsize=7 if columns > 2 else None, length=2, pad=2)
        low, high = values.get_ylim()
        values.set(xticks=[], ylim=(low, high + LABEL_HEADROOM * (high - low)))
        values.locator_params("y", nbins=5, steps=[1, 2, 5])
        pair = f"{first + 1}-{second + 1}"
        values.text(0.03, 0.96, pair, transform=values.transAxes, va="top", fontsize=8)
        residuals.set(ylim=(-reach, reach), yticks=[-tick, 0, tick])
        if number % columns == 0:
            unit = f" / $10^{{{exponent}}}$" if exponent else ""
            values.set_ylabel(quantity.label + unit, fontsize=8)
            residuals.set_ylabel("Δ / σ" if columns > 1 else RESIDUAL_LABEL, fontsize=8)
        if number >= len(pairs) - columns:
            residuals.set_xlabel(quantity.scale_label, labelpad=1)
        else:
            residuals.tick_params(labelbottom=False)
