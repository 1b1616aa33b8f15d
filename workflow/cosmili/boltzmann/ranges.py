"""Which cosmologies CAMB can serve, and which of them an emulator covers."""

from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from cosmili.boltzmann.options import FEEDBACK, Box, with_usual_neutrinos
from cosmili.core.errors import InputError
from cosmili.cosmology.parameters import COSMOLOGY, Values, is_physical

# Beyond these, CAMB or its nonlinear models fail, or the value is in another unit than was meant.
LIMITS: Box = {
    "h": (0.2, 1.5),
    "omega_b": (0.002, 0.2),
    "omega_c": (0.0, 1.5),
    "Omega_m": (0.02, 1.5),
    "m_nu": (0.0, 5.0),
    "w0": (-5.0, 1.0),
    "wa": (-10.0, 10.0),
    "n_s": (0.4, 1.6),
    "A_s": (1e-11, 1e-7),
    "sigma8": (0.01, 5.0),
    "A_bary": (1.0, 6.0),
    "log_T_AGN": (6.5, 9.0),
}
MOST_BEYOND_LIMITS, FEWEST_SERVED = 0.01, 0.2  # shares of the prior
DIGITS, ROUNDING = 8, 1e-7


def box_of(extremes: Values) -> Box:
    """The box that holds these rows of the given parameters, and the defaults of the others."""
    with np.errstate(all="ignore"):
        values = with_usual_neutrinos(extremes)
    names = [next((name for name in group if name in extremes), group[0]) for group in COSMOLOGY]
    box = {}
    for name in [*names, *(name for name in FEEDBACK.values() if name in extremes)]:
        lowest, highest = LIMITS.get(name, (-np.inf if name == "w" else 0, np.inf))
        ends = np.clip([np.nanmin(values[name]), np.nanmax(values[name])], lowest, highest)
        low, high = (float(f"{end:.{DIGITS}g}") for end in ends)
        box[name] = (low, high)
    return box


def within(box: Box, values: Values) -> Any:
    """Whether completed values, of NumPy or JAX, lie in the box. Missing names are ignored."""
    tests = (
        (values[name] >= low - ROUNDING * abs(low)) & (values[name] <= high + ROUNDING * abs(high))
        for name, (low, high) in box.items()
        if name in values
    )
    return reduce(and_, tests)


def is_possible(values: Values) -> Any:
    """Whether a cosmology is physical, and had a time when matter dominated."""
    return is_physical(values) & (values["w0"] + values["wa"] < 0)


def is_served(box: Box, values: Values) -> Any:
    return is_possible(values) & within(LIMITS, values) & within(box, values)


def check_served(draws: Values) -> float:
    """Refuses a prior that CAMB cannot serve. Returns the impossible share, which is left out."""
    with np.errstate(all="ignore"):
        values = with_usual_neutrinos(draws)
    possible = np.atleast_1d(is_possible(values))
    for name, (low, high) in LIMITS.items():
        column = np.broadcast_arrays(values.get(name, low), possible, *draws.values())[0]
        # A wrong unit may make every draw impossible too.
        beyond = ~within({name: (low, high)}, {name: column}) & (possible | (not possible.any()))
        if (share := np.mean(beyond)) > MOST_BEYOND_LIMITS:
            farthest = column[np.argmax(beyond * np.abs(column - low))]
            raise InputError(
                f"simulator.power: CAMB serves {name} from {low:g} to {high:g}, but {share:.0%} of "
                f"the prior lies beyond, as far as {farthest:.3g}. Check the units, or narrow it."
            )
    if possible.mean() < FEWEST_SERVED:
        raise InputError(
            f"simulator.power: {1 - possible.mean():.0%} of the prior has w0 + wa ≥ 0, or a "
            "negative density or amplitude, which CAMB cannot serve. Narrow the prior."
        )
    return float(1 - possible.mean())
