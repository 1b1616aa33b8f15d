"""Points at which collaborations have published their own likelihoods. The tests use them too."""

import numpy as np

KIDS_SHIFTS = [0.0, -0.002, -0.013, -0.011, 0.006]
# The start values of the joint analysis of DES Y3 and KiDS-1000, where its ln L is −199.40.
DES_KIDS_START = {
    "S8": 0.7567465,
    "omega_c": 0.1181297,
    "omega_b": 0.0259394,
    "h": 0.7666551,
    "n_s": 0.9007698,
    "m_nu": 0.0774074,
    "log_T_AGN": 7.8,
    **{f"{survey}_{name}": 0.0 for survey in ("des", "kids") for name in ("A_IA", "eta_IA")},
    **{f"des_{stem}_{number}": 0.0 for stem in ("dz", "m") for number in range(1, 5)},
    **{f"kids_dz_{number}": shift for number, shift in enumerate(KIDS_SHIFTS, start=1)},
}
TRACE_COLUMNS = {
    "S8": "cosmological_parameters--S_8",
    "omega_c": "cosmological_parameters--omch2",
    "omega_b": "cosmological_parameters--ombh2",
    "h": "cosmological_parameters--h0",
    "n_s": "cosmological_parameters--n_s",
    "A_bary": "halo_model_parameters--a",
    "A_IA": "intrinsic_alignment_parameters--a",
} | {f"dz_{number}": f"nofz_shifts--bias_{number}" for number in range(1, 6)}


def kids_trace(path):
    """The parameters and χ² along KiDS-1000's search for its best fit."""
    header = path.read_text().partition("\n")[0].lstrip("#").split()
    columns = dict(zip(header, np.loadtxt(path).T, strict=True))
    return {name: columns[own] for name, own in TRACE_COLUMNS.items()}, -2 * columns["like"]
