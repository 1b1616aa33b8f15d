"""Distance moduli."""

from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology.distances import distance_integral, hubble_rate
from cosmili.cosmology.parameters import Values

HUBBLE_DISTANCE = 299_792.458 / 70  # Mpc. Another H0 is a shift of the absolute magnitude.


def moduli(z: Array, heliocentric: Array, given: Values) -> Any:
    """The distance moduli for H0 = 70, in NumPy or in JAX."""
    nodes, integral = distance_integral(z)
    comoving = integral @ (np.exp(nodes) / hubble_rate(given, nodes))
    distance = (1 + heliocentric) * HUBBLE_DISTANCE * comoving
    return 25 + 5 * distance.__array_namespace__().log10(distance)


def fiducial_moduli(z: Array) -> Array:
    return moduli(z, z, {})
