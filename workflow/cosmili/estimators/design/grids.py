"""Regular grids, in whose lattice a learned density would find walls and gaps."""

import math

import numpy as np
import scipy

from cosmili.core.arrays import Array

DIGITS = 5  # to which points on one line of a grid agree, as shares of the prior
MIN_LEVELS = 5
UNEVENNESS = 0.1  # of a step, as typed values are rounded


def is_grid_over_prior(latent: Array) -> bool:
    """Whether they are every node of an even grid that ends within half a step of each bound."""
    unit = scipy.special.ndtr(latent).round(DIGITS)
    levels = [np.unique(column) for column in unit.T]
    if math.prod(map(len, levels)) != len(unit) or len(np.unique(unit, axis=0)) < len(unit):
        return False
    return all(len(each) >= MIN_LEVELS and _spans_evenly(each) for each in levels)


def _spans_evenly(levels: Array) -> bool:
    steps = np.diff(levels)
    margin = max(levels[0], 1 - levels[-1]) / steps.mean()
    return bool(np.ptp(steps) < UNEVENNESS * steps.mean() and margin < 0.5 + UNEVENNESS)
