"""The stages, with a quick closed form in CAMB's place."""

import os
from itertools import islice
from pathlib import Path

import jax
import numpy as np
import pytest

from cosmili.boltzmann import design
from cosmili.boltzmann.camb_run import LOG_K, REDSHIFTS
from cosmili.boltzmann.emulator import Emulator
from cosmili.boltzmann.options import with_usual_neutrinos
from cosmili.boltzmann.process import Process
from cosmili.boltzmann.ranges import is_served
from cosmili.boltzmann.stored import read_about
from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax
from cosmili.cosmology import background
from cosmili.tasks import emulate

pytestmark = pytest.mark.filterwarnings("ignore:os.fork")
PRIOR = {"Omega_m": (0.2, 0.5), "h": (0.6, 0.8), "sigma8": (0.6, 1.0)}


def log_power(values, z, log_k):
    ripple = 0.1 * np.sin(40 * values["Omega_m"] * values["h"]) / (1 + z)
    bend = np.logaddexp(0, 1.5 * (log_k - np.log(0.1 * values["omega_c"]))) * (
        2 - values["sigma8"] / 3
    )
    return 15 + 2 * np.log(values["sigma8"] / (1 + z)) + log_k - bend + ripple


def stand_in(power, values):
    columns = {name: each[:, None, None] for name, each in values.items()}
    numbers = [values["sigma8"], 3e-9 * values["sigma8"] ** 2, 100 / values["h"]]
    spectra = log_power(columns, REDSHIFTS[:, None], LOG_K)
    return np.column_stack([*numbers, spectra.reshape(len(spectra), -1)])


def fitted(analysis, monkeypatch, source=stand_in, prior=PRIOR, **settings):
    monkeypatch.setattr(emulate, "run_camb", source)
    power = analysis(prior, settings).simulator.power
    emulate.fit_emulator(power.path, power=power)
    return power


def test_runs_are_added_until_new_cosmologies_meet_the_accuracy(analysis, monkeypatch):
    power = fitted(analysis, monkeypatch, accuracy=1.5e-4)
    about, emulator = read_about(power.path), Emulator.load(power)
    assert about["runs"] > power.first_runs
    assert about["error"] < 1.5e-4
    z, chi, ell = (
        np.array([0.1, 0.7, 1.5]),
        np.array([300.0, 1800, 3000]),
        np.geomspace(30, 3000, 9),
    )

    @jax.jit
    def predict(given):
        universe = emulator.universe(given)
        growth = background.growth(universe.cosmo, z)
        return universe.power(ell, z, chi, growth), universe.valid, emulator.values(given)

    errors = []
    for row in np.random.default_rng(0).uniform(*np.transpose([*PRIOR.values()]), (20, 3)):
        found, valid, values = predict(given := dict(zip(PRIOR, row, strict=True)))
        k = ell[:, None] / chi * given["h"]
        expected = (
            k**3 / (2 * np.pi**2) * np.exp(log_power(with_usual_neutrinos(given), z, np.log(k)))
        )
        errors.append(np.abs(found / expected - 1).max())
        assert valid
        assert values["A_s"] == pytest.approx(3e-9 * given["sigma8"] ** 2, rel=1e-3)
    assert np.median(errors) < 1e-3
    assert not predict({"Omega_m": 0.3, "h": 0.801, "sigma8": 0.8})[1]


def test_a_crash_in_a_corner_costs_only_its_own_runs_and_none_is_repeated(analysis, monkeypatch):
    def crashing(power, values):
        with Path("calls.txt").open("a") as calls:
            calls.write("x")
        if values["Omega_m"][0] > 0.46:
            os._exit(3)
        return np.where(values["sigma8"][:, None] < 0.61, np.nan, stand_in(power, values))

    power = fitted(analysis, monkeypatch, crashing, accuracy=0.05)
    lost = len(list(Path("resources/camb").glob("*/*.json")))
    assert 0 < lost < power.first_runs / 4
    assert len(list(Path("resources/camb").glob("*/*.npy"))) == power.first_runs - lost
    calls = Path("calls.txt").read_text()
    fitted(analysis, monkeypatch, crashing, accuracy=1e-3)
    assert Path("calls.txt").read_text() == calls


def test_failures_all_over_the_prior_get_one_message(analysis, monkeypatch):
    def failing(power, values):
        if values["h"][0] > 0.7:
            raise ValueError("no halo has collapsed")
        return stand_in(power, values)

    with pytest.raises(
        InputError, match=r"failed in \d+ of 32 runs.* h = 0.7.*no halo has collapsed"
    ):
        fitted(analysis, monkeypatch, failing)


def test_an_emulator_serves_only_what_lies_within_it(analysis, monkeypatch):
    key = fitted(analysis, monkeypatch, accuracy=0.05).emulator

    def reuses(prior, **settings):
        return analysis(prior, {"accuracy": 0.05} | settings).simulator.power.emulator == key

    assert reuses(PRIOR | {"h": {"normal": [0.7, 0.02]}, "A_IA": (-1, 1)})
    assert reuses({"omega_c": (0.1, 0.12), "S8": (0.75, 0.85)})
    assert not reuses(PRIOR | {"h": {"normal": [0.7, 0.03]}})
    for further in ({"n_s": {"fixed": 0.96}}, {"m_nu": (0.06, 0.1)}, {"omega_b": {"fixed": 0.022}}):
        assert not reuses(PRIOR | further)
    assert not reuses({"A_s": (2e-9, 2.1e-9)})
    assert not reuses(PRIOR, camb="hmcode2020")
    assert not reuses(PRIOR, neutrinos="single")
    assert not reuses(PRIOR, accuracy=1e-4)
    own, borrowed = (analysis(p, {"accuracy": 0.05}).simulator for p in (PRIOR, {"h": (0.6, 0.7)}))
    assert own.identity() == borrowed.identity()


def test_the_design_fills_what_is_served_and_nothing_else(analysis):
    prior = {"Omega_m": (0.05, 0.9), "S8": (0.1, 1.3), "w": (-2, 0), "wa": (-2, 2), "m_nu": (0, 1)}
    power = analysis(prior).simulator.power
    runs = list(islice(design.runs(power), 300))
    values = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    assert is_served(power.box, values).all()
    assert all(np.ptp(run["omega_c"]) == np.ptp(run["wa"]) == 0 for run in runs)
    for name, (low, high) in prior.items():
        assert np.ptp(values[name]) > 0.9 * (high - low), name
    assert 0.2 < np.mean(design.remoteness(values) == 0) < 0.9


def test_held_out_errors_are_those_of_new_points():
    configure_jax()
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [np.repeat(rng.uniform(-1, 1, (80, 2)), 3, axis=0), rng.uniform(-1, 1, 240)]
    )
    y = np.sin(2 * (x[:, :1] + x[:, 1:2] ** 2)) * (1 + x[:, 2:] * [0.1, 0.5])
    process, errors = Process.fit(x[:120], y[:120], np.zeros(120), np.arange(120) // 3)
    fresh = np.array([process(row) for row in x[120:]]) - y[120:]
    assert np.median(np.abs(fresh)) < 0.02
    assert 0.3 < np.median(np.abs(errors)) / np.median(np.abs(fresh)) < 3
