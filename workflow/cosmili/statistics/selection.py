"""Some of a part's values: scale cuts, and gaps in an observation."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.parts import Shape, fits_shape
from cosmili.core.sections import Count, as_list
from cosmili.readers.array_sources import ArrayFile
from cosmili.readers.arrays import read_columns, select_column
from cosmili.statistics.base import Measure, Statistic
from cosmili.statistics.fields import Field


def _ranges(given: Any) -> list[str]:
    text = re.sub(r"\s*[-–]\s*", "-", " ".join(map(str, as_list(given))))
    ranges = text.replace(",", " ").split()
    for each in ranges or [""]:
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", each)
        if not (found and 0 < int(found[1]) <= int(found[2] or found[1])):
            raise InputError(f"'{each}' is no position counted from 1, nor a range such as 1-20.")
    return ranges


Positions = Annotated[
    list[str], BeforeValidator(_ranges, json_schema_input_type=int | str | list[int | str])
]


class SelectOptions(Statistic):
    """The values that every setting keeps. It takes the place of its part in the default data."""

    name: Literal["select"]
    keep: Positions | None = None
    """Positions counted from 1, and ranges that include both ends, as in [1-20, 25]."""
    drop: Positions | None = None
    """Positions to leave out."""
    axis: Count | None = None
    """The axis, counted from 1, that the positions are on. Needed if the part has several."""
    mask: ArrayFile | None = None
    """An array of the part's shape, with 1 for the values to keep and 0 for the others."""
    gaps: ArrayFile | None = None
    """An array of the part's shape, such as the observation itself, with NaN where to leave out."""

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not (self.keep or self.drop or self.mask or self.gaps):
            raise InputError("give keep, drop, mask or gaps.")
        return self

    def check(self, shape: Shape) -> Shape:
        return self.build(shape)(np.zeros((1, *shape))).shape[1:]

    def build(self, shape: Shape) -> Measure:
        kept = np.ones(shape, bool)
        for key, source in (("mask", self.mask), ("gaps", self.gaps)):
            if source:
                with naming(key):
                    values = _read(source, shape, self.of or key)
                    kept &= np.isfinite(values) if key == "gaps" else _as_mask(values)
        axis, places = self._places(shape)
        kept = kept.take(places, axis)
        if not kept.any():
            raise InputError("it leaves no value.")
        field = Field.of(kept.shape)
        # A map stays a map, with zeros where it is masked, as a simulator's masked values are.
        if kept.all() or (field and len(field.sides) > 1):
            return lambda rows: np.where(kept, rows.take(places, 1 + axis), 0.0)
        return lambda rows: rows.take(places, 1 + axis)[:, kept]

    def _places(self, shape: Shape) -> tuple[int, Array]:
        if (self.keep or self.drop) and not 0 < (self.axis or len(shape) == 1) <= len(shape):
            raise InputError(
                f"its part has the shape {shape}. Say which axis the positions are on, as `axis: "
                f"{len(shape)}` for the last."
            )
        axis = (self.axis or 1) - 1 if self.keep or self.drop else 0
        kept = np.full(shape[axis], self.keep is None)
        for ranges, value in ((self.keep, True), (self.drop, False)):
            for places in _slices(ranges or [], shape[axis]):
                kept[places] = value
        return axis, np.flatnonzero(kept)


def _slices(ranges: list[str], length: int) -> Iterator[slice]:
    for each in ranges:
        ends = [int(end) for end in each.split("-")]
        if ends[-1] > length:
            raise InputError(f"it names position {ends[-1]}, but there are only {length}.")
        yield slice(ends[0] - 1, ends[-1])


def _read(source: ArrayFile, shape: Shape, default_key: str) -> Array:
    """A mask or gaps for a part. An array for the last axes alone serves for every channel."""
    path = source.file.verified()
    values = select_column(read_columns(path, source.key, default_key), None, path).squeeze()
    if fits_shape(values, shape):
        return values.reshape(shape)
    if values.ndim < 2 or values.shape != shape[-values.ndim :]:
        raise InputError(f"{path} has the shape {values.shape}, but the part has {shape}.")
    return values


def _as_mask(values: Array) -> Array:
    if (others := values[~np.isin(values, (0, 1))]).size:
        raise InputError(f"it holds {others[0]:g}. Give 1 for the values to keep and 0 for others.")
    return values == 1
