"""The data as the tests compare them: a map by its statistics, as its pixels are chance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.core.parts import texture_name
from cosmili.statistics.description import Description, may_be_map, rows_to_look_at
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk


@dataclass(frozen=True)
class Described:
    description: Description
    remade: tuple[str, ...] = ()  # maps of which the simulations hold only the texture

    @classmethod
    def of(cls, simulations: SimulationSet) -> Self:
        layout = simulations.layout
        if not any(map(may_be_map, layout.shapes.values())):
            return cls(Description(layout, {}))
        sample = layout.split(simulations.first_valid(rows_to_look_at(layout))[1])
        return cls(Description.of(layout, sample, simulations.remade), tuple(simulations.remade))

    def __call__(self, x: Array) -> Array:
        """For rows that succeeded."""
        if not self.description.maps:
            return x
        parts = self.description.layout.split(x)
        parts |= {texture_name(n): self.description.texture(n, parts[n]) for n in self.remade}
        return np.hstack(list(self.description.for_tests(parts).values()))

    def first_valid(
        self, simulations: SimulationSet, count: int, start: int = 0
    ) -> tuple[Array, Array]:
        """As `SimulationSet.first_valid`."""
        if not self.description.maps:
            return simulations.first_valid(count, start)
        layout, thetas, rows = self.description.layout, [], list[Array]()
        names = [texture_name(name) if name in self.remade else name for name in layout.shapes]
        size = min(rows_per_chunk([layout.only(layout.shapes.keys() & names).size + 1]), count)
        for first in range(start, simulations.independent, size):
            last = min(first + size, simulations.independent)
            parts = simulations.read_parts(names, first, last)
            valid = np.all([valid_rows(part) for part in parts.values()], axis=0)
            if valid.any():
                found = self.description.for_tests({n: part[valid] for n, part in parts.items()})
                thetas.append(simulations.read("theta", first, last)[valid])
                rows.append(np.hstack(list(found.values())))
            if sum(map(len, rows)) >= count:
                break
        if not rows:
            return np.empty((0, simulations.theta.shape[1])), np.empty((0, 1))
        return np.concatenate(thetas)[:count], np.concatenate(rows)[:count]

    def size(self, simulations: SimulationSet) -> int:
        """The number of values in a row."""
        if not self.description.maps:
            return simulations.layout.size
        return self.first_valid(simulations, 1)[1].shape[1]
