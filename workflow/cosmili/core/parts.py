"""Data in named parts. They travel as one array of rows, with a layout that tells them apart."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion

Shape = tuple[int, ...]
Parts = dict[str, Array]

WHOLE = "x"  # the name of data that are one array


def part_name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w+-]{0,59}", name)):
        raise InputError(f"{name!r} names a part: use up to 60 letters, digits and _ + - only.")
    return name


def named_parts(result: Any) -> dict[str, Any] | None:
    """What a simulator returned, by part, or None if it is one array.

    A tuple of arrays of different shapes gets the names x1, x2, ..., unless it is a named tuple.
    """
    if isinstance(result, Mapping):
        if not result:
            raise InputError("the simulator returned an empty dictionary.")
        return {part_name(name): part for name, part in result.items()}
    if isinstance(result, tuple) and len({np.shape(part) for part in result}) > 1:
        names = getattr(result, "_fields", [f"{WHOLE}{i + 1}" for i in range(len(result))])
        return dict(zip(names, result, strict=True))
    return None


def texture_name(part: str) -> str:
    """The name under which a map's texture is stored. Its space keeps it apart from the user's."""
    return f"{part} texture"


def fits_shape(squeezed: Array, shape: Shape) -> bool:
    """Whether an array is one of `shape`, but flattened or without its axes of length 1."""
    return squeezed.shape in ((math.prod(shape),), tuple(size for size in shape if size > 1))


def missing_part(name: str, present: Iterable[str]) -> InputError:
    return InputError(f"there is no part '{name}'. {suggestion(name, present)}")


@dataclass(frozen=True)
class Layout:
    """The names and shapes of the parts in a row.

    A single part keeps its shape. Several are flattened, and joined in the order of their names, so
    that the order in which they were given changes nothing.
    """

    shapes: dict[str, Shape]
    # The shapes, in one simulation, of the parts that were left out.
    unstored: dict[str, Shape] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        for name in ("shapes", "unstored"):
            ordered = {key: tuple(shape) for key, shape in sorted(getattr(self, name).items())}
            object.__setattr__(self, name, ordered)

    @classmethod
    def whole(cls, shape: Iterable[int]) -> Self:
        return cls({WHOLE: tuple(shape)})

    @classmethod
    def of(cls, parts: Mapping[str, Array], unstored: Mapping[str, Shape] = {}) -> Self:
        """The layout of parts that have their rows along the first axis."""
        return cls({name: rows.shape[1:] or (1,) for name, rows in parts.items()}, dict(unstored))

    @classmethod
    def read(cls, stored: Mapping[str, Any], shape: Iterable[int]) -> Self:
        """The layout that was stored as `attributes`, for rows of this shape."""
        return cls(stored.get("parts") or {WHOLE: shape}, stored.get("unstored", {}))

    @property
    def attributes(self) -> dict[str, Any]:
        """What a shard stores of it. One array without a name needs nothing."""
        return {"parts": self.shapes, "unstored": self.unstored} if self.named else {}

    @property
    def named(self) -> bool:
        return list(self.shapes) != [WHOLE]

    @property
    def shape(self) -> Shape:
        """The shape of a row."""
        first, *others = self.shapes.values()
        return (self.size,) if others else first

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def only(self, names: Iterable[str]) -> "Layout":
        return Layout({name: self.shapes[name] for name in names})

    def join(self, parts: Mapping[str, Any]) -> Any:
        """One array of rows from the rows of each part, in NumPy or in JAX."""
        flat = [parts[n].reshape(len(parts[n]), math.prod(s)) for n, s in self.shapes.items()]
        rows = flat[0].__array_namespace__().concat(flat, axis=1) if flat[1:] else flat[0]
        return rows.reshape(len(rows), *self.shape)

    def split(self, x: Any) -> dict[str, Any]:
        """The inverse of `join`, for arrays or tensors with any number of leading axes."""
        if len(self.shapes) == 1:
            return dict.fromkeys(self.shapes, x)
        parts, start = {}, 0
        for name, shape in self.shapes.items():
            stop = start + math.prod(shape)
            parts[name], start = x[..., start:stop].reshape((*x.shape[:-1], *shape)), stop
        return parts

    def __str__(self) -> str:
        if not self.named:
            return str(self.shape)
        return ", ".join(f"{name} {shape}" for name, shape in self.shapes.items())
