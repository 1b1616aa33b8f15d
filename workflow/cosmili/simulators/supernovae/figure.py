"""Data against predictions, as a Hubble diagram."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from cosmili.plotting.predictions import Comparison
from cosmili.plotting.style import log_x_axis, plain
from cosmili.simulators.supernovae.catalogue import Catalogue

CURVE_COLOUR = "#D55E00"


def hubble_diagram(
    catalogue: Catalogue, nuisances: Mapping[str, float], comparison: Comparison
) -> Figure:
    """The figure. Data and predictions are standardised alike, so `nuisances` move no residual."""
    correction = sum(value * catalogue.responses[name] for name, value in nuisances.items())
    moduli = comparison.rescaled(offset=-correction)
    figure = moduli.figure(catalogue.z, "redshift $z$", r"distance modulus $\mu$")
    # Hundreds of supernovae hide their bands, so the median goes over them as a curve.
    order, method = np.argsort(catalogue.z), moduli.trusted
    curve = catalogue.z[order], moduli.bands[method][2, order]
    figure.axes[0].plot(*curve, color=CURVE_COLOUR, lw=0.8, label=plain(f"{method}: median"))
    figure.axes[0].legend(frameon=False, loc="upper left")
    log_x_axis(figure.axes[-1], catalogue.z)
    return figure
