"""From named parameters to a flat w0-wa cosmology, and to a universe with matter in it."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from cosmili.core.arrays import Array
from cosmili.cosmology import background
from cosmili.cosmology.halofit import halofit
from cosmili.cosmology.linear_power import LinearSpectrum
from cosmili.cosmology.parameters import Values, completed, is_physical
from cosmili.cosmology.upstream import Cosmology

# Eisenstein and Hu's sound horizon is 0/0 without baryons.
FEWEST_BARYONS = 1e-8


class Universe(NamedTuple):
    cosmo: Cosmology
    valid: jax.Array
    # Of (multipoles, z, χ, growth): Δ² at k = multipoles / χ, of the shape (multipoles, redshifts).
    power: Callable[[Array, Array, jax.Array, jax.Array], jax.Array]


def cosmology(given: Values, omega_nu: float) -> tuple[Cosmology, jax.Array]:
    """The cosmology, and whether it is physical. Neutrinos, of Ω_ν h², count as cold matter."""
    values = completed(given, omega_nu)
    return of_values(values), jnp.asarray(is_physical(values))


def of_values(values: Values) -> Cosmology:
    """The cosmology of values that have been `completed`."""
    return Cosmology(
        Omega_c=values["Omega_c"] + values["Omega_nu"],
        Omega_b=jnp.maximum(values["Omega_b"], FEWEST_BARYONS),
        Omega_k=0.0,
        sigma8=values.get("sigma8"),
        **{name: values[name] for name in ("h", "n_s", "w0", "wa")},
    )


def fitted_universe(given: Values, omega_nu: float) -> Universe:
    """A universe whose spectrum is from the fitting formulae of Eisenstein and Hu and halofit."""
    cosmo, physical = cosmology(given, omega_nu)

    def power(multipoles: Array, z: Array, chi: jax.Array, growth: jax.Array) -> jax.Array:
        variance, matter = (
            (cosmo.sigma8 * growth) ** 2,
            background.matter_fraction(cosmo, 1 / (1 + z)),
        )
        return halofit(LinearSpectrum.of(cosmo), multipoles, chi, variance, matter, cosmo.w0)

    return Universe(cosmo, physical, power)
