import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.readers.chains import ChainSettings, read_chain


def means(root, derived=None, **settings):
    draws = read_chain(root, ChainSettings(**settings), derived or {})
    return {name: np.average(each, weights=draws.weights) for name, each in draws.values.items()}


def test_plancks_chain_is_read_under_our_names(survey_file):
    root = survey_file("planck2018/chain") / "Planck18TTTEEE"
    found = means(root, {"Gamma": "Omega_m * h", "other": "A_IA * h"}, rename={"tau": "depth"})
    rows = np.vstack([np.loadtxt(f"{root}_{number}.txt") for number in (1, 2)])
    _, _, _, cold, _, _, log_amplitude, tilt, hubble, matter, sigma8, *_ = rows.T
    expected = {"Omega_m": matter, "h": hubble / 100, "omega_c": cold, "n_s": tilt}
    expected |= {"S8": sigma8 * np.sqrt(matter / 0.3), "Gamma": matter * hubble / 100}
    for name, values in (expected | {"A_s": np.exp(log_amplitude) / 1e10}).items():
        assert found[name] / np.average(values, weights=rows[:, 0]) == pytest.approx(1)
    assert "depth" in found
    assert not {"tau", "other"} & found.keys()
    with pytest.raises(InputError, match=r"no parameter 'omega_m'. Did you mean 'omegam'"):
        means(root, rename={"omega_m": "a"})


def test_a_chain_of_cosmosis_is_weighted_and_its_omegas_are_not_physical_densities(survey_file):
    found = means(survey_file("desi/chains/bao_lcdm_nautilus.txt"))
    assert found["Omega_m"] == pytest.approx(0.2973, abs=0.001)
    assert found["omega_b"] < 0.8 * found["Omega_b"]


def test_only_the_final_draws_of_a_nested_sampler_count(tmp_path):
    header = "#cosmological_parameters--omega_m\tCOSMOLOGICAL_PARAMETERS--SIGMA_8\tWeight\n"
    (tmp_path / "c.txt").write_text(f"{header}0.9 0.1 5\n0.3 0.8 3\n0.3 0.6 1\n#nsample=2\n")
    assert means(tmp_path / "c") == pytest.approx({"sigma8": 0.75, "S8": 0.75})
    (tmp_path / "c.txt").write_text(f"{header}0.3 nan 3\n0.3 0.6 1\n")
    with pytest.raises(InputError, match="SIGMA_8 is NaN or infinite in 1 of"):
        means(tmp_path / "c")


@pytest.mark.parametrize(
    ("sampler", "holds"),
    [("apriori", "draws from the prior"), ("grid", "points on a grid"), ("maxlike", "a search")],
)
def test_a_file_of_cosmosis_that_is_no_posterior_is_refused(tmp_path, sampler, holds):
    text = "#cosmological_parameters--omega_m\tpost\n#sampler={}\n0.2 -9\n0.4 -1\n"
    (tmp_path / "c.txt").write_text(text.format(sampler))
    with pytest.raises(InputError, match=rf"^\S+ is not a posterior: .*`{sampler}`.* {holds}"):
        means(tmp_path / "c")
    (tmp_path / "c.txt").write_text(text.format("emcee"))
    assert means(tmp_path / "c") == pytest.approx({"Omega_m": 0.3})


def getdist_chain(folder, rows, names, ranges=""):
    np.savetxt(folder / "c.txt", [[weight, 0, *values] for weight, *values in rows])
    (folder / "c.paramnames").write_text("\n".join(names.split()))
    (folder / "c.ranges").write_text(ranges)
    return folder / "c"


@pytest.mark.parametrize("weights", [(1, -1, 2), (1, -3, 2), (0, -1, 0)])
def test_a_negative_weight_is_refused(tmp_path, weights):
    root = getdist_chain(tmp_path, zip(weights, (0.2, 0.3, 0.5), strict=True), "omegam")
    with pytest.raises(InputError, match="negative weight in 1 of its rows"):
        means(root)


def test_a_row_without_weight_is_left_out_whatever_it_holds(tmp_path):
    root = getdist_chain(tmp_path, [(1, 0.2), (0, np.nan), (2, 0.5)], "omegam")
    assert means(root) == pytest.approx({"Omega_m": 0.4})
    with pytest.raises(InputError, match="not all zero"):
        means(getdist_chain(tmp_path, [(0, 0.2), (0, 0.5)], "omegam"))


def test_a_bound_is_carried_to_the_same_parameter_in_other_units(tmp_path):
    rows = [(1, 70, 2e-9, -1), (1, 99, 3e-9, -0.9)]
    root = getdist_chain(tmp_path, rows, "H0 As w", "H0 40 100\nAs 0 4e-9\nw N -0.3\n")
    ranges = read_chain(root, ChainSettings(), {}).ranges
    assert ranges["h"] == (0.4, 1.0)
    assert ranges["logA"] == (None, pytest.approx(np.log(40)))
    assert ranges["w0"] == (None, -0.3)
    for own, expected in [(0.99, (0.4, 1.0)), (5, None)]:
        root = getdist_chain(tmp_path, [(1, 70, 0.7), (1, 99, own)], "H0 h*", "H0 40 100\n")
        assert read_chain(root, ChainSettings(), {}).ranges.get("h") == expected
