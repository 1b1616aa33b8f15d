"""Observations, brought to the form of a simulation and given its statistics."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.parts import WHOLE, Layout, Parts, Shape, fits_shape
from cosmili.problem.data import DataPlan
from cosmili.problem.observations import Observation
from cosmili.problem.shapes import Shapes
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.masks import is_unseen
from cosmili.statistics.fields import Field
from cosmili.statistics.own import OwnStatistic
from cosmili.statistics.recipe import Measurer, Recipe, source_of

MOST_TRIED, MOST_TRIED_VALUES = 20, 10**6


@dataclass(frozen=True)
class Observer:
    statistics: Recipe  # with all of them
    shapes: Shapes
    simulator: SimulatorOptions | None = None

    @classmethod
    def of(cls, plan: DataPlan, stored: Layout, simulator: SimulatorOptions | None) -> Self:
        shapes = plan.shapes(stored)
        raw = [name for name in shapes if name not in plan.statistics]
        return cls(plan.recipe, Shapes(stored, shapes, raw), simulator)

    def try_statistics(self, x: Array) -> None:
        """Computes the statistics of a few simulations, to find their shapes and any fault."""
        rows = x[: min(MOST_TRIED, MOST_TRIED_VALUES // x[0].size + 2)]
        first, *_, again = (self.measured(self.shapes.stored.split(row)) for row in [*rows, x[0]])
        for name in first:
            if not np.array_equal(first[name], again[name], equal_nan=True):
                raise InputError(
                    f"statistics.{name}: it gave other values for the same simulation. It must "
                    "neither draw random numbers nor keep anything from one call to the next."
                )

    def read(self, observation: Observation) -> Parts:
        """The parts that an observation gives, before any statistic is computed."""
        derived = list(self.statistics.statistics)
        return self.conformed(observation.read(self.simulator, self.shapes.raw, derived))

    def conformed(self, given: Mapping[str, Array]) -> Parts:
        """The parts in the shapes of a simulation's, after the simulator's cuts and masks."""
        stored, simulator, parts = self.shapes.stored, self.simulator, dict(given)
        alone = len(stored.shapes) == 1
        for name, data in given.items():
            with _naming_part(name):
                if name in stored.unstored:
                    parts[name] = self._like_unstored(name, data)
                elif name in stored.shapes and simulator and (alone or simulator.of_part(name)):
                    cut = (simulator.of_part(name) or simulator).cut(np.atleast_1d(data.squeeze()))
                    parts[name] = _conformed(cut, stored.shapes[name])
                elif shape := self.shapes.every.get(name):
                    parts[name] = _conformed(data, shape)
        if simulator and not alone:
            rows = {n: parts.get(n, np.zeros(shape))[None] for n, shape in stored.shapes.items()}
            with naming(f"its parts, counted in the order {', '.join(stored.shapes)}"):
                masked = stored.split(simulator.cut(stored.join(rows)[0]))
            parts |= {name: each for name, each in masked.items() if name in parts}
        return parts

    def measured(self, given: Mapping[str, Array]) -> Parts:
        """The parts and every statistic of them. A statistic's first success fixes its shape."""
        parts = dict(given)
        for name, statistic in self.statistics.statistics.items():
            with naming(f"statistics.{name}"):
                if (source := source_of(statistic)) in parts:
                    parts[name] = found = self._measurer.measure(name, parts[source][None])[0]
                    shape = self.shapes.every[name] or found.shape
                    if np.isfinite(found).any():  # a lone NaN stands for any shape
                        self.shapes.every[name] = shape
                        if found.shape != shape:
                            raise InputError(
                                f"it has {_size(found.shape)}, but a simulation has "
                                f"{_size(shape)}. Its shape must be fixed, so use fixed bins."
                            )
        return parts

    def check(self, recipe: Recipe | None, parts: Parts) -> None:
        """Raises InputError unless the parts that this recipe needs are there and finite."""
        for name in (recipe or Recipe()).chosen(self.shapes.stored.shapes):
            sources = [name, *self.statistics.sources(name)]
            if not (present := [source for source in sources if source in parts]):
                raise InputError(
                    f"it has no part '{sources[-1]}', only {', '.join(parts)}. Give an .npz file "
                    "with an array for each part, or `file: {PART: FILE, ...}`."
                )
            if name in parts and not np.isfinite(parts[name]).all():
                cause = [each for each in present if not np.isfinite(parts[each]).all()][-1]
                if cause not in self.shapes.raw and cause != present[-1]:
                    raise InputError(f"the statistic {cause} gives NaN or inf for these data.")
                with _naming_part(cause):
                    check_finite(parts[cause])

    def seen_by(self, recipe: Recipe | None, parts: Parts) -> Array:
        """The one array that a method with this recipe analyses, from `measured` parts."""
        self.check(recipe, parts)
        names = (recipe or Recipe()).chosen(self.shapes.stored.shapes)
        rows = {name: parts[name][None] for name in names}
        return Layout.of(rows).join(rows)[0]

    @cached_property
    def _measurer(self) -> Measurer:
        return Measurer(self.statistics)

    def _like_unstored(self, name: str, data: Array) -> Array:
        """Checks the shape of an unstored part. Unless it is a map, its length may vary."""
        shape, data = self.shapes.stored.unstored[name], np.where(is_unseen(data), 0.0, data)
        made = [each for each in self.statistics.statistics.values() if source_of(each) == name]
        field = Field.of(shape)
        is_square = field and len(field.sides) > 1 and len(set(field.sides)) == 1
        if is_square or not all(isinstance(each, OwnStatistic) for each in made):
            return _conformed(data, shape)
        data = np.atleast_1d(data.squeeze()) if len(shape) == 1 else data
        if data.ndim != len(shape) or (data.ndim > 1 and not any(np.equal(data.shape, shape))):
            raise InputError(f"it has {_size(data.shape)}, but a simulation has {_size(shape)}.")
        return data


def check_finite(data: Array) -> None:
    if not np.isfinite(data).all():
        position = np.flatnonzero(~np.isfinite(data))[0]
        raise InputError(
            f"value {position + 1} is {data.flat[position]}. All must be finite. To leave gaps out "
            "of the simulations too, add `statistics: {seen: {name: select, gaps: FILE}}`."
        )


def _conformed(data: Array, shape: Shape) -> Array:
    """The data in this shape. They may be flat, or lack the axes of length 1."""
    data = np.atleast_1d(data.squeeze())
    if not fits_shape(data, shape):
        fix = "Give the same values, in the same order."
        if data.ndim == 2 and len(data) == np.prod(shape):
            fix = "Choose one column with `column:`, or if commas are decimal marks, use points."
        elif sorted(data.shape) == sorted(shape):
            fix = "Put its axes in that order."
        raise InputError(f"it has {_size(data.shape)}, but a simulation has {_size(shape)}. {fix}")
    return data.reshape(shape)


def _size(shape: Shape) -> str:
    return f"{' x '.join(map(str, shape))} values"


def _naming_part(name: str) -> AbstractContextManager[None]:
    return nullcontext() if name == WHOLE else naming(f"part {name}")
