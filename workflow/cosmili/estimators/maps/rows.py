"""A training set whose parts can be read singly, since a map may be costly to read or to make."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.parts import Layout, Parts
from cosmili.estimators.groups import Block
from cosmili.storage.shards import rows_per_chunk


@runtime_checkable
class PartRows(Protocol):
    layout: Layout

    @property
    def remade(self) -> Collection[str]:
        """Maps that are simulated when they are read. Their `texture_name` is stored."""

    @property
    def made_from(self) -> Mapping[str, str]:
        """For each statistic, the simulator's part that it comes from in the end."""

    @property
    def latent(self) -> Array:
        """Of every row."""

    def parts(self, names: Iterable[str], start: int, stop: int) -> Parts: ...


class RowsInMemory(list[Block]):
    """One block."""

    remade: Collection[str] = ()
    made_from: Mapping[str, str] = {}

    def __init__(self, latent: Array, x: Array, layout: Layout) -> None:
        super().__init__([(latent, x)])
        self.latent, self._x, self.layout = latent, x, layout

    def parts(self, names: Iterable[str], start: int, stop: int) -> Parts:
        every = self.layout.split(self._x[start:stop])
        return {name: every[name] for name in names}


def in_pieces(
    rows: PartRows, names: Collection[str], start: int = 0, stop: int | None = None
) -> Iterator[tuple[Array, Parts]]:
    """The numbers of some rows, and those parts of them."""
    stop = len(rows.latent) if stop is None else min(stop, len(rows.latent))
    held = rows.layout.only(name for name in names if name in rows.layout.shapes)
    size = rows_per_chunk([max(held.size, 1)])
    # At multiples of the size, where the chunks of a shard begin.
    edges = [start, *range(start + size - start % size, stop, size), stop]
    for first, last in pairwise(edges):
        yield np.arange(first, last), rows.parts(names, first, last)
