"""The user's own axis for the data."""

import json

import numpy as np
import pytest

from cosmili.config.checks import check_analysis
from cosmili.config.data import check_shape
from cosmili.config.reading import parse_analysis
from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.problem.model import Model
from cosmili.problem.shapes import Shapes
from cosmili.report.predictions import predictions_figure

PARTS = {"counts": (2,), "power": (2, 3)}
K = {"label": "$k$ [$h$/Mpc]", "file": "k.txt", "column": "k"}


def analysis(folder, axis, **plots):
    (folder / "k.txt").write_text("# k z\n0.01 -1\n0.1 0\n1 nan\n")
    settings = {
        "name": "axis",
        "simulator": "two_moons",
        "parameters": {"a": {"uniform": [-1, 1]}, "b": {"uniform": [-1, 1]}},
        "observations": {"data": {"values": [0.1, 0.2]}},
        "methods": ["exact"],
        "plots": {"axis": axis, **plots},
    }
    return parse_analysis(settings, folder)


def shapes_of(parts):
    return Shapes(Layout(parts), parts, list(parts))


def figure(folder, given, parts):
    shapes_of(parts).write(folder)
    sizes = {name: int(np.prod(shape)) for name, shape in parts.items()}
    x = np.arange(1.0, sum(sizes.values()) + 1)
    np.savez(folder / "p.npz", x=x, bands=x + np.arange(-2, 3)[:, None], parts=json.dumps(sizes))
    drawn = predictions_figure(
        data=None,
        model=Model(given.simulator, given.names, ""),
        observations=folder,
        predictions={"exact": folder / "p.npz"},
        contours={"exact": "filled"},
        axes=given.plots.axes,
        look=given.plots.appearance,
    )
    drawn.draw_without_rendering()
    return drawn


def test_the_data_stand_at_the_values_given_under_the_users_words(tmp_path):
    axis = {"values": [0.5, 2], "label": r"$\nosuchcommand$", "data_label": "$P$"}
    given = analysis(tmp_path, axis, legend={"exact": "Ours"}, colours={"exact": "red"})
    check_analysis(given)
    drawn = figure(tmp_path, given, {"x": (2,)})
    values, residuals = drawn.axes
    np.testing.assert_array_equal(values.lines[0].get_data(), [[0.5, 2], [1, 2]])
    assert (values.get_ylabel(), residuals.get_xlabel()) == ("$P$", r"\$\nosuchcommand\$")
    assert (values.get_xscale(), residuals.lines[0].get_color()) == ("linear", "#ff0000")
    assert drawn.legends[0].get_texts()[-1].get_text() == "Ours"


def test_each_row_of_a_part_gets_a_panel_and_the_other_parts_their_positions(tmp_path):
    given = analysis(tmp_path, {"power": K})
    check_shape(given, shapes_of(PARTS))
    counts, _, second = figure(tmp_path, given, PARTS).axes[::2]
    np.testing.assert_array_equal(counts.lines[0].get_data(), [[1, 2], [1, 2]])
    np.testing.assert_array_equal(second.lines[0].get_data(), [[0.01, 0.1, 1], [6, 7, 8]])
    assert (second.get_title(), second.get_xscale()) == ("power, row 2", "log")


@pytest.mark.parametrize(
    ("axis", "message"),
    [
        (K, "plots.axis: it has 3 values, but the data have 2"),
        (K | {"column": None}, "several columns"),
        (K | {"column": "z"}, "NaN"),
        (K | {"values": [1, 2]}, "either values or file"),
        ({"values": [1, 2]}, "label"),
        ({"label": "k", "values": [0, 2], "log": True}, "cannot be logarithmic"),
        ({"power": K}, "plots.axis.power: there is no part 'power'"),
    ],
)
def test_an_axis_that_does_not_fit_is_refused_before_any_job(tmp_path, axis, message):
    with pytest.raises(InputError, match=message):
        check_analysis(analysis(tmp_path, axis))


def test_data_in_parts_need_the_name_of_one(tmp_path):
    with pytest.raises(InputError, match="under one of counts, power"):
        check_shape(analysis(tmp_path, K), shapes_of(PARTS))
