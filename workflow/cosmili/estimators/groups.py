"""A training set with several rows for each simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.estimators.design.learned import Design, design_of
from cosmili.storage.sets import SimulationSet

Block = tuple[Array, Array]  # latent (n, d) and x (n, ...)

# With fewer, the validation loss is mostly chance. They are never more than this share of all.
MIN_VALIDATION_GROUPS, MAX_SHARE_FOR_MINIMUM = 15, 0.2


@dataclass(frozen=True)
class Groups:
    """Row i comes from simulation i mod `count`."""

    count: int
    prior: Prior
    design: Design | None = None  # their distribution, if it is not the prior

    @classmethod
    def of(cls, simulations: SimulationSet, prior: Prior) -> Self:
        return cls(simulations.independent, prior, design_of(simulations, prior))

    def draw(self, rows: int, rng: np.random.Generator) -> Array:
        """Latent points where further simulations could have been."""
        if self.design:
            return self.design.draw(rows, rng)
        return self.prior.to_latent(self.prior.draw(rows, rng))

    def log_density(self, latent: Array) -> Array:
        """That of `draw`, for any leading shape. It is −inf beyond a suite's range."""
        return (self.design.log_density if self.design else self.prior.latent_log_density)(latent)


class ValidationFirst(Sequence[Block]):
    """Some simulations' rows as the first block, and then every block without those simulations."""

    def __init__(
        self, source: Sequence[Block], labels: Array, fraction: float, most_rows: int
    ) -> None:
        """`labels` count the simulations from 0, and repeat if the source has more rows."""
        count, self._source = int(labels.max()) + 1, source
        least = min(MIN_VALIDATION_GROUPS, int(MAX_SHARE_FOR_MINIMUM * count))
        self._held_out = max(round(fraction * count), least, 2)
        self._labels: list[Array] = []  # of the source's blocks
        parts, start = [], 0
        for index in range(len(source)):
            latent, x = source[index]
            self._labels.append(own := labels[np.arange(start, start + len(x)) % len(labels)])
            rows = np.flatnonzero(own < self._held_out)[:most_rows]
            parts.append((latent[rows], x[rows], own[rows]))
            start, most_rows = start + len(x), most_rows - len(rows)
        latent, x, first = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        self._first = latent, x
        self.labels = [first, *(own[own >= self._held_out] for own in self._labels)]

    def __len__(self) -> int:
        return len(self._source) + 1

    def __getitem__(self, index: int) -> Block:  # type: ignore[override]
        if index == 0:
            return self._first
        (latent, x), kept = self._source[index - 1], self._labels[index - 1] >= self._held_out
        return latent[kept], x[kept]
