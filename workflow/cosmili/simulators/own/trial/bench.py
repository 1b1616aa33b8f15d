"""Running single rows of a simulator, in processes that are fresh or warm, alone or at once."""

import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosmili.core.allocation import job_threads
from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.simulators.base import Simulator
from cosmili.simulators.inputs import Inputs
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.options import OwnOptions
from cosmili.usercode.tracing import is_own


class Row(NamedTuple):
    theta: Array
    seed: int


class Bench:
    """The user's simulator under trial, with a count of its rows and their latest speed."""

    def __init__(
        self, options: OwnOptions, inputs: Inputs, prior: Prior, rng: np.random.Generator
    ) -> None:
        self.options, self.habits = options, Habits()
        self._inputs, self._prior, self.rng = inputs, prior, rng
        self._modules = set(sys.modules)
        self.rows_run, self.row_seconds = 0, 0.0

    def row(self, like: Row | None = None) -> Row:
        """A row with a new seed, and with new parameters unless it is to be `like` another."""
        theta = like.theta if like else self._inputs(self._prior.draw(1, self.rng))[0]
        return Row(theta, int(self.rng.integers(2**64, dtype=np.uint64)))

    def fresh(self, at_once: int = 1, *, blocks: bool = False) -> Simulator:
        """The simulator as a new job would build it. Rows share a generator only in `blocks`."""
        for name in set(sys.modules) - self._modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if (
                isinstance(file, str)
                and file.endswith(".py")
                and Path(file).is_absolute()
                and is_own(file)
            ):
                del sys.modules[name]
        options = self.options.adapted(self.habits, at_once=at_once)
        return (options.build if blocks else options.build_matched)(self._inputs.names)

    def run(self, simulator: Simulator, *rows: Row) -> Array:
        """The data of these rows, each flattened."""
        theta, seeds = zip(*rows, strict=True)
        started = time.monotonic()
        x = simulator.simulate(np.array(theta), np.array(seeds, dtype=np.uint64))
        self.rows_run += len(rows)
        self.row_seconds = (time.monotonic() - started) / len(rows)
        return x.reshape(len(rows), -1)

    @property
    def has_cores_for_two(self) -> bool:
        return job_threads() >= 2 * self.options.resources.threads_per_row
