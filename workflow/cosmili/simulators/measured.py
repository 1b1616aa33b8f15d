"""A simulator that gives some parts and statistics of another's data."""

import numpy as np

from cosmili.core.allocation import job_threads
from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.core.parts import Layout
from cosmili.core.shard_blocks import piece_rows
from cosmili.simulators.base import Simulator, latest_errors, layout_of
from cosmili.statistics.recipe import Measurer, Recipe
from cosmili.storage.shards import rows_per_chunk, shaped


class MeasuredSimulator:
    """Applies a recipe to another simulator's rows, a few blocks at a time as they may be huge."""

    def __init__(self, inner: Simulator, recipe: Recipe, block_rows: int = 1) -> None:
        self._inner, self._measurer = inner, Measurer(recipe)
        self._at_once = self._unit = block_rows * job_threads()
        self.layout: Layout | None = None
        self.errors: dict[int, str] = {}

    def simulate(self, theta: Array, seeds: Array) -> Array:
        pieces, start, self.errors = [], 0, {}
        while start < len(theta):
            rows = slice(start, start + self._at_once)
            raw = self._inner.simulate(theta[rows], seeds[rows])
            x, layout = self._measurer.of_simulations(layout_of(self._inner, raw).split(raw))
            lost = np.flatnonzero(valid_rows(raw) & ~valid_rows(x)).tolist()
            errors = latest_errors(self._inner) | dict.fromkeys(lost, "a statistic is NaN or inf")
            self.errors |= {start + row: why for row, why in errors.items()}
            if valid_rows(x).any():
                self.layout = layout
                most = rows_per_chunk(raw.shape[1:])
                self._at_once = piece_rows(most, most, self._unit)
            pieces.append(x)
            start += len(x)
        return np.concatenate(
            [shaped(x, self.layout.shape if self.layout else (1,)) for x in pieces]
        )

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        raise TypeError("statistics have no likelihood")
