"""What the workflow needs to know of a statistic without importing JAX."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import Shape
from cosmili.core.sections import Positive, Section
from cosmili.readers.files import DataFile
from cosmili.statistics.fields import MIN_SIDE, Field

Measure = Callable[[Array], Array]  # from rows of a part to as many rows of a statistic


class Statistic(Section):
    # Part of the key of what it computes: raise it with any change to the numbers that come out.
    numerics: ClassVar[int] = 1

    of: str | None = None
    """The part, or the earlier statistic, that it is computed from. Needed if there are several."""

    @property
    def citations(self) -> tuple[str, ...]:
        return ()

    @abstractmethod
    def check(self, shape: Shape) -> Shape | None:
        """Raise InputError unless it suits a part of this shape.

        Returns its own shape, or None if only computing it can tell.
        """

    @abstractmethod
    def build(self, shape: Shape) -> Measure:
        """The function that computes it from rows of this shape, each by itself.

        Heavy imports belong inside this method.
        """

    def identity(self) -> dict[str, Any]:
        return self.canonical(exclude_defaults=True) | {"numerics": self.numerics}


class FieldStatistic(Statistic):
    dimensions: Literal[1, 2, 3] | None = None
    """2 for flat maps and 3 for boxes. A further axis counts channels, such as tomographic bins.
    By default that is a first or last axis which is much shorter than the others."""
    side: Positive | None = None
    """The length of the first axis of space, in the unit of all scales. By default one unit is a
    pixel, or for `lensing_maps` a radian, so that wavenumbers are multipoles."""
    mask: DataFile | None = None
    """An array that is 0 where nothing was observed. By default, that of `lensing_maps`."""

    def field(self, shape: Shape) -> Field:
        if field := Field.of(shape, self.dimensions):
            return field
        raise InputError(
            f"it needs a map or a box with sides of at least {MIN_SIDE} pixels, and at most one "
            f"further axis of channels, but its part has the shape {shape}."
        )
