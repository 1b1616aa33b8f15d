"""Figures of the diagnostics: calibration, training and the design."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.diagnostics.standing import curves_prefix
from cosmili.plotting.style import GREY, plain
from cosmili.problem.prior_section import PriorSection
from cosmili.report.style import PALETTE, drawable, panels
from cosmili.storage.atomic import read_history

MAX_PARAMETERS = 12
MAX_POINTS, MAX_DESIGN_ROWS = 5000, 50_000
BAND: dict[str, Any] = {"color": GREY, "linewidth": 0}


def calibration_figure(
    *, stored: Path, method: str, observation: str, labels: Mapping[str, str]
) -> Figure:
    """Coverage, the ranks of each parameter, and recovered against true values."""
    prefix, label, title = curves_prefix(method, observation), drawable(labels), plain(method)
    with np.load(stored) as found:
        curves = {key.removeprefix(prefix): found[key] for key in found if key.startswith(prefix)}
    names = [key.partition("/")[2] for key in curves if key.startswith("recovered/")]
    if not names:
        figure = Figure(figsize=(5, 1))
        figure.text(0.5, 0.5, f"{title}: calibration could not be tested.", ha="center")
        return figure
    recovered = names[:MAX_PARAMETERS]
    figure, (coverage, ranks, *rest) = panels(
        2 + len(recovered), 3 if len(recovered) < 5 else 4, (2.7, 2.3)
    )
    figure.suptitle(title)
    _rank_curves(coverage, {"expected coverage": curves["coverage"], "TARP": curves["tarp"]})
    coverage.set(xlabel="credibility", ylabel="coverage − credibility")
    _rank_curves(ranks, {f"${label[name]}$": curves[f"parameter/{name}"] for name in names})
    ranks.set(xlabel="rank of the truth", ylabel="share below − rank")
    for axes, name in zip(rest, recovered, strict=True):
        truth, low, median, high = curves[f"recovered/{name}"]
        axes.vlines(truth, low, high, color=PALETTE[0], lw=0.6, alpha=0.5)
        axes.plot(truth, median, ".", color=PALETTE[0], markersize=3)
        axes.axline((np.nanmedian(truth),) * 2, slope=1, color="black", lw=0.7)
        axes.set(xlabel=f"true ${label[name]}$", ylabel="recovered")
    return figure


def _rank_curves(axes: Axes, ranks: Mapping[str, Array]) -> None:
    """Distribution functions less the uniform one, over the band that holds 99% at each point."""
    grid, count = np.linspace(0, 1, 101), len(next(iter(ranks.values())))
    spread = 2.576 * np.sqrt(grid * (1 - grid) / count)
    axes.fill_between(grid, -spread, spread, alpha=0.25, **BAND)
    for i, (name, values) in enumerate(ranks.items()):
        below = np.searchsorted(np.sort(values), grid) / count
        axes.plot(grid, below - grid, color=PALETTE[i % len(PALETTE)], lw=1, label=name)
    if len(ranks) <= len(PALETTE):
        axes.legend(
            frameon=False,
            fontsize=7,
            ncols=4,
            loc="lower center",
            columnspacing=1,
            handlelength=1.2,
            bbox_to_anchor=(0.5, 0.98),
        )


def training_figure(*, members: Mapping[str, list[Path]]) -> Figure:
    histories = {method: list(map(read_history, each)) for method, each in members.items()}
    figure, all_axes = panels(len(histories), 3, (2.9, 2.4))
    for axes, (method, ensemble) in zip(all_axes, histories.items(), strict=True):
        if not any(history["training_loss"] for history in ensemble):
            axes.set_axis_off()
            axes.set_title(plain(method))
            axes.text(0.5, 0.5, "An emulator:\nno network was trained.", ha="center", va="center")
            continue
        for kind, colour in (("training", GREY), ("validation", PALETTE[0])):
            for i, history in enumerate(ensemble):
                losses = np.array(history[f"{kind}_loss"], dtype=float)
                axes.plot(
                    np.arange(1, len(losses) + 1),
                    losses,
                    color=colour,
                    lw=1,
                    label=None if i else kind,
                )
        # The first epochs are far off, and would flatten the rest.
        late = np.array(
            [
                v
                for h in ensemble
                for k in ("training_loss", "validation_loss")
                for v in h[k][len(h[k]) // 10 :]
            ],
            dtype=float,
        )
        if np.isfinite(late).any() and (span := np.nanmax(late) - np.nanmin(late)):
            axes.set_ylim(np.nanmin(late) - 0.1 * span, np.nanmax(late) + 0.3 * span)
        axes.set(title=plain(method), xlabel="epoch", ylabel="loss")
        axes.legend(frameon=False)
    return figure


def design_figure(*, shards: list[Path], prior: PriorSection, labels: Mapping[str, str]) -> Figure:
    """Where the simulations lie and fail, for the parameters that failure depends on most."""
    from cosmili.storage.sets import SimulationSet
    from cosmili.storage.shards import rows_per_chunk  # no other figure needs zarr

    simulations, built, label = SimulationSet(shards), prior.build(), drawable(labels)
    count = min(MAX_DESIGN_ROWS, len(simulations))
    if simulations.failed:  # only the data tell which, and those may be large
        count = min(count, 16 * rows_per_chunk(simulations.row_shape))
        valid = valid_rows(simulations.read("x", 0, count))
    else:
        valid = np.ones(count, bool)
    theta = simulations.read("theta", 0, count)
    columns = dict(zip(built.free_names, theta[:, built.free_columns].T, strict=True))

    def influence(name: str) -> float:
        bins = np.array_split(valid[np.argsort(columns[name])], min(10, len(valid)))
        return -float(np.std([rows.mean() for rows in bins]))

    names = sorted(columns, key=influence)[:MAX_PARAMETERS]
    figure, all_axes = panels(len(names) + (len(names) > 1), 4)
    for axes, name in zip(all_axes, names, strict=False):
        edges = np.histogram_bin_edges(columns[name], 25)
        for rows, colour, kind in ((slice(None), GREY, "all"), (~valid, PALETTE[1], "failed")):
            axes.stairs(
                np.histogram(columns[name][rows], edges)[0],
                edges,
                fill=True,
                color=colour,
                label=kind,
            )
        axes.set(xlabel=f"${label[name]}$", ylabel="simulations")
    if not valid.all():
        entries = all_axes[0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside upper center", ncols=2, frameon=False)
    if len(names) > 1:
        first, second = (columns[name][:MAX_POINTS] for name in names[:2])
        for rows, colour in ((valid[:MAX_POINTS], GREY), (~valid[:MAX_POINTS], PALETTE[1])):
            all_axes[-1].plot(
                first[rows], second[rows], ".", markersize=1.5, color=colour, rasterized=True
            )
        all_axes[-1].set(xlabel=f"${label[names[0]]}$", ylabel=f"${label[names[1]]}$")
    return figure
