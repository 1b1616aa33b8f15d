"""Data against predictions, with a panel for each kind of distance."""

import numpy as np
from matplotlib.figure import Figure

from cosmili.plotting.predictions import RESIDUAL_LABEL, WIDTH, Comparison
from cosmili.simulators.bao.measurements import Measurements


def distances_figure(measured: Measurements, comparison: Comparison) -> Figure:
    kinds = sorted(set(measured.quantities))
    of_kind = [np.flatnonzero(np.array(measured.quantities) == kind) for kind in kinds]
    figure = Figure(figsize=(min(2 + 2.4 * len(kinds), WIDTH), 4), layout="constrained")
    panels = figure.subplots(
        2,
        len(kinds),
        sharex="col",
        height_ratios=[3, 2],
        width_ratios=[min(len(rows), 4) + 1 for rows in of_kind],
        squeeze=False,
    )
    for kind, rows, (values, residuals) in zip(kinds, of_kind, panels.T, strict=True):
        comparison.at(rows).draw(values, residuals, measured.z[rows], small=False)
        values.set_ylabel(rf"$D_\mathrm{{{kind[1]}}} / r_\mathrm{{d}}$")
        residuals.set_xlim(measured.z[rows].min() - 0.15, measured.z[rows].max() + 0.15)
        residuals.set(xlabel="redshift", ylim=comparison.residual_reach * np.array([-1, 1]))
    panels[1, 0].set_ylabel(RESIDUAL_LABEL)
    comparison.add_legend(figure, loc="outside lower center")
    return figure
