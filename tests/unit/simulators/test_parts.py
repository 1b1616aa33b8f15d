"""The user's simulator, with data in named parts."""

import sys

import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.simulators.own.command_options import CommandOptions
from cosmili.simulators.own.function_options import FunctionOptions
from cosmili.simulators.own.habits import Habits
from cosmili.statistics.recipe import Recipe

THETA, SEEDS = np.arange(1.0, 11).reshape(5, 2), np.arange(5, dtype=np.uint64)
SOURCE = """
import numpy as np
def f(theta, rng): return {"total": theta.sum(-1), "grid": theta[..., None] * theta[..., None, :]}
def likelihood(theta, x): return x["grid"][..., 0, 1] - x["total"].sum(-1)
def pair(theta, rng): return theta, np.ones((2, 3))
def catalogue(theta, rng):
    if theta[0] == 3: return np.nan
    return {"halos": np.ones((int(theta[0]) - 1, 3)), "theta": theta}
def catalogues(theta, rng): return {"halos": [np.ones((int(a) - 1, 3)) for a, _ in theta]}
def renamed(theta, rng): return {"a" if theta[0] < 4 else "b": theta}
def count(halos): return len(halos)
"""
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def parsed(tmp_path):
    (tmp_path / "sim.py").write_text(SOURCE)
    return lambda kind, **given: kind.model_validate(given, context={"folder": tmp_path})


def parts(options):
    simulator = options.build(["a", "b"])
    x = simulator.simulate(THETA, SEEDS)
    return simulator.layout.split(x), x, simulator.layout


@pytest.mark.parametrize("form", ["row", "batched", "jax", "torch"])
def test_each_form_gives_parts_and_its_likelihood_takes_them(parsed, form):
    options = parsed(
        FunctionOptions, function="sim.py:f", log_likelihood="sim.py:likelihood", form=form
    )
    found, x, layout = parts(options)
    np.testing.assert_array_equal(found["grid"], np.einsum("ri,rj->rij", THETA, THETA))
    np.testing.assert_array_equal(found["total"], THETA.sum(axis=1, keepdims=True))
    fresh = options.adapted(Habits(layout=layout)).build(["a", "b"])
    np.testing.assert_array_equal(fresh.log_likelihood(THETA, x), THETA.prod(1) - THETA.sum(1))


def test_a_command_writes_its_parts_to_an_npz_file(parsed, tmp_path):
    script = "import sys, numpy; numpy.savez(sys.argv[2], b=[[1, 2]], a=float(sys.argv[1]))"
    (tmp_path / "write.py").write_text(script)
    found = parts(parsed(CommandOptions, command=f"{sys.executable} write.py {{a}} {{output}}"))[0]
    assert (found["a"].ravel().tolist(), found["b"].shape) == (THETA[:, 0].tolist(), (5, 1, 2))


def test_a_tuple_of_unlike_arrays_is_numbered(parsed):
    layout = parts(parsed(FunctionOptions, function="sim.py:pair"))[2]
    assert layout.shapes == {"x1": (2,), "x2": (2, 3)}


@pytest.mark.parametrize(("name", "form"), [("catalogue", "row"), ("catalogues", "batched")])
def test_a_catalogue_is_refused_unless_it_is_reduced_to_its_statistics(parsed, name, form):
    options = parsed(FunctionOptions, function=f"sim.py:{name}", form=form)
    with pytest.raises(InputError, match=r"the part 'halos' has the shapes .* `unstored`"):
        parts(options)
    statistics = {"count": {"function": "sim.py:count", "of": "halos"}}
    found = parts(options.reduced(parsed(Recipe, statistics=statistics, dropped=["halos"])))[0]
    assert "halos" not in found
    np.testing.assert_array_equal(
        found["count"].ravel(), [0, np.nan if form == "row" else 2, 4, 6, 8]
    )


def test_parts_that_change_their_names_are_refused(parsed):
    with pytest.raises(InputError, match="the parts a and then b"):
        parts(parsed(FunctionOptions, function="sim.py:renamed"))
