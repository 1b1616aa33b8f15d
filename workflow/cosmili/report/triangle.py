"""Posteriors in GetDist triangles."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy
from getdist import MCSamples, plots
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from cosmili.core.circle import circular_mean, unwrapped
from cosmili.core.quiet import quietly
from cosmili.plotting.style import GREY, plain
from cosmili.problem.columns import Columns
from cosmili.readers.chain_formats import Draws
from cosmili.readers.chains import OtherChain
from cosmili.report.options import Appearance
from cosmili.report.smoothing import Samples
from cosmili.report.style import PALETTE, drawable, method_colours
from cosmili.report.tables import presentable
from cosmili.storage.atomic import read_json

MAX_PARAMETERS = 7
PRIOR_COLOUR = "#d9d0bb"


class Layer(NamedTuple):
    draws: Draws
    legend: str
    colour: str
    filled: bool = False
    dashed: bool = False


def triangle_figure(
    *,
    summary: Path,
    observation: str,
    chains: Mapping[str, Path],
    contours: Mapping[str, str],
    overlay: Mapping[str, OtherChain],
    with_prior: bool,
    columns: Columns,
    labels: Mapping[str, str],
    chosen: list[str],
    look: Appearance,
) -> Figure:
    """Every method at one observation."""
    results = read_json(summary)["observations"][observation]
    names, blind = chosen or _best_constrained(columns, results), _is_blind(results)
    overlay = {} if blind else overlay
    colour = method_colours(contours, [f"overlay {title}" for title in overlay], look.colours)
    # The reference goes underneath, filled, and the others over it as lines.
    methods = sorted(
        filter(lambda m: presentable(results[m]), results), key=lambda m: colour[m] != GREY
    )
    layers = [
        Layer(
            _exported(chains[method], columns, blind),
            _legend_entry(method, results[method], look),
            look.colours.get(method, colour[method]),
            filled=colour[method] == GREY or len(methods) + len(overlay) == 1,
            dashed=contours[method] == "dashed",
        )
        for method in methods
    ]
    for title, other in overlay.items():
        draws, legend = other.read(columns.expressions), plain(look.legend.get(title, title))
        if set(names) & set(draws.values):
            layers.append(Layer(draws, legend, look.colours.get(title, colour[f"overlay {title}"])))
    if blind:
        return _draw(_offsets(labels), names, layers, {}, look.model_copy(update={"limits": {}}))
    layers = [_prior(columns), *layers] if with_prior and layers else layers
    return _draw(labels, names, layers, {"black": _truth(next(iter(results.values())))}, look)


def observations_figure(
    *,
    summary: Path,
    method: str,
    chains: Mapping[str, Path],
    columns: Columns,
    labels: Mapping[str, str],
    chosen: list[str],
    look: Appearance,
) -> Figure:
    """One method at a few observations that are not blind, over the prior."""
    observations = read_json(summary)["observations"]
    results = {name: observations[name][method] for name in chains}
    colour = dict(zip(results, PALETTE, strict=False))
    layers = [
        Layer(
            _exported(chains[name], columns, blind=False),
            _legend_entry(name, result | {"simulations": 0}, look),
            colour[name],
        )
        for name, result in results.items()
        if presentable(result)
    ]
    truths = {colour[name]: _truth(result) for name, result in results.items()}
    names = chosen or _best_constrained(columns, results)
    return _draw(labels, names, layers and [_prior(columns), *layers], truths, look)


def comparison_figure(
    chains: Mapping[str, Draws], names: list[str], labels: Mapping[str, str]
) -> Figure:
    layers = [
        Layer(draws, plain(title), colour, filled=len(chains) < 4)
        for (title, draws), colour in zip(chains.items(), cycle(PALETTE))
        if set(names) & set(draws.values)
    ]
    return _draw(labels, names, layers, {}, Appearance())


def _best_constrained(columns: Columns, results: Mapping[str, Any]) -> list[str]:
    """In the config's order. Of two that are one, such as Ω_c and Ω_c + 0.05, the first."""
    prior = columns(columns.prior.draw(2000, np.random.default_rng(0)))
    constraints = next(iter(results.values()))["constraints"]
    varying = [name for name, values in prior.items() if np.nanmax(values) > np.nanmin(values)]
    ranks = scipy.stats.rankdata(np.nan_to_num([prior[name] for name in varying]), axis=1)
    twins = np.tril(np.abs(np.atleast_2d(np.corrcoef(ranks))) > 1 - 1e-9, -1).any(axis=1)
    varying = [name for name, twin in zip(varying, twins, strict=True) if not twin]
    best = sorted(varying, key=lambda name: constraints[name]["sd"] / np.nanstd(prior[name]))
    return [name for name in varying if name in best[:MAX_PARAMETERS]]


