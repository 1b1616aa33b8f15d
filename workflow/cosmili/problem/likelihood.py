"""The simulator's own likelihood at some observations."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.problem.model import Model
from cosmili.sampling.best_fit import chi_square
from cosmili.simulators.base import Simulator

# Each row of a call carries its own copy of the data.
MAX_VALUES_PER_CALL = 10**7
REPLICAS = 1000  # which leave χ² uncertain by √(2 values) / 1000


class Likelihood:
    def __init__(self, model: Model, data: Mapping[str, Path]) -> None:
        self._model, self._data = model, {name: np.load(path) for name, path in data.items()}

    def __call__(self, observation: str, theta: Array) -> Array:
        """ln p(x | theta) for rows of theta."""
        x = self._data[observation]
        size = max(MAX_VALUES_PER_CALL // x.size, 1)
        parts = (theta[start : start + size] for start in range(0, len(theta), size))
        values = [
            self._simulator.log_likelihood(p, np.broadcast_to(x, (len(p), *x.shape))) for p in parts
        ]
        return np.concatenate([np.empty(0), *values])

    def goodness_at(
        self, observation: str, theta: Array, rng: np.random.Generator
    ) -> dict[str, Any]:
        """The fit at one theta: ln L and, for a cheap simulator with Gaussian noise, χ²."""
        x, rows = self._data[observation], np.tile(theta, (REPLICAS + 2, 1))
        found = {"theta": theta.tolist(), "values": x.size}
        found["log_likelihood"] = float(self(observation, theta[None])[0])
        if self._model.options.cheap and x.size * REPLICAS <= MAX_VALUES_PER_CALL:
            seeds = rng.integers(2**64, size=REPLICAS, dtype=np.uint64)
            replicas = self._simulator.simulate(rows[:REPLICAS], seeds)
            value = chi_square(partial(self._simulator.log_likelihood, rows), x, replicas)
            found |= {} if value is None else {"chi_square": value}
        return found

    def publishable(self, chain: Chain) -> Chain:
        """The chain, without its evidence unless the likelihood is normalised."""
        return chain if self._model.options.normalised_likelihood else chain.without_evidence()

    @cached_property
    def _simulator(self) -> Simulator:
        return self._model.build()
