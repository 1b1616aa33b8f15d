"""Rows that are independent only from one simulation to the next."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cosmili.core.arrays import Array


@dataclass(frozen=True)
class Rows:
    latent: Array
    y: Array
    labels: Array  # of each row's simulation

    @cached_property
    def group(self) -> Array:
        """The labels, counted from 0 without gaps."""
        return np.unique(self.labels, return_inverse=True)[1]

    @property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    @property
    def grouped(self) -> bool:
        return self.groups < len(self.y)

    def where(self, chosen: Array | slice) -> Self:
        return type(self)(self.latent[chosen], self.y[chosen], self.labels[chosen])

    def holding(self, y: Array) -> Self:
        return replace(self, y=y)

    def means(self, values: Array) -> Array:
        """Of each simulation, for values with one row for each of these."""
        sizes, order = np.bincount(self.group), np.argsort(self.group, kind="stable")
        if not self.grouped:
            return values[order]
        return np.add.reduceat(values[order], np.cumsum(sizes) - sizes) / sizes[:, None]

    def within(self, values: Array) -> Array:
        """How each row differs from the mean of its simulation."""
        return values - self.means(values)[self.group]
