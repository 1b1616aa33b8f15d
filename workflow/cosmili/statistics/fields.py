"""Which axes of an array are those of space, and which counts its channels."""

from typing import Literal, NamedTuple, Self

import numpy as np

from cosmili.core.arrays import Array

Symmetry = Literal["flips", "rotations", "shifts"]

MIN_SIDE = 8
# More channels than a side's minimum are told by being at most this many, and half of any side.
MAX_CHANNELS = 20


class Field(NamedTuple):
    """A series, a flat map or a box, with one or more channels such as tomographic bins."""

    channels: int
    sides: tuple[int, ...]
    channels_last: bool = False

    @classmethod
    def of(cls, shape: tuple[int, ...], dimensions: int | None = None) -> Self | None:
        """The field that an array of this shape is, or None if it is none of such `dimensions`."""
        if not shape:
            return None
        first, last = cls(shape[0], shape[1:]), cls(shape[-1], shape[:-1], channels_last=True)
        # Equal sides tell 40 maps of 32 x 32 from 32 maps of 40 x 32.
        with_channels = min(first, last, key=lambda f: (len(set(f.sides)) > 1, f.channels))
        if dimensions is None:
            count, sides, _ = with_channels
            few = len(sides) > 1 and count <= min(MAX_CHANNELS, min(sides) // 2)
            dimensions = len(shape) - (len(shape) > 3 or few or (bool(sides) and count < MIN_SIDE))
        if len(shape) - dimensions not in (0, 1) or dimensions > 3:
            return None
        field = cls(1, shape) if len(shape) == dimensions else with_channels
        return field if min(field.sides) >= MIN_SIDE else None

    def arranged(self, rows: Array) -> Array:
        """The rows in the shape (rows, channels, *sides)."""
        rows = np.moveaxis(rows, -1, 1) if self.channels_last else rows
        return rows.reshape(len(rows), self.channels, *self.sides)
