"""The names of cosmological parameters, and what follows from them, in NumPy or in JAX."""

from collections.abc import Mapping, Sequence
from typing import Any

from cosmili.core.errors import InputError

Values = Mapping[str, Any]  # by name: numbers, or arrays of one shape

# The names within a group set the same quantity.
DENSITIES = (("Omega_c", "Omega_m", "omega_c"), ("Omega_b", "omega_b"), ("h",), ("m_nu",))
DARK_ENERGY = (("w0", "w"), ("wa",))
PRIMORDIAL = (("sigma8", "S8", "A_s"), ("n_s",))
COSMOLOGY = (*DENSITIES, *DARK_ENERGY, *PRIMORDIAL)
PLANCK_2015 = {"Omega_c": 0.2589, "Omega_b": 0.0486, "h": 0.6774, "n_s": 0.9667, "sigma8": 0.8159}
EV_PER_OMEGA_NU = 93.14


def names_in(*groups: tuple[str, ...]) -> list[str]:
    return [name for group in groups for name in group]


def check_alternatives(names: Sequence[str]) -> None:
    for group in COSMOLOGY:
        if len(given := [name for name in names if name in group]) > 1:
            raise InputError(
                f"parameters.{given[1]}: {' and '.join(given)} set the same quantity. Keep one, "
                "and put any other under `derived`."
            )


def completed(given: Values, omega_nu: float = 0.0) -> dict[str, Any]:
    """The parameters under all their names, with Planck 2015's values for those not given.

    `omega_nu` is Ω_ν h². Only a Boltzmann code can tell σ8 from A_s, so with A_s there is neither
    σ8 nor S8.
    """
    values = PLANCK_2015 | {"w0": given.get("w", -1.0), "wa": 0.0} | dict(given)
    h, m_nu = values["h"], values.setdefault("m_nu", omega_nu * EV_PER_OMEGA_NU)
    neutrinos = (m_nu / EV_PER_OMEGA_NU if "m_nu" in given else omega_nu) / h**2
    cold, baryons = (
        given[f"omega_{kind}"] / h**2 if f"omega_{kind}" in given else values[f"Omega_{kind}"]
        for kind in "cb"
    )
    if "Omega_m" in given:
        cold = given["Omega_m"] - baryons - neutrinos
    values |= {"Omega_c": cold, "Omega_b": baryons, "Omega_nu": neutrinos, "w": values["w0"]}
    values |= {"omega_c": cold * h**2, "omega_b": baryons * h**2}
    values["Omega_m"] = cold + baryons + neutrinos
    del values["sigma8"]
    if "S8" in given:
        return with_sigma8(values, given["S8"] * (0.3 / values["Omega_m"]) ** 0.5) | dict(given)
    if "A_s" not in given:
        values = with_sigma8(values, given.get("sigma8", PLANCK_2015["sigma8"]))
    return values | dict(given)


def with_sigma8(values: Values, sigma8: Any) -> dict[str, Any]:
    return {**values, "sigma8": sigma8, "S8": sigma8 * (values["Omega_m"] / 0.3) ** 0.5}


def is_physical(values: Values) -> Any:
    """Whether `completed` values have no negative density or amplitude, and some matter."""
    densities = (values["Omega_c"] >= 0) & (values["Omega_b"] >= 0) & (values["Omega_nu"] >= 0)
    amplitude = values["sigma8"] if "sigma8" in values else values["A_s"]
    return densities & (values["Omega_m"] > 0) & (values["h"] > 0) & (amplitude >= 0)
