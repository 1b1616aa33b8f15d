"""The names that other codes give to cosmological parameters, and what follows from a few."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.bounds import Ends
from cosmili.core.errors import InputError
from cosmili.core.expressions import evaluate, names_used

# CosmoMC, with Planck's chains, and Cobaya.
SHORT = {
    **{"omegam": "Omega_m", "omegab": "Omega_b", "omegac": "Omega_c", "omm": "Omega_m"},
    **{"omegabh2": "omega_b", "ombh2": "omega_b"},
    **{"omegach2": "omega_c", "omch2": "omega_c", "omega_cdm": "omega_c"},
    **{"ns": "n_s", "As": "A_s", "mnu": "m_nu", "w0_fld": "w0", "wa_fld": "wa", "rdrag": "r_d"},
    **{"sigma_8": "sigma8", "S_8": "S8", "rdragh": "hrd", "hrdrag": "hrd"},
    **{"HMCode_logT_AGN": "log_T_AGN", "HMCode_A_baryon": "A_bary"},
}
# CosmoSIS writes SECTION--NAME in any letter case, and its omega_m is Ω_m.
COSMOSIS = {
    "cosmological_parameters": {
        **{name.lower(): ours for name, ours in SHORT.items()},
        **{"omega_m": "Omega_m", "omega_b": "Omega_b", "omega_c": "Omega_c", "h0": "h"},
        **{"a_s": "A_s", "s8": "S8", "hubble": "H0", "n_s": "n_s", "w": "w", "wa": "wa"},
    },
    "halo_model_parameters": {"logt_agn": "log_T_AGN", "a": "A_bary"},
    "intrinsic_alignment_parameters": {"a": "A_IA", "a1": "A_IA", "alpha1": "eta_IA"},
}
RELATIONS = (
    *(("h", "H0 / 100"), ("H0", "100 * h"), ("w0", "w"), ("w", "w0"), ("hrd", "h * r_d")),
    *(("A_s", "1e-10 * exp(logA)"), ("logA", "log(1e10 * A_s)")),
    *(("omega_b", "Omega_b * h**2"), ("Omega_b", "omega_b / h**2")),
    *(("omega_c", "Omega_c * h**2"), ("Omega_c", "omega_c / h**2")),
    *(("S8", "sigma8 * sqrt(Omega_m / 0.3)"), ("sigma8", "S8 * sqrt(0.3 / Omega_m)")),
)


def our_name(name: str) -> str:
    section, separator, short = name.lower().partition("--")
    return COSMOSIS.get(section, {}).get(short, name) if separator else SHORT.get(name, name)


def with_derived(values: Mapping[str, Array], derived: Mapping[str, str]) -> dict[str, Array]:
    """The values, and all that follows from them by the usual relations or by `derived`.

    No default is assumed for a parameter that is missing.
    """
    found = dict(values)
    for name, expression in (*RELATIONS, *derived.items(), *RELATIONS):
        if name not in found and names_used(expression) & found.keys():
            with suppress(InputError):  # it lacks a name
                found[name] = evaluate(expression, found)
    return found


def derived_ranges(ranges: Mapping[str, Ends], values: Mapping[str, Array]) -> dict[str, Ends]:
    """The bounds of parameters that state none but follow from one that does, as h from H0."""
    found = {}
    for name, expression in RELATIONS:
        # Every relation of a single parameter rises with it, so the ends keep their order.
        source, *others = names_used(expression)
        if others or source not in ranges or not {name, source} <= values.keys():
            continue
        follows = np.allclose(evaluate(expression, values), values[name], rtol=1e-4, atol=0)
        if follows and ranges.get(name, (None, None)) == (None, None):
            ends = evaluate(expression, {source: np.array(ranges[source], dtype=float)})
            low, high = (float(end) if np.isfinite(end) else None for end in ends)
            found[name] = low, high
    return found
