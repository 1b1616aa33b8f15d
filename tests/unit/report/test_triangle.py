import matplotlib.pyplot as plt
import numpy as np
import pytest

from cosmili.readers.chain_formats import Draws
from cosmili.report.triangle import comparison_figure


@pytest.mark.filterwarnings("ignore::matplotlib.MatplotlibDeprecationWarning")  # of GetDist
def test_a_long_legend_covers_no_panel():
    values = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 500)), strict=True))
    chains = {"a chain with a long name, " * 2: Draws(values, np.ones(500))}
    figure = comparison_figure(chains, ["a", "b"], {"a": "a", "b": "b"})
    figure.draw_without_rendering()
    panels = [axes.get_window_extent() for axes in figure.axes]
    assert (len(panels), figure.legends[0].get_window_extent().count_overlaps(panels)) == (3, 0)
    plt.close(figure)
