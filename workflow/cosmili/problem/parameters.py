"""An entry of `parameters`, with its own prior, and an entry of `derived`."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AllowInfNan,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from cosmili.core.errors import InputError
from cosmili.core.marginals import Logarithmic, Marginal, Normal, Uniform
from cosmili.core.sections import Count, Section

MAX_PARAMETERS = 1000
KINDS = ("uniform", "log_uniform", "normal", "log_normal", "fixed")


def _label(label: str) -> str:
    if any(ord(character) < 32 for character in label):
        raise InputError("put the label in single quotes, so that its backslashes stay as typed.")
    return label.strip().strip("$")


Label = Annotated[str, AfterValidator(_label)]


Pair = tuple[float, float]
Bound = Annotated[float, AllowInfNan()] | None


class Parameter(Section):
    """One of the five priors, for a number or for each element of a vector."""

    uniform: Pair | None = None
    """[low, high]."""
    log_uniform: Pair | None = None
    """[low, high] of the value itself; its logarithm is uniform."""
    normal: Pair | None = None
    """[mean, standard deviation]."""
    log_normal: Pair | None = None
    """[mean, standard deviation] of the natural logarithm."""
    fixed: float | None = None
    """A value that is held, not inferred."""
    bounds: tuple[Bound, Bound] | None = None
    """[low, high] at which the prior is cut; null leaves a side open."""
    size: Annotated[Count, Field(le=MAX_PARAMETERS)] | None = None
    """The length of a vector parameter `v`, whose elements are named v_1, v_2, ..."""
    label: Label | None = None
    """LaTeX for plots, without dollar signs."""
    periodic: bool | None = None
    """Whether the two ends of its `uniform` prior are one point, as for an angle."""
    physical: Literal["lower", "upper", "both", "none"] | None = None
    """The ends beyond which it cannot go, where it may get a limit. By default a lower one at 0."""

    @field_validator("bounds")
    @classmethod
    def _open_sides(cls, bounds: tuple[Bound, Bound]) -> tuple[Bound, ...]:
        return tuple(None if bound is None or math.isinf(bound) else bound for bound in bounds)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise InputError(f"give exactly one of {', '.join(KINDS)}.")
        if self.periodic and (self.uniform is None or self.bounds):
            raise InputError("periodic needs a `uniform` prior over one whole period, uncut.")
        self.distribution()
        return self

    @property
    def physical_sides(self) -> list[str]:
        if self.physical is None:
            return ["lower"] * (getattr(self.distribution(), "low", None) == 0)
        return [side for side in ("lower", "upper") if self.physical in (side, "both")]

    def distribution(self) -> Marginal | float:
        if self.fixed is not None:
            return self.fixed
        kind = next(kind for kind in KINDS if getattr(self, kind))
        first, second = getattr(self, kind)
        lower, upper = self.bounds or (None, None)
        low, high = -math.inf if lower is None else lower, math.inf if upper is None else upper
        if kind.endswith("uniform"):
            if first >= second:
                raise InputError(f"{kind} takes [low, high], with low below high.")
            if kind == "log_uniform" and first <= 0:
                raise InputError("log_uniform takes the values themselves, which must be above 0.")
            low, high = max(low, first), min(high, second)
        elif second <= 0:
            raise InputError(f"{kind} takes [mean, standard deviation], the second above 0.")
        if kind.startswith("log"):
            low, high = (math.log(end) if end > 0 else -math.inf for end in (low, high))
        if not low < high:
            raise InputError("bounds must be [low, high], and leave some of the prior.")
        base = Uniform(low, high) if kind.endswith("uniform") else Normal(first, second, low, high)
        return Logarithmic(base) if kind.startswith("log") else base

    def columns(self, name: str) -> list[str]:
        return [name] if self.size is None else [f"{name}_{i + 1}" for i in range(self.size)]


class Derived(Section):
    """A function of the parameters, added to every chain."""

    expression: str
    """Arithmetic on parameters and earlier derived ones."""
    label: Label | None = None
    """LaTeX for plots, without dollar signs."""


def _from_text(given: Any) -> Any:
    return {"expression": given} if isinstance(given, str) else given


DerivedOrText = Annotated[
    Derived, BeforeValidator(_from_text, json_schema_input_type=Derived | str)
]
