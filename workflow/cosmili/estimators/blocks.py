"""A stored set of simulations, as training reads it."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from cosmili.core.arrays import Array
from cosmili.core.parts import Parts
from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.estimators.groups import Block
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk


class Blocks(Sequence[Block]):
    """Blocks of (latent, x) whose size does not depend on the shards, so that no result does.

    Its parts can also be read singly, as `PartRows`.
    """

    def __init__(self, simulations: SimulationSet, prior: Prior) -> None:
        self._simulations, self._prior = simulations, prior
        self.layout, self.remade = simulations.layout, simulations.remade
        self.made_from = simulations.made_from
        self._size = rows_per_chunk([self.layout.size + prior.dimensions])

    def __len__(self) -> int:
        return -(-len(self._simulations) // self._size)

    def __getitem__(self, index: int) -> Block:  # type: ignore[override]
        start = range(len(self))[index] * self._size
        theta, x = self._simulations.pairs(start, start + self._size)
        return self._prior.to_latent(self._completed(theta, start)), x

    @cached_property
    def latent(self) -> Array:
        return self._prior.to_latent(self._completed(self._simulations.theta, 0))

    def parts(self, names: Iterable[str], start: int, stop: int) -> Parts:
        return self._simulations.read_parts(names, start, stop)

    def _completed(self, theta: Array, start: int) -> Array:
        return theta


class CheapBlocks(Blocks):
    """Parameters that the set lacks are drawn from the prior, so its data say nothing of them."""

    def __init__(self, simulations: SimulationSet, prior: Prior, seed: int) -> None:
        super().__init__(simulations, prior)
        names = simulations.shards[0].attributes["parameters"]
        self._columns, self._seed = [prior.names.index(name) for name in names], seed

    def _completed(self, theta: Array, start: int) -> Array:
        whole = self._prior.draw(len(theta), derive_rng(self._seed, "lacking", start))
        whole[:, self._columns] = theta
        return whole
