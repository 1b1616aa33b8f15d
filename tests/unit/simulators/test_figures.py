import numpy as np
import pytest
from matplotlib.text import Text
from pydantic import TypeAdapter

from cosmili.plotting.predictions import MAX_POINTS, Comparison, by_position, panels_figure
from cosmili.simulators.choice import AnySimulator

SIGMAS = np.arange(-2, 3)[:, None]
ODD_NAME = r"_my $\frac$"  # Matplotlib would hide it for its start, and fail to typeset the rest
COLOUR = {"exact": "grey", ODD_NAME: "red"}


def predictions_figure(x, bands, colour):
    return panels_figure(Comparison(x.ravel(), bands, colour), [by_position("", np.arange(x.size))])


def simulator(name, **settings):
    return TypeAdapter(AnySimulator).validate_python({"name": name} | settings)


def bands_around(x):
    """The data lie 1 σ above the first method's median, and 2 σ below the second's."""
    sd = 0.01 * np.abs(x).ravel()
    return {"exact": x.ravel() + sd * (SIGMAS - 1), ODD_NAME: x.ravel() + sd * (SIGMAS + 2)}


def panels(figure):
    """Each panel's label and the points of its data, once its residuals and legend are checked."""
    figure.draw_without_rendering()
    assert figure.legends[0].get_texts()[-1].get_text() == "\u200b" + r"_my \$\frac\$"
    found = []
    for values, residuals in zip(figure.axes[::2], figure.axes[1::2], strict=True):
        data, *_ = values.lines
        for line, colour, sigmas in zip(residuals.lines, COLOUR.values(), (1, -2), strict=True):
            np.testing.assert_array_equal(line.get_xdata(), data.get_xdata())
            np.testing.assert_allclose(line.get_ydata(), sigmas)
            assert line.get_color() == colour
        found.append(("".join(map(Text.get_text, values.texts)), *data.get_data()))
    return found


def drawn(options, x):
    return panels(options.predictions_figure(x, bands_around(x), COLOUR))


def test_spectra_stand_at_the_multipoles_that_the_cuts_keep():
    bins = [{"smail": [1, 2, z0], "density": 10} for z0 in (0.5, 1)]
    cuts = [{"pairs": [[1, 1]], "drop": True}, {"pairs": [[1, 2]], "max": 100}]
    options = simulator("lensing", bins=bins, scales=[10, 100, 1000], cuts=cuts)
    cross, auto = drawn(options, np.array([1e-8, 2e-9, 3e-8, 4e-9, 5e-10]))
    assert (cross[0], auto[0]) == ("1-2", "2-2")
    np.testing.assert_allclose(cross[1:], [[10, 100], [1, 2]])
    np.testing.assert_allclose(auto[1:], [[10, 100, 1000], [3, 4, 5]])


def test_des_has_a_panel_for_each_correlation_and_pair(survey_file):
    path = survey_file("des-y1/des_y1_3x2pt_sacc.fits")
    options = simulator("lensing", survey=path)
    labels, angles, _ = zip(*drawn(options, options.read_observation(path)), strict=True)
    assert list(labels) == 2 * [f"{i}-{j}" for i in range(1, 5) for j in range(i, 5)]
    assert (sum(map(len, angles[:10])), sum(map(len, angles[10:]))) == (167, 60)


def test_kids_band_powers_are_divided_by_their_multipoles(survey_file):
    path = survey_file("kids1000/bp_KIDS1000_with_m_bias.fits")
    edges, apodisation = {"min": 100, "max": 1500, "count": 8}, {"min": 1, "max": 9, "width": 1}
    options = simulator("lensing", survey=path, edges=edges, apodisation=apodisation)
    x = options.read_observation(path)
    *others, (label, ell, shown) = drawn(options, x)
    assert (len(others), label) == (14, "5-5")
    np.testing.assert_allclose(shown, 1e7 * x[-8:] / ell)


def test_toys_and_too_many_pairs_leave_the_figure_to_the_generic_one():
    many = simulator("lensing", bins=11 * [{"smail": [1, 2, 1], "density": 1}], scales=[10, 20])
    for options, x in ((many, np.ones(132)), (simulator("two_moons"), np.ones(2))):
        assert options.predictions_figure(x, bands_around(x), COLOUR) is None


def test_the_hubble_diagram_is_of_standardised_magnitudes(survey_file):
    path = survey_file("jla/jla_lcparams.txt")
    options, table = simulator("supernovae", light_curves=path), np.genfromtxt(path, names=True)
    ((_, z, moduli),) = drawn(options, options.read_observation(path))
    standardised = table["mb"] + 0.125 * table["x1"] - 2.6 * table["color"]
    np.testing.assert_array_equal(z, table["zcmb"])
    np.testing.assert_allclose(moduli, standardised + 19.05 + 0.05 * (table["3rdvar"] > 10))


@pytest.mark.parametrize("name", ["gaussian_field", "galaxy_survey"])
def test_power_stands_at_the_mean_wavenumber_of_its_modes(name):
    options = simulator(name, box=90, mesh=16)
    x = np.arange(1.0, options.check([])[0] + 1)
    ((_, k, power),) = drawn(options, x)
    shells = (np.indices((16, 16, 16)) - 8) ** 2
    every, bins = 2 * np.pi / 90 * shells.sum(0) ** 0.5, options.shell_bins()[shells.sum(0)]
    np.testing.assert_allclose(k, [every[bins == each].mean() for each in range(len(x))])
    np.testing.assert_array_equal(power, x)


def test_the_generic_figure_thins_a_map_and_spans_its_decades():
    x = np.geomspace(1, 1e4, 2 * MAX_POINTS).reshape(100, -1)
    figure = predictions_figure(x, bands_around(x), COLOUR)
    ((_, position, shown),) = panels(figure)
    assert (len(shown), figure.axes[0].get_yscale()) == (MAX_POINTS, "log")
    np.testing.assert_array_equal(shown, x.ravel()[position - 1])


@pytest.mark.parametrize(("failed", "banded"), [(["exact"], "_my"), (list(COLOUR), "exact")])
def test_methods_whose_simulations_all_failed_are_passed_over(failed, banded):
    x = np.ones(20)
    bands = bands_around(x) | dict.fromkeys(failed, np.full((5, 20), np.nan))
    for draw in (predictions_figure, simulator("lensing").predictions_figure):
        figure = draw(x, bands, COLOUR)
        figure.draw_without_rendering()
        assert banded in figure.legends[0].get_texts()[1].get_text()
