"""A simulator from JAX functions of one row."""

from collections.abc import Callable

import jax
import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.batched import batched
from cosmili.core.parts import Layout

RowFunction = Callable[[jax.Array, jax.Array], jax.Array]


class CompiledSimulator:
    """`draw(theta, key)` and `log_likelihood(theta, x)` each take one row."""

    layout: Layout | None = None

    def __init__(
        self,
        draw: RowFunction,
        log_likelihood: RowFunction | None = None,
        *,
        block: int = 1024,
    ) -> None:
        self._draw = batched(lambda theta, seed: draw(theta, jax.random.key(seed)), block)
        self._log_likelihood = log_likelihood and batched(log_likelihood, block)

    def simulate(self, theta: Array, seeds: Array) -> Array:
        return self._draw(np.asarray(theta, dtype=float), np.asarray(seeds, dtype=np.uint64))

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        if self._log_likelihood is None:
            raise TypeError("this simulator has no likelihood")
        return self._log_likelihood(np.asarray(theta, dtype=float), np.asarray(x, dtype=float))
