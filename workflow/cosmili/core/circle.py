"""Values of a periodic parameter, whose range's two ends are one point."""

import numpy as np

from cosmili.core.arrays import Array


def circular_mean(values: Array, ends: tuple[float, float], weights: Array | None = None) -> Array:
    """The mean on the circle, taken along the last axis. It lies between the `ends`."""
    low, period = ends[0], ends[1] - ends[0]
    arrows = np.exp(2j * np.pi * (values - low) / period)
    return low + np.angle(np.average(arrows, axis=-1, weights=weights)) / (2 * np.pi) % 1 * period


def unwrapped(values: Array, ends: tuple[float, float], centre: Array | float) -> Array:
    """The values, moved by whole periods to lie within half a period of `centre`."""
    period = ends[1] - ends[0]
    return values - period * np.round((values - centre) / period)
