"""Where CAMB is run: all over the box, but most densely among cosmologies like ours.

Each run shares its costly transfer functions among several amplitudes, tilts and feedbacks. A run
depends only on its number, so that more can be added.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cosmili.boltzmann.options import Power, varying, with_usual_neutrinos
from cosmili.boltzmann.ranges import is_served
from cosmili.core.arrays import Array
from cosmili.cosmology.parameters import Values

# Spectra per parameter that varies within a run. Halofit is less smooth, and costs next to nothing.
SPECTRA_PER_FAST = {"hmcode2016": 3, "hmcode2020": 3, "halofit": 7}
CANDIDATES, BATCH = 64, 256
# Real data put their posteriors well within these. Elsewhere the fit may be rougher.
ORDINARY = {"S8": (0.6, 1.0), "Omega_m": (0.14, 0.6), "cold_over_baryons": (2.0, 15.0)}
REMOTE_DENSITY, FALLOFF = 0.1, 0.2
# Spectra change quickly as dark energy comes to matter at early times, which w0 + wa decides.
EARLY_DENSITY, EARLY_WIDTH = 6.0, 0.3
POSITIVE = ("Omega_c", "Omega_m", "omega_c", "A_s", "sigma8", "S8")


def runs(power: Power) -> Iterator[dict[str, Array]]:
    """An endless sequence of runs, each as the completed values of its spectra."""
    from scipy.stats import qmc

    box = power.box
    slow, fast = varying(box, fast=False), varying(box, fast=True)
    # In each, a last coordinate decides whether the point is taken.
    slow_points, fast_points = (qmc.Sobol(len(names) + 1, rng=0) for names in (slow, fast))
    most = 0.0
    while True:
        slow_unit = slow_points.random(BATCH)[:, None]
        fast_unit = fast_points.random(BATCH * CANDIDATES).reshape(BATCH, CANDIDATES, -1)
        given = {name: np.full((BATCH, CANDIDATES), low) for name, (low, _) in box.items()}
        for names, unit in ((slow, slow_unit), (fast, fast_unit)):
            for column, name in enumerate(names):
                given[name][:] = _spread(name, *box[name], unit[..., column])
        with np.errstate(all="ignore"):
            values = with_usual_neutrinos(given)
            density = np.where(is_served(box, values), _density(values), 0)
            order = np.argsort(fast_unit[..., -1] / density, axis=1)
        most = most or density.mean(axis=1).max()
        for run in np.flatnonzero(slow_unit[:, 0, -1] * most < density.mean(axis=1)):
            rows = order[run, : SPECTRA_PER_FAST[power.camb] * len(fast) or 1]
            yield {name: each[run, rows[density[run, rows] > 0]] for name, each in values.items()}


def rough_sigma8(values: Values) -> Any:
    """σ8 or, where only A_s is known, a fit that is within 10% for ordinary cosmologies."""
    if "A_s" not in values:
        return values["sigma8"]
    matter = values["omega_c"] + values["omega_b"]
    shares = 2 * values["omega_b"] / matter + 2.8 * values["Omega_nu"] / values["Omega_m"]
    powers = (values["A_s"] / 2.1e-9) ** 0.5 * matter**0.41 * values["h"] ** 0.26
    return 1.83 * powers * np.e ** (0.42 * values["n_s"] - shares)


def remoteness(values: Values) -> Array:
    """How many e-folds a cosmology lies from the ordinary ones."""
    found = {
        "S8": rough_sigma8(values) * np.sqrt(values["Omega_m"] / 0.3),
        "Omega_m": values["Omega_m"],
        "cold_over_baryons": np.maximum(values["omega_c"] / values["omega_b"], 0.01),
    }
    beyond = [np.log(found[name] / np.clip(found[name], *ends)) for name, ends in ORDINARY.items()]
    return np.linalg.norm(beyond, axis=0)


def _density(values: Values) -> Array:
    early = 1 + EARLY_DENSITY * np.exp((values["w0"] + values["wa"]) / EARLY_WIDTH)
    return early * (REMOTE_DENSITY + np.exp(-0.5 * (remoteness(values) / FALLOFF) ** 2))


def _spread(name: str, low: float, high: float, unit: Array) -> Array:
    """Maps `unit` to the range, crowding the edges, where fits are weakest, and small values."""
    unit = (unit + np.sin(np.pi / 2 * unit) ** 2) / 2
    if name not in POSITIVE:
        return low + unit * (high - low)
    return (np.cbrt(low) + unit * (np.cbrt(high) - np.cbrt(low))) ** 3
