"""The terms of the regressions on the parameters."""

import numpy as np

from cosmili.core.arrays import Array


def monomials(points: Array, degree: int) -> Array:
    """For each point: 1, its coordinates and, for degree 2, their products."""
    first, second = np.triu_indices(points.shape[1] if degree == 2 else 0)
    return np.column_stack([np.ones(len(points)), points, points[:, first] * points[:, second]])
