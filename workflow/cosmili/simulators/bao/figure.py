"""Data against predictions, with a panel for each kind of distance."""

import numpy as np
from matplotlib.figure import Figure

from cosmili.plotting.predictions import RESIDUAL_LABEL, Comparison
from cosmili.simulators.bao.measurements import Measurements


def distances_figure(measured: Measurements, comparison: Comparison) -> Figure:
    kinds = sorted(set(measured.quantities))
    figure = Figure(figsize=(2 + 2.4 * len(kinds), 4.4), layout="constrained")
    panels = figure.subplots(2, len(kinds), sharex=True, height_ratios=[3, 2], squeeze=False)
    for kind, (values, residuals) in zip(kinds, panels.T, strict=True):
        rows = np.flatnonzero(np.array(measured.quantities) == kind)
        comparison.at(rows).draw(values, residuals, measured.z[rows], small=False)
        values.set_ylabel(rf"$D_\mathrm{{{kind[1]}}} / r_\mathrm{{d}}$")
        residuals.set(xlabel="redshift", ylim=comparison.residual_reach * np.array([-1, 1]))
    panels[1, 0].set_ylabel(RESIDUAL_LABEL)
    comparison.add_legend(figure, loc="outside lower center")
    return figure
