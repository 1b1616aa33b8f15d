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
    """A dictionary as it is, and a tuple of unlike arrays as x1, x2, ... None for one array."""
    if isinstance(result, Mapping):
        if not result:
            raise InputError("the simulator returned an empty dictionary.")
        return {part_name(name): part for name, part in result.items()}
    if isinstance(result, tuple) and len({np.shape(part) for part in result}) > 1:
        names = getattr(result, "_fields", [f"{WHOLE}{i + 1}" for i in range(len(result))])
        return dict(zip(names, result, strict=True))
    return None


def texture_name(part: str) -> str:
    """Under which a map's texture is stored in its place. No name of the user's has a space."""
    return f"{part} texture"


def fits_shape(squeezed: Array, shape: Shape) -> bool:
    """Whether an array is one of `shape`, but flattened or without its axes of length 1."""
    return squeezed.shape in ((math.prod(shape),), tuple(size for size in shape if size > 1))


def missing_part(name: str, present: Iterable[str]) -> InputError:
    return InputError(f"there is no part '{name}'. {suggestion(name, present)}")


@dataclass(frozen=True)
class Layout:
    """A single part keeps its shape. Several are flattened, and joined in the order of their names,
    so that the order in which they were given changes nothing."""

    shapes: dict[str, Shape]
    # Those of the parts that were left out, in one simulation.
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
        """Of parts with rows along their first axis."""
        return cls({name: rows.shape[1:] or (1,) for name, rows in parts.items()}, dict(unstored))

    @classmethod
    def read(cls, stored: Mapping[str, Any], shape: Iterable[int]) -> Self:
        """From attributes that include `attributes`, and the shape of a row."""
        return cls(stored.get("parts") or {WHOLE: shape}, stored.get("unstored", {}))

    @property
    def attributes(self) -> dict[str, Any]:
        """None for one array without a name, which is stored as it always was."""
        return {"parts": self.shapes, "unstored": self.unstored} if self.named else {}

    @property
    def named(self) -> bool:
        return list(self.shapes) != [WHOLE]

    @property
    def shape(self) -> Shape:
        """Of a row."""
        first, *others = self.shapes.values()
        return (self.size,) if others else first

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def only(self, names: Iterable[str]) -> "Layout":
        return Layout({name: self.shapes[name] for name in names})

    def join(self, parts: Mapping[str, Any]) -> Any:
        """From the rows of each part, of NumPy or of JAX."""
        flat = [parts[n].reshape(len(parts[n]), math.prod(s)) for n, s in self.shapes.items()]
        rows = flat[0].__array_namespace__().concat(flat, axis=1) if flat[1:] else flat[0]
        return rows.reshape(len(rows), *self.shape)

    def split(self, x: Any) -> dict[str, Any]:
        """The inverse, with any number of leading axes. Also for tensors."""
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
