"""Data against predictions, as power against wavenumber."""

import numpy as np
from matplotlib.figure import Figure

from cosmili.core.arrays import Array
from cosmili.plotting.predictions import Comparison
from cosmili.plotting.style import log_x_axis
from cosmili.simulators.fields.box import Box


def power_figure(box: Box, shell_bins: Array, comparison: Comparison) -> Figure:
    """The figure, with each bin at the mean wavenumber of its modes."""
    used = shell_bins >= 0
    bins, modes = shell_bins[used], box.modes[used]
    k = np.bincount(bins, modes * box.wavenumbers[used]) / np.bincount(bins, modes)
    figure = comparison.figure(k, "k (h/Mpc)", "P(k) / smooth spectrum")
    log_x_axis(figure.axes[-1], k)
    return figure
