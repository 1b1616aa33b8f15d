"""A simulator that turns the failed calls of the user's code into rows of NaN, and says why."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.simulators.own.pool import Failure, Result
from cosmili.simulators.own.returned import Returned
from cosmili.statistics.recipe import varying_part

Runner = Callable[[Sequence[tuple[Any, ...]]], list[Result]]


class ShapeError(InputError):
    """Raised when a simulator's rows differ in shape."""


class GuardedSimulator:
    """`draw` runs calls of (theta, seed), and `likelihood` calls of (theta, x).

    A call is for one row or, if `block_rows` is given, for a block that shares its first seed.
    """

    def __init__(
        self, draw: Runner, likelihood: Runner | None, block_rows: int | None = None
    ) -> None:
        self._draw, self._likelihood, self._block_rows = draw, likelihood, block_rows
        self._shape: tuple[int, ...] | None = None
        self.layout: Layout | None = None
        self.errors: dict[int, str] = {}  # by row of the latest call to `simulate`

    def simulate(self, theta: Array, seeds: Array) -> Array:
        first_seeds = seeds[:: self._block_rows or 1].tolist()
        results = self._draw(list(zip(self._split(theta), first_seeds, strict=True)))
        rows = self._rows(results, len(theta), "simulator")
        self.errors = {i: row.message for i, row in enumerate(rows) if isinstance(row, Failure)}
        finished = {i: row for i, row in enumerate(rows) if not isinstance(row, Failure)}
        # A lone NaN is a common way to say "failed", whatever the data's shape.
        good = {
            i: np.atleast_1d(r) for i, r in finished.items() if r.size > 1 or np.isfinite(r).all()
        }
        for row in good.values():
            self._shape = self._shape or row.shape
            if row.shape != self._shape:
                raise ShapeError(
                    f"the simulator returned arrays of shapes {self._shape} and {row.shape}. "
                    "Every simulation must have the same shape. If it is a catalogue, set "
                    "`unstored: [x]`, and give a statistic of it."
                )
        x = np.full((len(theta), *(self._shape or (1,))), np.nan)
        if good:
            x[list(good)] = list(good.values())
        return x

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        assert self._likelihood is not None
        results = self._likelihood(list(zip(self._split(theta), self._split(x), strict=True)))
        rows = self._rows(results, len(theta), "log_likelihood")
        values = []
        for at, row in zip(theta, rows, strict=True):
            if isinstance(row, Failure):
                where = "in the call that begins with" if self._block_rows else "at"
                raise InputError(
                    f"log_likelihood failed {where} theta = {at.tolist()}:\n{row.message}\n"
                    "Leaving such points out would cut the posterior. Mend it, narrow the prior, "
                    "or return -inf where the data are impossible."
                )
            if row.size != 1:
                raise InputError("log_likelihood must return one number per row. Is a sum missing?")
            values.append(row.item())
        return np.array(values)

    def _split(self, rows: Array) -> list[Array]:
        size = self._block_rows
        return list(rows) if size is None else np.split(rows, range(size, len(rows), size))

    def _unwrapped(self, result: Result) -> Array | Failure:
        if not isinstance(result, Returned):
            return result
        if (new := result.layout) and np.isfinite(result.x).any():
            old = self.layout = self.layout or new
            if old.shapes.keys() != new.shapes.keys():
                raise ShapeError(
                    f"the simulator returned the parts {', '.join(old.shapes)} and then "
                    f"{', '.join(new.shapes)}. Every simulation must have the same."
                )
            for name, shape in new.shapes.items():
                if shape != old.shapes[name]:
                    raise ShapeError(str(varying_part(name, old.shapes[name], shape)))
            return result.x
        return np.full((len(result.x), 1) if self._block_rows else 1, np.nan)

    def _rows(self, given: list[Result], count: int, what: str) -> list[Array | Failure]:
        results = list(map(self._unwrapped, given))
        if self._block_rows is None:
            return results
        rows: list[Array | Failure] = []
        for result in results:
            size = min(self._block_rows, count - len(rows))
            if not isinstance(result, Failure) and result.shape[:1] != (size,):
                raise InputError(f"the {what} got {size} rows but returned shape {result.shape}.")
            rows += [result] * size if isinstance(result, Failure) else list(result)
        return rows
