"""The rows of several shards as one table."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import NOT_FINITE, valid_rows
from cosmili.core.parts import Layout, Parts
from cosmili.storage.selected import SelectedShard
from cosmili.storage.selections import Selection
from cosmili.storage.shards import shaped

Stored = Sequence[Path | Selection]


class SimulationSet:
    """Shards read as one table. `x` holds all the parts of the data, which `layout` tells apart."""

    def __init__(self, stored: Stored, row_shape: tuple[int, ...] = ()) -> None:
        selections = [
            each if isinstance(each, Selection) else Selection(Path(each)) for each in stored
        ]
        self._selected = list(map(SelectedShard, selections))
        self.shards = [each.shard for each in self._selected]
        self._starts = np.cumsum([0] + [shard.rows for shard in self.shards])
        # A shard in which every row raised never learned the data's shape.
        best = max(self._selected, key=lambda each: each.shard.rows - each.failed)
        knows = best.failed < best.shard.rows or not row_shape
        self.layout = best.layout if knows else Layout.whole(row_shape)
        self.row_shape = row_shape or self.layout.shape
        self.made_from = selections[0].made_from
        self.remade = [name for name in best.remade if name in self.layout.shapes]
        self._shapes = best.shard.layout.shapes | self.layout.shapes

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def failed(self) -> int:
        return sum(each.failed for each in self._selected)

    @property
    def independent(self) -> int:
        """The number of simulations, n. If there are more rows, row i is from simulation i % n."""
        return self.shards[0].attributes.get("groups", len(self))

    @property
    def first_error(self) -> str | None:
        errors = (e for shard in self.shards for e in shard.attributes.get("errors", {}).values())
        return next(errors, NOT_FINITE if self.failed else None)

    @property
    def imported(self) -> bool:
        """Whether they come from the user's suite, and so need not follow the prior."""
        return "outside_prior" in self.shards[0].attributes

    @cached_property
    def theta(self) -> Array:
        return self.read("theta", 0, len(self))

    @cached_property
    def x(self) -> Array:
        return self.read("x", 0, len(self))

    @cached_property
    def parts(self) -> Parts:
        """`x` by the names of its parts."""
        return self.layout.split(self.x)

    def read(self, name: str, start: int, stop: int) -> Array:
        if name == "x":
            x = self.layout.join(self.read_parts(self.layout.shapes, start, stop))
            return shaped(x, self.row_shape)
        return np.concatenate(
            [each.shard.read(name, *at) for each, *at in self._within(start, stop)]
        )

    def seeds(self, start: int, stop: int) -> Array:
        return np.concatenate([each.shard.seeds(*at) for each, *at in self._within(start, stop)])

    def read_parts(self, names: Iterable[str], start: int, stop: int) -> Parts:
        """These rows of the named parts. A map in `remade` is quicker to read by `texture_name`."""
        shapes = {name: self._shapes[name] for name in names}

        def piece(each: SelectedShard, start: int, stop: int) -> Parts:
            if each.failed < each.shard.rows:
                return each.parts(shapes, start, stop)
            rows = len(range(each.shard.rows)[start:stop])
            return {name: np.full((rows, *shape), np.nan) for name, shape in shapes.items()}

        pieces = [piece(*each) for each in self._within(start, stop)]
        return {n: np.concatenate([shaped(p[n], s) for p in pieces]) for n, s in shapes.items()}

    def _within(self, start: int, stop: int) -> Iterator[tuple[SelectedShard, int, int]]:
        first = int(np.searchsorted(self._starts, start, side="right")) - 1
        last = int(np.searchsorted(self._starts[:-1], stop))
        pieces = zip(self._selected[first:last], self._starts[first:last].tolist(), strict=True)
        return ((each, max(start - at, 0), stop - at) for each, at in pieces)

    def pairs(self, start: int, stop: int) -> tuple[Array, Array]:
        return self.read("theta", start, stop), self.read("x", start, stop)

    def first_valid(self, count: int, start: int = 0) -> tuple[Array, Array]:
        """Theta and x of the first `count` rows from `start` that succeeded, or of all there are.

        No two share a simulation.
        """
        found: list[tuple[Array, Array]] = []
        for first in range(start, self.independent, count):
            theta, x = self.pairs(first, min(first + count, self.independent))
            found.append((theta[valid_rows(x)], x[valid_rows(x)]))
            if sum(len(theta) for theta, _ in found) >= count:
                break
        theta, x = (np.concatenate(arrays)[:count] for arrays in zip(*found, strict=True))
        return theta, x
