import matplotlib.pyplot as plt
import numpy as np
import pytest
from getdist import MCSamples

from cosmili.readers.chain_formats import Draws
from cosmili.report.smoothing import Samples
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


@pytest.mark.parametrize("correlation", [0.5, -0.97, 0.995])
def test_contours_on_the_coarser_grid_enclose_the_same_area_as_getdists(correlation):
    covariance = [[1, correlation], [correlation, 1]]
    draws = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 10_000)

    def areas(kind):
        density = kind(samples=draws, sampler="uncorrelated").get2DDensityGridData(0, 1)
        return [(level < density.P).sum() * density.spacing for level in density.contours[:2]]

    assert areas(Samples) == pytest.approx(areas(MCSamples), rel=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_two_thin_arcs_are_not_smoothed_into_blobs(seed):
    rng = np.random.default_rng(seed)
    radius = rng.normal(1.6, 0.02, 10_000)
    angle = rng.normal(np.pi / 4, 0.3, 10_000) + np.pi * (rng.random(10_000) < 0.4)
    draws = (radius * [np.cos(angle), np.sin(angle)]).T
    density = Samples(samples=draws, sampler="uncorrelated").get2DDensityGridData(0, 1)
    area = (density.contours[1] < density.P).sum() * density.spacing
    assert area == pytest.approx(2 * np.pi * 0.02 * 1.6 * 0.3 * 5.99, rel=0.4)


def test_a_flat_posterior_keeps_getdists_own_smoothing():
    given = {"samples": np.random.default_rng(0).random((10_000, 2)), "names": ["a", "b"]}
    given |= {"ranges": {"a": [0, 1], "b": [0, 1]}, "sampler": "uncorrelated"}
    ours, theirs = (kind(**given).get2DDensityGridData(0, 1).P for kind in (Samples, MCSamples))
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("scatter", [1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize("bend", [0, 0.05, 3])
def test_a_parameter_that_nearly_follows_from_a_bounded_one_has_contours(scatter, bend):
    a, noise = np.random.default_rng(0).random((2, 1000))
    draws = np.column_stack([a, bend * a**2 - a + scatter * noise])
    samples = Samples(samples=draws, names=["a", "b"], ranges={"a": [0, 1]}, sampler="uncorrelated")
    density = samples.get2DDensityGridData(0, 1)
    assert np.isfinite(density.P).all()
    assert density.contours[0] > density.contours[1] > 0
