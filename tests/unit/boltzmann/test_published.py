"""CAMB's own spectrum through the projection, against the collaborations' likelihoods."""

import runpy

import jax
import numpy as np
import pytest

from cosmili.boltzmann.camb_run import REDSHIFTS, run_camb
from cosmili.boltzmann.emulator import camb_universe
from cosmili.boltzmann.options import Power, with_usual_neutrinos
from cosmili.config.reading import read_yaml
from cosmili.simulators.lensing.options import LensingOptions
from projects import REPOSITORY

PUBLISHED = runpy.run_path(str(REPOSITORY / "benchmarks/problems/published.py"))


def spectrum(settings, given):
    values = {name: np.array([each]) for name, each in with_usual_neutrinos(given).items()}
    return run_camb(Power(**settings["power"]), values)[0]


def chi_square(settings, path, given, row, prefix=""):
    options = LensingOptions(**settings | {"survey": path, "power": None})
    own = {n.removeprefix(prefix): v for n, v in given.items() if n.startswith(prefix)}
    model = options.model(names := [name for name in own if name.startswith(("A_IA", "dz"))])
    predict = jax.jit(lambda theta, row: model.mean(theta, camb_universe(given, row, REDSHIFTS)))
    residual = options.read_observation(path) - predict(np.array([own[n] for n in names]), row)
    return residual @ np.linalg.solve(options.noise_covariance(), residual)


def test_kids_band_powers_with_hmcode_2016(survey_file):
    settings = read_yaml(REPOSITORY / "config/kids1000.yaml")["simulator"]
    trace, theirs = PUBLISHED["kids_trace"](survey_file("kids1000/bp_maxpost_trace.txt"))
    point = theirs.argmax()  # away from the best fit, where χ² is sensitive
    given, path = (
        {n: v[point] for n, v in trace.items()},
        survey_file(settings["survey"]["download"]),
    )
    found = chi_square(settings, path, given, spectrum(settings, given))
    assert found == pytest.approx(theirs[point], abs=0.4)


def test_des_correlations_and_kids_cosebis_with_hmcode_2020(survey_file):
    probes = read_yaml(REPOSITORY / "config/des-y3-kids1000.yaml")["simulator"]["probes"]
    given, path = PUBLISHED["DES_KIDS_START"], survey_file(probes["des"]["survey"]["download"])
    row = spectrum(probes["des"], given)
    total = sum(chi_square(each, path, given, row, f"{name}_") for name, each in probes.items())
    assert -total / 2 == pytest.approx(-199.40, abs=0.2)
