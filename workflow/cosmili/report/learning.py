"""What more simulations would buy, from the learning curve of a cross-validation."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cosmili.plotting.style import plain
from cosmili.report.style import PALETTE, panels
from cosmili.storage.atomic import read_history


def learning_figure(*, members: Mapping[str, Path]) -> Figure:
    found = {label: read_history(member).get("learning_curve") for label, member in members.items()}
    curves = {label: curve for label, curve in found.items() if curve}
    if not curves:
        figure = Figure(figsize=(5, 1))
        figure.text(0.5, 0.5, "No learning curve could be measured.", ha="center")
        return figure
    figure, (axes,) = panels(1, 1, (4.4, 2.5))
    ticks: set[int] = set()
    for (label, curve), colour in zip(curves.items(), cycle(PALETTE)):
        counts, density = curve["simulations"], curve["log_density"]
        doubled, expected = 2 * counts[-1], density[-1] + curve["gain_if_doubled"]
        axes.plot(counts, density, "o-", color=colour, markersize=4, lw=1, label=plain(label))
        axes.plot([counts[-1], doubled], [density[-1], expected], ":", color=colour, lw=1)
        axes.errorbar(
            doubled, expected, curve["gain_error"], fmt="o", color=colour, mfc="white", ms=4, lw=1
        )
        ticks = ticks or {*counts, doubled}
    axes.set(xscale="log", ylabel="information gained, nats")
    axes.set_xlabel("simulations in one fold's training set")
    axes.set_xticks(sorted(ticks), [f"{count:,.0f}" for count in sorted(ticks)])
    axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(frameon=False, loc="outside right upper")
    return figure
