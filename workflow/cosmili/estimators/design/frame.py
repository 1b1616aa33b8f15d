"""Quadratics and integrals on the unit cube, scaled to the points that are to be fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.marginals import log_standard_normal
from cosmili.estimators.design.shapes import in_cube

BROADENING = 1.3


@dataclass(frozen=True)
class Frame:
    """Coordinates in which the points have zero mean and unit covariance."""

    mean: Array
    root: Array

    @cached_property
    def pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(len(self.mean))

    def white(self, unit: Array) -> Array:
        return (unit - self.mean) @ np.linalg.inv(self.root).T

    def terms(self, unit: Array) -> Array:
        """Of a quadratic, by rising degree."""
        white, (first, second) = self.white(unit), self.pairs
        return np.column_stack([np.ones(len(unit)), white, white[:, first] * white[:, second]])

    def bowl(self, matrix: Array, centre: Array) -> Array:
        """The coefficients of (white − centre)ᵀ matrix (white − centre)."""
        first, second = self.pairs
        squares = matrix[first, second] * np.where(first == second, 1, 2)
        return np.concatenate([[centre @ matrix @ centre], -2 * matrix @ centre, squares])

    def nodes(self, uniform: Array) -> tuple[Array, Array]:
        """Points and log weights of an integral over the cube. Half lie near the fitted points,
        which may fill very little of it."""
        even, near = np.split(uniform, 2)
        root = BROADENING * self.root
        unit = np.vstack([even, self.mean + scipy.special.ndtri(near) @ root.T])
        unit = unit[in_cube(unit)]
        gaussian = log_standard_normal(self.white(unit) / BROADENING).sum(axis=1)
        return unit, -np.logaddexp(0, gaussian - np.log(np.diag(root)).sum()) - np.log(len(even))
