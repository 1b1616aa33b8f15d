"""The share of galaxies that a magnitude-limited survey sees at each distance."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from cosmili.core.arrays import Array
from cosmili.cosmology.distances import HUBBLE_DISTANCE
from cosmili.simulators.fields.settings import Selection


def visible_share(distance: Array, selection: Selection, matter: float) -> Array:
    """The share seen at a comoving distance, for a Schechter function without K-correction."""
    z = np.linspace(0, 10, 20_000)
    slope = HUBBLE_DISTANCE / np.sqrt(matter * (1 + z) ** 3 + 1 - matter)
    luminosity_distance = distance * np.interp(
        distance, cumulative_trapezoid(slope, z, initial=0), 1 + z
    )
    magnitude = np.linspace(*selection.absolute_magnitudes, 2000)
    luminosity = 10 ** (0.4 * (selection.m_star - magnitude))
    density = luminosity ** (selection.slope + 1) * np.exp(-luminosity)
    brighter = cumulative_trapezoid(density, magnitude, initial=0)
    faintest = selection.apparent_limit - 25 - 5 * np.log10(np.maximum(luminosity_distance, 1e-3))
    return np.interp(faintest, magnitude, brighter / brighter[-1])
