"""Data against predictions, on the user's axis, the simulator's own, or else by position."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cosmili.core.arrays import Array
from cosmili.core.parts import WHOLE
from cosmili.plotting.predictions import Comparison, Panel, by_position, panels_figure
from cosmili.plotting.style import plain, with_mathematics
from cosmili.problem.model import Model
from cosmili.problem.shapes import Shapes
from cosmili.report.axis import DataAxis
from cosmili.report.options import Appearance
from cosmili.report.style import method_colours


def predictions_figure(
    *,
    model: Model,
    data: Path,
    observations: Path,
    predictions: Mapping[str, Path],
    contours: Mapping[str, str],
    axes: Mapping[str, DataAxis],
    look: Appearance,
    probe: str = "",
) -> Figure:
    """`predictions` begins with the most trusted method. `probe` is one of a joint simulator."""
    stored = {method: dict(np.load(path)) for method, path in predictions.items()}
    first = next(iter(stored.values()))
    colours = method_colours(contours, (), look.colours) | look.colours
    titles = {method: look.legend.get(method, method) for method in stored}
    if len(set(titles.values())) < len(titles):
        titles = {method: method for method in stored}
    whole = Comparison(
        first["x"] if "x" in first else np.load(data).ravel(),  # format 1 stored only the bands
        {titles[method]: each["bands"] for method, each in stored.items()},
        {titles[method]: colours[method] for method in stored},
    )
    sizes = json.loads(str(first.get("parts", "{}"))) or {WHOLE: whole.x.size}
    places = np.split(np.arange(whole.x.size), np.cumsum([*sizes.values()])[:-1])
    parts = dict(zip(sizes, places, strict=True))
    if probe:
        parts = _of_probe(parts, probe)
    axes = {name or Shapes.read(observations).raw[0]: axis for name, axis in axes.items()}
    if list(parts) == [name := probe or WHOLE] and name not in axes:
        own, options = whole.at(parts[name]), model.options.of_part(probe) or model.options
        if figure := options.predictions_figure(own.x, own.bands, own.colour):
            return figure
    panels = [panel for name in parts for panel in _panels(name, parts[name], axes.get(name))]
    return panels_figure(whole, panels)


def _of_probe(parts: Mapping[str, Array], label: str) -> dict[str, Array]:
    """A part's name ends a phrase if it is a map, and has the probe's first if that has several."""
    named = [name for name in parts if name.split()[-1] == label]
    named = named or [name for name in parts if name.split()[-1].startswith(f"{label}-")]
    return {name: parts[name] for name in named}


def _panels(name: str, positions: Array, axis: DataAxis | None) -> Iterator[Panel]:
    name = "" if name == WHOLE else name
    if axis is None:
        yield by_position(name, positions)
        return
    values, labels = axis.read(), (with_mathematics(axis.label), with_mathematics(axis.data_label))
    rows = positions.reshape(-1, len(values))
    for number, row in enumerate(rows, start=1):
        title = ", ".join(filter(None, [plain(name), f"row {number}" * (len(rows) > 1)]))
        yield Panel(row, values, *labels, axis.is_logarithmic(values), title)
