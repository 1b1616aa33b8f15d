"""A simulator whose likelihood is never asked beyond the constraints of the prior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.constraints import satisfied
from cosmili.simulators.base import Simulator


class Constrained:
    def __init__(self, inner: Simulator, constraints: Sequence[str], names: Sequence[str]) -> None:
        self._inner, self._constraints, self._names = inner, constraints, names

    def simulate(self, theta: Array, seeds: Array) -> Array:
        return self._inner.simulate(theta, seeds)

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        values = np.full(len(theta), -np.inf)
        if (inside := satisfied(self._constraints, self._names, theta)).any():
            values[inside] = self._inner.log_likelihood(theta[inside], x[inside])
        return values

    def __getattr__(self, name: str) -> Any:
        """Passes on the inner simulator's layout, mask and errors."""
        return getattr(self._inner, name)
