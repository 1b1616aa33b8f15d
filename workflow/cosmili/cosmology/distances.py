"""Distances in a flat universe, by a quadrature that is a constant matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.cosmology.parameters import (
    DARK_ENERGY,
    DENSITIES,
    Values,
    check_alternatives,
    completed,
    names_in,
)

HUBBLE_DISTANCE = 2997.92458  # Mpc/h
USUAL_MATTER = 0.3
NODES = 20


def distance_integral(z: Array) -> tuple[Array, Array]:
    """Nodes in ln(1 + z), and the matrix that integrates values there from 0 to each z."""
    half = np.log1p(z.max()) / 2
    nodes = chebyshev.chebpts1(NODES)
    coefficients = np.linalg.inv(chebyshev.chebvander(nodes, NODES - 1))
    integrals = chebyshev.chebint(coefficients, lbnd=-1, scl=half)
    return half * (nodes + 1), chebyshev.chebvander(np.log1p(z) / half - 1, NODES) @ integrals


def expansion_names(names: Sequence[str]) -> list[str]:
    """The `names` that the expansion depends on. Ω_m may follow from other densities."""
    follows = "Omega_m" not in names and {"Omega_c", "omega_c"} & set(names)
    known = names_in(*DARK_ENERGY, *(DENSITIES if follows else [("Omega_m",)]))
    return [name for name in names if name in known]


def check_expansion_names(names: Sequence[str], others: Sequence[str], refusal: str) -> None:
    """Refuses any parameter that neither sets the expansion nor is among `others`."""
    for name in names:
        if name not in (*others, *expansion_names(names)):
            hint = suggestion(name, ["Omega_m", *names_in(*DARK_ENERGY), *others])
            raise InputError(f"parameters.{name}: {refusal}. {hint}")
    check_alternatives(names)


def hubble_rate(given: Values, log_expansion: Array, radiation: float = 0.0) -> Any:
    """H / H0 at ln(1 + z), in NumPy or in JAX. `radiation` is its share of the density today."""
    has_matter = given.keys() & set(DENSITIES[0])
    values = completed(given if has_matter else {**given, "Omega_m": USUAL_MATTER})
    matter, w0, wa = values["Omega_m"], values["w0"], values["wa"]
    dilution = np.e ** (3 * ((1 + w0 + wa) * log_expansion + wa * np.expm1(-log_expansion)))
    others = (matter + radiation * np.exp(log_expansion)) * np.exp(3 * log_expansion)
    return (others + (1 - matter - radiation) * dilution) ** 0.5
