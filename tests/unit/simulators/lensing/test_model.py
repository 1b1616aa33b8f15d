from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmili.config.reading import read_yaml
from cosmili.simulators.lensing.assembly import assemble
from cosmili.simulators.lensing.model import LensingModel
from cosmili.simulators.lensing.options import LensingOptions

CONFIG = Path(__file__).parents[4] / "config"
ELL = np.geomspace(10, 2000, 20)
TUTORIAL = LensingOptions(name="lensing")
PLANCK = {"Omega_c": 0.2589, "sigma8": 0.8159, "Omega_b": 0.0486, "h": 0.6774, "n_s": 0.9667}
DEFAULTS = PLANCK | {"w0": -1.0, "wa": 0.0, "m_1": 0.0}


def predict(options, **given):
    return np.array(jax.jit(LensingModel(options, list(given)).mean)(np.array([*given.values()])))


@pytest.fixture(scope="module")
def spectrum():
    mean = jax.jit(LensingModel(TUTORIAL, list(DEFAULTS)).mean)
    return lambda **given: np.array(mean(np.array([*(DEFAULTS | given).values()], float)))


@pytest.fixture(scope="module")
def simulator():
    return TUTORIAL.build(["Omega_c", "sigma8"])


@pytest.fixture
def shipped(survey_file):
    def options(name):
        settings = read_yaml(CONFIG / f"{name}.yaml")["simulator"]
        settings |= {"power": None, "omega_nu": 0.00064}
        return LensingOptions(**settings | {"survey": survey_file(settings["survey"]["download"])})

    return options


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"Omega_c": 0.015, "sigma8": 1.2},
        {"Omega_c": 1.0, "sigma8": 1.5},
        {"Omega_c": 0.4, "sigma8": 0.05},
        {"Omega_b": 0.03, "h": 0.8, "n_s": 0.85, "w0": -0.7},
        {"w0": -0.8, "wa": -1.2},
        {"w0": -1.6, "wa": 0.9},
    ],
    ids=str,
)
def test_spectrum_matches_pyccl(spectrum, oracle, given):
    z = np.linspace(0, 4, 1000)
    expected = oracle.spectra(oracle.cosmology(**given), z, [z * np.exp(-((z / 0.75) ** 2))], ELL)
    np.testing.assert_allclose(spectrum(**given), expected[0], rtol=3e-3)


def test_spectrum_is_finite_at_every_corner(spectrum):
    for omega_c, sigma8, omega_b, w0, wa in product(
        (0, 1), (0, 1.5), (0.03, 0.07), (-2, -0.4), (-3, 0.4)
    ):
        values = spectrum(Omega_c=omega_c, sigma8=sigma8, Omega_b=omega_b, w0=w0, wa=wa)
        assert np.all(values > 0 if sigma8 else np.abs(values) < 1e-20)
        assert np.isfinite(values).all()


@given(st.floats(0.05, 0.95), st.floats(0.1, 1.4))
def test_spectrum_is_smooth(spectrum, omega_c, sigma8):
    steps = 1 + 1e-4 * np.arange(5)
    values = np.log([spectrum(Omega_c=omega_c * step, sigma8=sigma8 * step) for step in steps])
    assert np.abs(np.diff(values, 2, axis=0)).max() < 1e-6


@given(st.floats(-0.5, 0.5))
def test_shear_bias_scales_both_fields(spectrum, bias):
    np.testing.assert_allclose(spectrum(m_1=bias), (1 + bias) ** 2 * spectrum(), rtol=1e-12)


