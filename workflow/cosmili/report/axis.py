"""The user's own axis for the figure of data against predictions."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.parts import Shape, missing_part
from cosmili.core.sections import Section
from cosmili.readers.array_sources import ArrayFile, PartName
from cosmili.readers.arrays import read_columns, select_column

WIDE_RANGE = 30  # of the largest value over the smallest, beyond which an axis is logarithmic


class DataAxis(Section):
    """What the data are drawn against, such as their wavenumbers."""

    label: str
    """Its name and unit. Mathematics goes between dollar signs."""
    values: Annotated[list[float], Field(min_length=1)] | None = None
    """One for each data value, or for each of a row's: every row then gets a panel."""
    file: ArrayFile | None = None
    """A file that holds those values."""
    column: int | str | None = None
    """Which column of the file, by name or counted from 1."""
    data_label: str = "value"
    """The name and unit of the data."""
    log: bool | None = None
    """Whether it is logarithmic. By default, if its values are positive and span a factor of 30."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.values is None) == (self.file is None):
            raise InputError("give either values or file.")
        if self.column is not None and self.file is None:
            raise InputError("column is of a file. Remove it, or give file.")
        return self

    def read(self) -> Array:
        values = np.array(self.values or [])
        if self.file:
            path = self.file.file.verified()
            values = select_column(read_columns(path, self.file.key, "axis"), self.column, path)
        if values.squeeze().ndim > 1:
            raise InputError("the file has several columns. Choose one with `column`.")
        if not np.isfinite(values).all():
            raise InputError("it holds NaN or infinity.")
        if self.log and values.min() <= 0:
            raise InputError(f"it holds {values.min():g}, so it cannot be logarithmic.")
        return values.ravel()

    def is_logarithmic(self, values: Array) -> bool:
        wide = bool(0 < WIDE_RANGE * values.min() <= values.max())
        return wide if self.log is None else self.log


def _form(given: Any) -> str:
    """A single axis has a label, which is no mapping."""
    parts = isinstance(given, dict) and all(isinstance(v, dict | DataAxis) for v in given.values())
    return "by part" if parts else "single"


Axes = Annotated[
    Annotated[DataAxis, Tag("single")] | Annotated[dict[PartName, DataAxis], Tag("by part")],
    Discriminator(_form),
]


def key_of(part: str) -> str:
    """Where the config gives the axis of this part, which is "" for data that are one array."""
    return f"plots.axis.{part}".rstrip(".")


def check_axes(
    axes: Mapping[str, DataAxis], raw: list[str], shapes: Mapping[str, Shape | None]
) -> None:
    """Against the `shapes` of the parts and statistics, of which `raw` are the simulator's own."""
    for part, axis in axes.items():
        with naming(key_of(part)):
            if not part and len(raw) > 1:
                raise InputError(f"the data are in parts. Put it under one of {', '.join(shapes)}.")
            if (name := part or raw[0]) not in shapes:
                raise missing_part(name, shapes)
            shape, count = shapes[name], len(axis.read())
            if shape and count not in (math.prod(shape), shape[-1]):
                in_rows = f", in rows of {shape[-1]:,}" * (len(shape) > 1)
                raise InputError(
                    f"it has {count:,} values, but the data have {math.prod(shape):,}{in_rows}."
                )
