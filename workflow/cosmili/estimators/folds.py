"""The folds of a cross-validation. Simulation i, failed or not, is in fold i mod their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.estimators.batch_loader import TrainingSet, sets_that_fit
from cosmili.estimators.groups import Block, Groups

MAX_TESTED, MAX_TESTED_VALUES = 600, 10**7


@dataclass(frozen=True)
class Folds:
    source: Sequence[Block]
    groups: Groups
    count: int
    validation_fraction: float
    memory_bytes: int | None = None

    def without(self, fold: int, share: float = 1.0) -> TrainingSet:
        """The other folds, or the first share of their simulations."""
        chosen = np.arange(self.groups.count) % self.count != fold
        chosen &= chosen.cumsum() <= share * chosen.sum()
        labels = np.arange(chosen.sum()) if self._starts[-1] > self.groups.count else None
        rows = _Chosen(self.source, self._starts, chosen)
        return TrainingSet(rows, self.validation_fraction, self.memory_bytes, labels=labels)

    def tested(self, fold: int) -> Block:
        """A row of each of its simulations that succeeded, as far as memory allows."""
        most, found = min(MAX_TESTED, MAX_TESTED_VALUES // self.source[0][1][0].size + 20), []
        for index, start in enumerate(self._starts[self._starts < self.groups.count]):
            latent, x = self.source[index]
            row = start + np.arange(len(x))
            rows = np.flatnonzero(
                (row < self.groups.count) & (row % self.count == fold) & valid_rows(x)
            )[:most]
            found.append((latent[rows], x[rows].reshape(len(rows), *x.shape[1:] or (1,))))
            if not (most := most - len(rows)):
                break
        latent, x = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
        return latent, x

    @cached_property
    def at_once(self) -> int:
        """How many of their training sets may be in memory together."""
        return sets_that_fit(self.source, self.memory_bytes)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *(len(self.source[i][0]) for i in range(len(self.source)))])


@dataclass(frozen=True)
class _Chosen(Sequence[Block]):
    source: Sequence[Block]
    starts: Array
    chosen: Array  # for each simulation

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: int) -> Block:  # type: ignore[override]
        latent, x = self.source[index]
        kept = self.chosen[(self.starts[index] + np.arange(len(x))) % len(self.chosen)]
        return latent[kept], x[kept]
