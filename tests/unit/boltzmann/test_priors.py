import numpy as np
import pytest

from cosmili.config.checks import check_analysis
from cosmili.config.emulators import impossible_share
from cosmili.core.errors import InputError
from cosmili.diagnostics.findings import worst
from cosmili.diagnostics.theory import check_theory


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"h": (60, 80)}, "serves h from 0.2 to 1.5, but 100% of the prior"),
        ({"A_s": (1, 4)}, "serves A_s from 1e-11 to 1e-07"),
        ({"omega_b": (0.0001, 0.03)}, "serves omega_b from 0.002"),
        ({"w0": (-0.5, 0.5), "wa": (0.4, 2)}, r"of the prior has w0 \+ wa ≥ 0"),
        ({"Omega_m": (0.025, 0.045)}, "serves omega_c from 0 "),
        ({"A_bary": (2, 3)}, "A_bary: this matter spectrum has none.*hmcode2016"),
        ({"A_s": (1e-9, 3e-9), "S8": (0.5, 1)}, "set the same quantity"),
    ],
)
def test_a_prior_that_camb_cannot_serve_is_refused_with_its_cause(analysis, prior, message):
    with pytest.raises(InputError, match=message):
        check_analysis(analysis(prior))


def test_the_share_that_is_left_out_is_the_corner_of_the_prior(analysis):
    parsed = analysis({"w0": (-2, 0), "wa": (-1, 1)})
    check_analysis(parsed)
    assert impossible_share(parsed.simulator, parsed.prior_section) == pytest.approx(
        1 / 8, abs=0.015
    )


@pytest.mark.parametrize("name", ["A_s", "m_nu", "log_T_AGN"])
def test_without_camb_its_parameters_are_refused(analysis, name):
    with pytest.raises(InputError, match=f"parameters.{name}: .*Set `simulator.power"):
        check_analysis(analysis({name: (0, 1)}, simulator="lensing"))


def test_the_range_covers_expressions_and_a_new_prior(analysis):
    simulator = {
        "name": "lensing",
        "power": {"camb": "HMcode-2020"},
        "parameters": {"A_s": "1e-10 * exp(a)"},
    }
    wider = {"parameters": {"h": {"uniform": [0.5, 0.7]}}}
    box = analysis(
        {"a": (2, 4), "h": (0.6, 0.8)}, simulator=simulator, new_prior=wider
    ).simulator.power.box
    assert box["A_s"] == pytest.approx(1e-10 * np.exp([2, 4]))
    assert (box["h"], box["m_nu"], box["w0"]) == ((0.5, 0.8), (0.06, 0.06), (-1, -1))


@pytest.mark.parametrize(
    ("distances", "beyond", "verdict"),
    [
        ([0.001] * 11 + [0.2], 0, "pass"),
        ([0.001] * 11 + [0.5], 0, "warn"),
        ([0.001] * 11 + [np.nan], 0, "warn"),
        ([0.001] * 12, 0.02, "warn"),
        ([0.3] * 12, 0, "fail"),
        ([np.nan] * 12, 0, "fail"),
    ],
)
def test_the_verdict(distances, beyond, verdict):
    assert worst(f.verdict for f in check_theory(np.array(distances), beyond).findings) == verdict


def test_a_derived_quantity_of_two_cosmologies_is_refused(analysis):
    probe = {"name": "lensing", "power": {"camb": "halofit"}}
    split = analysis(
        {"a_A_s": (1e-9, 3e-9), "b_A_s": (1e-9, 3e-9)},
        simulator={"name": "joint", "probes": {"a": probe, "b": probe}},
        derived={"amplitude": "sigma8"},
    )
    with pytest.raises(InputError, match="sigma8 is ambiguous"):
        check_analysis(split)