@quietly()
def _draw(
    labels: Mapping[str, str],
    names: list[str],
    layers: list[Layer],
    truths: Mapping[str, Mapping[str, float]],
    look: Appearance,
) -> Figure:
    """`truths` are by the colour of their lines."""
    if not layers:
        figure = Figure(figsize=(5, 1))
        figure.text(0.5, 0.5, "No chain has enough effective samples to draw.", ha="center")
        return figure
    label, circles = drawable(labels), _circles(layers)
    width = look.width or min(max(1.9 * len(names), 6.5), 12)
    plotter, text = plots.get_subplot_plotter(width_inch=width), min(max(2.3 * width, 8), 11)
    plotter.settings.scaling = look.width is None  # else the sizes below hold in print
    plotter.settings.axes_fontsize, plotter.settings.axes_labelsize = text, 14 / 11 * text
    plotter.settings.legend_fontsize, plotter.settings.figure_legend_frame = text, False
    plotter.settings.linewidth_contour = plotter.settings.linewidth = 1.3
    samples = [_samples(_turned(layer.draws, circles), names, label) for layer in layers]
    every = {each.name: each for one in samples for each in one.getParamNames().names}
    plotter.triangle_plot(
        samples,
        [every[name] for name in names],
        filled=[layer.filled for layer in layers],
        contour_colors=[layer.colour for layer in layers],
        contour_ls=["--" if layer.dashed else "-" for layer in layers],
        legend_labels=[layer.legend for layer in layers],
        legend_loc="upper right",
        param_limits=dict(look.limits),
    )
    for colour, truth in truths.items():
        turned = {n: unwrapped(np.array(truth[n]), *circles[n]) for n in circles if n in truth}
        plotter.add_param_markers({**truth, **turned}, color=colour, lw=0.8, ls=":")
    _uncover(plotter.fig, plotter.legend)
    return plotter.fig


def _uncover(figure: Figure, legend: Legend) -> None:
    """A legend that is too large for the empty corner goes above the panels."""
    panels = [axes.get_window_extent() for axes in figure.axes]
    if legend.get_window_extent().count_overlaps(panels):
        legend.set_loc("lower left")
        top = max(figure.axes, key=lambda axes: axes.get_position().y1)
        legend.set_bbox_to_anchor((0, 1.02), top.transAxes)


def _circles(layers: Sequence[Layer]) -> dict[str, tuple[Any, float]]:
    """Each periodic parameter's ends, and the centre of a range that shows the posterior whole."""
    found = {}
    for draws in (layer.draws for layer in layers[::-1] if layer.colour != PRIOR_COLOUR):
        for name in draws.periodic & draws.values.keys():
            ends: Any = draws.ranges[name]
            centre = float(circular_mean(draws.values[name], ends, draws.weights))
            found[name] = ends, centre - np.ptp(ends) * (ends[1] - centre < np.ptp(ends) / 20)
    return found


def _turned(draws: Draws, circles: Mapping[str, tuple[Any, float]]) -> Draws:
    values, ranges = dict(draws.values), dict(draws.ranges)
    for name in circles.keys() & values:
        ends, centre = circles[name]
        values[name] = unwrapped(values[name], ends, centre)
        ranges[name] = centre - np.ptp(ends) / 2, centre + np.ptp(ends) / 2
    return replace(draws, values=values, ranges=ranges)


def _is_blind(results: Mapping[str, Any]) -> bool:
    return any(result.get("blind") for result in results.values())


def _offsets(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: rf"\Delta {label}" for name, label in drawable(labels).items()}


def _truth(result: Mapping[str, Any]) -> dict[str, float]:
    return {name: c["truth"] for name, c in result["constraints"].items() if "truth" in c}


def _legend_entry(name: str, result: Mapping[str, Any], look: Appearance) -> str:
    count = f", {result['simulations']:,} simulations" if result["simulations"] else ""
    verdict = "" if result["verdict"] == "pass" else f" ({result['verdict']})"
    return plain(look.legend.get(name, name + count)) + verdict


def _exported(path: Path, columns: Columns, blind: bool) -> Draws:
    """As the user gets it, and so centred if it is blind."""
    weights, _, *values = np.loadtxt(path, ndmin=2).T
    named = dict(zip(columns.names, values, strict=True))
    if blind:
        return Draws(named, weights)
    return Draws(
        named,
        weights,
        columns.ends_of(named) | columns.bounds.periodic,
        frozenset(columns.bounds.periodic),
    )


def _prior(columns: Columns) -> Layer:
    values = columns(theta := columns.prior.draw(100_000, np.random.default_rng(0)))
    return Layer(
        Draws(values, np.ones(len(theta)), columns.ends_of(values)), "prior", PRIOR_COLOUR, True
    )


def _samples(draws: Draws, names: list[str], labels: Mapping[str, str]) -> MCSamples:
    names = [name for name in names if name in draws.values]
    values = np.column_stack([draws.values[name] for name in names])
    finite = np.isfinite(values).all(axis=1)
    return Samples(
        samples=values[finite],
        weights=draws.weights[finite] / draws.weights.mean(),
        names=names,
        labels=[labels[name] for name in names],
        ranges={name: list(draws.ranges[name]) for name in names if name in draws.ranges},
        sampler="uncorrelated",
    )