def test_simulations_scatter_as_mode_counting_says(simulator, spectrum):
    theta = np.tile([0.2589, 0.8159], (20_000, 1))
    x = simulator.simulate(theta, np.arange(len(theta)))
    shape_noise = 0.26**2 / 30 * np.deg2rad(1 / 60) ** 2
    sd = (spectrum() + shape_noise) * np.sqrt(2 / ((2 * ELL + 1) * np.gradient(ELL) * 0.125))
    white = (x - spectrum()) / sd
    np.testing.assert_allclose(white.mean(axis=0), 0, atol=0.025)
    np.testing.assert_allclose(np.cov(white.T), np.eye(20), atol=0.035)
    assert white.var() == pytest.approx(1, abs=0.008)
    expected = np.sum(-(white[:5] ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sd), axis=1)
    np.testing.assert_allclose(simulator.log_likelihood(theta[:5], x[:5]), expected, rtol=1e-9)


def test_rows_depend_on_nothing_else_and_unphysical_ones_are_nan(simulator):
    theta = np.array([[0.3, 0.8], [-0.01, 0.8], [0.3, -0.1], [np.nan, 1], [0.5, 0.6]])
    x = simulator.simulate(theta, np.arange(5))
    assert np.isnan(x).all(axis=1).tolist() == [False, True, True, True, False]
    np.testing.assert_allclose(simulator.simulate(theta[4:], np.array([4])), x[4:], rtol=1e-12)


def test_narrow_bins_with_alignments_match_pyccl(oracle, tmp_path):
    z = np.linspace(0, 1.5, 1501)
    densities = [np.exp(-(((z - centre) / 0.012) ** 2) / 2) for centre in (0.5, 1.0)]
    np.savetxt(tmp_path / "nz.txt", np.transpose([z, *densities]))
    bins = [{"table": tmp_path / "nz.txt", "redshifts": "centres", "density": [1, 1]}]
    options = LensingOptions(name="lensing", bins=bins, scales=[1000, 3000])
    expected = oracle.spectra(oracle.cosmology(), z, densities, [1000, 3000], A_IA=-1)
    np.testing.assert_allclose(predict(options, A_IA=-1.0), expected.ravel(), rtol=3e-3)


def test_kids_band_powers_match_pyccl_and_the_collaboration(oracle, shipped, survey_file):
    shifts = [0.002031, 0.010128, -0.020400, -0.014126, 0.005273]
    h, neutrinos, alignment = 0.695022, 0.00064, 1.066324
    shared = {"h": h, "n_s": 0.901206, "sigma8": 0.761998}
    options = shipped("kids1000")
    ours = predict(
        options,
        omega_c=0.123356,
        omega_b=0.022492,
        A_IA=alignment,
        **shared,
        **{f"dz_{number}": shift for number, shift in enumerate(shifts, start=1)},
    )

    bands = np.load(survey_file("kids1000/kids1000_bandpowers.npz"))
    cosmo = oracle.cosmology(
        Omega_c=(0.123356 + neutrinos) / h**2, Omega_b=0.022492 / h**2, **shared
    )
    z = np.arange(0, 6.2, 0.0025)
    densities = oracle.shifted(assemble(options)[0].bins, z, shifts)
    spectra = oracle.spectra(cosmo, z, densities, bands["ell"], A_IA=alignment)
    np.testing.assert_allclose(ours, (spectra @ bands["window"].T).ravel(), rtol=3e-3)

    # The collaboration's prediction is from CAMB and HMcode, so it differs by a few percent.
    theirs = np.load(survey_file("kids1000/kids1000_reference_theory.npz"))["bandpowers"].ravel()
    assert (ours - theirs) @ np.linalg.solve(bands["covariance"], ours - theirs) < 0.5


def test_des_correlations_match_pyccl(oracle, shipped):
    options, alignment = shipped("des-y1"), {"A_IA": 0.8, "eta_IA": 2.0}
    survey, _ = assemble(options)
    z = np.arange(0, 4.2, 0.0025)
    densities = oracle.shifted(survey.bins, z, [0, -0.02, 0, 0])
    expected = oracle.correlations(oracle.cosmology(), z, densities, survey.entries, **alignment)
    ours = predict(options, Omega_m=0.2589 + 0.0486, dz_2=-0.02, **alignment)
    np.testing.assert_allclose(ours, expected, rtol=5e-3)
