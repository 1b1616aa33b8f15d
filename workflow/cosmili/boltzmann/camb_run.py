"""One run of CAMB: its transfer functions, and the spectra of several models that share them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from cosmili.boltzmann.options import Power
from cosmili.core.arrays import Array

REDSHIFTS = np.expm1(np.log(7) * np.linspace(0, 1, 12) ** 1.25)
LOG_K = np.linspace(np.log(1e-5), np.log(1e3), 600)  # per Mpc
TRIAL_AMPLITUDE = 2.1e-9
# Beside ln P, in Mpc³, at each redshift and wavenumber, a row starts with these.
NUMBERS = ("sigma8", "A_s", "r_d")


def run_camb(power: Power, values: Mapping[str, Array], redshifts: Array = REDSHIFTS) -> Array:
    """A row for each entry of the completed `values`, which is NaN if the nonlinear model fails.

    They may differ only in the amplitude, n_s and feedback, which the transfer functions, and so
    nearly all of the cost, do not depend on.
    """
    import camb

    count = len(values["h"])
    points = [{name: float(column[row]) for name, column in values.items()} for row in range(count)]
    results = camb.get_transfer_functions(_settings(power, points[0], redshifts))
    rows = np.full((count, len(NUMBERS) + len(redshifts) * len(LOG_K)), np.nan)
    for row, point in enumerate(points):
        with suppress(camb.CAMBError, ValueError):
            rows[row] = _spectrum(results, power, point)
    return rows


def split(rows: Array) -> tuple[dict[str, Array], Array]:
    """The NUMBERS by name, and ln P of the shape (rows, redshifts, wavenumbers)."""
    numbers = dict(zip(NUMBERS, rows.T, strict=False))
    return numbers, rows[:, len(NUMBERS) :].reshape(len(rows), -1, len(LOG_K))


def _settings(power: Power, point: dict[str, float], redshifts: Array) -> Any:
    import camb

    settings = camb.CAMBparams(WantCls=False, Want_CMB=False, DoLensing=False)
    settings.set_cosmology(
        H0=100 * point["h"],
        ombh2=point["omega_b"],
        omch2=point["omega_c"],
        mnu=point["m_nu"],
        neutrino_hierarchy="normal" if power.neutrinos == "normal" else "degenerate",
        num_massive_neutrinos=1 if power.neutrinos == "single" else 3,
    )
    settings.Reion.Reionization = False
    if (point["w0"], point["wa"]) != (-1, 0):
        settings.set_dark_energy(w=point["w0"], wa=point["wa"], dark_energy_model="ppf")
    return settings.set_matter_power(redshifts[::-1], kmax=power.k_max, silent=True)


def _spectrum(results: Any, power: Power, point: dict[str, float]) -> Array:
    settings, amplitude = results.Params, point.get("A_s", TRIAL_AMPLITUDE)

    def compute(amplitude: float, nonlinear: str) -> float:
        settings.NonLinear = nonlinear
        settings.InitPower.set_params(As=amplitude, ns=point["n_s"])
        results.calc_power_spectra()
        return results.get_sigma8_0()

    if "A_s" not in point:
        amplitude *= (point["sigma8"] / compute(amplitude, "NonLinear_none")) ** 2
    settings.NonLinearModel.set_params(**_nonlinear_model(power, point))
    sigma8 = compute(amplitude, "NonLinear_pk")
    k, _, spectra = results.get_nonlinear_matter_power_spectrum(hubble_units=False, k_hunit=False)
    with np.errstate(all="ignore"):
        log_power = _extended(np.log(k), np.log(spectra))
    return np.append([sigma8, amplitude, results.get_derived_params()["rdrag"]], log_power)


def _nonlinear_model(power: Power, point: dict[str, float]) -> dict[str, Any]:
    if power.camb == "halofit":
        return {"halofit_version": "takahashi"}
    if power.camb == "hmcode2020":
        if "log_T_AGN" not in point:
            return {"halofit_version": "mead2020"}
        return {"halofit_version": "mead2020_feedback", "HMCode_logT_AGN": point["log_T_AGN"]}
    if (concentration := point.get("A_bary")) is None:
        return {"halofit_version": "mead"}
    bloating = 0.98 - 0.12 * concentration  # Joudaki et al. 2018, as KiDS ties them
    return {
        "halofit_version": "mead",
        "HMCode_A_baryon": concentration,
        "HMCode_eta_baryon": bloating,
    }


def _extended(log_k: Array, log_power: Array) -> Array:
    """The spectra at LOG_K, continued as power laws beyond the wavenumbers that were computed."""
    inside = np.clip(LOG_K, log_k[0], log_k[-1])
    slopes = np.diff(log_power) / np.diff(log_k)
    slope = np.where(log_k[0] > LOG_K, slopes[:, :1], slopes[:, -1:])
    return CubicSpline(log_k, log_power, axis=1)(inside) + slope * (LOG_K - inside)
