"""From the parts that a simulator or a file gives to those that are stored or analysed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.failures import valid_rows
from cosmili.core.parts import WHOLE, Layout, Parts, Shape, missing_part
from cosmili.core.sections import Section
from cosmili.statistics.base import Measure, Statistic
from cosmili.statistics.own import OwnStatistic
from cosmili.statistics.registry import AnyStatistic
from cosmili.statistics.selection import SelectOptions

Rows = Array | Sequence[Array]  # a list if they differ in shape


class Recipe(Section):
    """Which statistics to compute from given parts, and which of all those to keep."""

    statistics: dict[str, AnyStatistic] = {}  # each after any that it is computed from
    kept: list[str] | None = None  # these parts alone, or else all but those that are dropped
    dropped: list[str] = []

    def identity(self) -> list[Any]:
        statistics = {name: each.identity() for name, each in self.statistics.items()}
        return [statistics, self.kept and sorted(self.kept), sorted(self.dropped)]

    def chosen(self, present: Iterable[str]) -> list[str]:
        """The names of the parts and statistics that it gives, if the `present` parts go in."""
        names = list(dict.fromkeys([*present, *self.statistics]))
        if absent := [name for name in self.kept or () if name not in names]:
            raise missing_part(absent[0], names)
        return self.kept or [name for name in names if name not in self.dropped]

    def sources(self, name: str) -> Iterator[str]:
        """The parts that a statistic is computed from, the nearest first."""
        while name in self.statistics:
            yield (name := source_of(self.statistics[name]))

    def origin(self, name: str) -> str:
        """The part that holds the observed values behind `name`, or the selection from that."""
        *derived, part = name, *self.sources(name)
        is_cut = derived and isinstance(self.statistics[derived[-1]], SelectOptions)
        return derived[-1] if is_cut else part

    def shapes(self, given: Mapping[str, Shape | None]) -> dict[str, Shape | None]:
        """The given shapes and those of its statistics, or None where only computing can tell."""
        shapes = dict(given)
        for name, statistic in self.statistics.items():
            with naming(f"statistics.{name}"):
                if (source := source_of(statistic)) in shapes:
                    shape = shapes[source]
                    shapes[name] = statistic.check(shape) if shape else None
                elif name not in shapes:
                    raise InputError(f"of: {missing_part(source, shapes)}")
        return shapes


def source_of(statistic: Statistic) -> str:
    return statistic.of or WHOLE


class Measurer:
    """Carries out a recipe. If a statistic's part is not given, the statistic itself must be."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._built: dict[str, tuple[Shape, Measure]] = {}

    def __call__(self, given: Mapping[str, Rows]) -> Parts:
        parts = dict(given)
        for name, statistic in self.recipe.statistics.items():
            with naming(f"statistics.{name}"):
                if (source := source_of(statistic)) in parts:
                    parts[name] = self.measure(name, parts[source])
                elif name not in parts:
                    raise InputError(f"of: {missing_part(source, parts)}")
        return {name: _stacked(name, parts[name]) for name in self.recipe.chosen(given)}

    def of_simulations(self, given: Mapping[str, Rows]) -> tuple[Array, Layout | None]:
        """The result as one array of rows, and its layout, which is None if all rows failed.

        A row that has failed in any part is NaN.
        """
        valid = np.all([_valid(rows) for rows in given.values()], axis=0)
        if not valid.any():
            return np.full((len(valid), 1), np.nan), None
        sound = given if valid.all() else {name: _chosen(r, valid) for name, r in given.items()}
        parts = self(sound)
        unstored = {name: rows[0].shape for name, rows in sound.items() if name not in parts}
        layout = Layout.of(parts, unstored)
        x = np.full((len(valid), *layout.shape), np.nan)
        x[valid] = layout.join(parts)
        return x, layout

    def measure(self, name: str, rows: Rows) -> Array:
        statistic, shape = self.recipe.statistics[name], rows[0].shape
        if name not in self._built:
            statistic.check(shape)
            self._built[name] = shape, statistic.build(shape)
        built_for, measure = self._built[name]
        if isinstance(statistic, OwnStatistic):
            return measure(rows)  # type: ignore[arg-type]
        if other := next((row.shape for row in rows if row.shape != built_for), None):
            raise InputError(
                f"its part has the shapes {built_for} and {other}. Only a function of your own "
                "can take one that varies."
            )
        return measure(np.asarray(rows))


def _valid(rows: Rows) -> Array:
    if isinstance(rows, np.ndarray):
        return valid_rows(rows)
    return np.array([np.isfinite(row).all() for row in rows])


def _chosen(rows: Rows, valid: Array) -> Rows:
    return rows[valid] if isinstance(rows, np.ndarray) else list(compress(rows, valid))


def _stacked(name: str, rows: Rows) -> Array:
    if other := next((row.shape for row in rows if row.shape != rows[0].shape), None):
        raise varying_part(name, rows[0].shape, other)
    return np.asarray(rows)


def varying_part(name: str, first: Shape, other: Shape) -> InputError:
    return InputError(
        f"the part '{name}' has the shapes {first} and {other}, but every simulation must have the "
        "same shape. If it is a catalogue, list it under `unstored`, and give a statistic of it."
    )
