"""A statistic that the user writes in NumPy."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import Shape
from cosmili.readers.files import DataFile
from cosmili.statistics.base import Statistic
from cosmili.usercode.reference import CodeReference


class OwnStatistic(Statistic):
    """A statistic of your own."""

    function: CodeReference
    """`file.py:name` of a function from one simulation's array to an array of a fixed shape."""
    files: list[DataFile] = []
    """Data files that it reads, unless Python itself opens them within the project."""

    def check(self, shape: Shape) -> None:
        return None

    def build(self, shape: Shape) -> Callable[[Sequence[Array] | Array], Array]:
        """The user's function, applied to each row. The rows may differ in shape."""
        for file in self.files:
            file.verified()
        with self.function.tracing_data():
            function = self._guarded(self.function.load)

        def measure(rows: Sequence[Array] | Array) -> Array:
            # Each gets a copy, so that one which works in place changes nothing for the next.
            with self.function.tracing_data():
                results = [self._numbers(self._guarded(function, np.array(r, float))) for r in rows]
            failed = [result.size == 1 and not np.isfinite(result).all() for result in results]
            first, *others = [r for r, f in zip(results, failed, strict=True) if not f] or results
            if other := next((r.shape for r in others if r.shape != first.shape), None):
                raise InputError(
                    f"{self.function.by_name()} returned arrays of shapes {first.shape} and "
                    f"{other}. Every simulation must give the same shape, so use fixed bins."
                )
            return np.stack([np.broadcast_to(result, first.shape) for result in results])

        return measure

    def _guarded(self, call: Callable[..., Any], *arguments: Array) -> Any:
        try:
            return call(*arguments)
        except (InputError, MemoryError):
            raise
        except (Exception, SystemExit):
            trace = traceback.format_exc(-3).strip()
            raise InputError(f"{self.function.by_name()} raised an error:\n{trace}") from None

    def _numbers(self, result: Any) -> Array:
        try:
            values: Array = np.ma.atleast_1d(result)
        except ValueError:  # arrays of unequal lengths
            values = np.empty(0)
        if values.dtype.kind not in "biuf" or not values.size:
            raise InputError(
                f"{self.function.by_name()} must return one array of real numbers, but returned "
                f"{str(result)[:60]}."
            )
        return np.ma.filled(values.astype(float), 0.0)
