"""Parameters, their priors and their correlations."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    AllowInfNan,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from cosmili.core.arrays import Array
from cosmili.core.bounds import Bounds
from cosmili.core.constraints import terms_of
from cosmili.core.errors import InputError, suggestion
from cosmili.core.expressions import names_used
from cosmili.core.marginals import Logarithmic, Marginal, Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.core.prior_blocks import CorrelatedBlock
from cosmili.core.sections import Count, Identifier, Section, as_list
from cosmili.readers.files import DataFile
from cosmili.readers.tables import read_table

MAX_PARAMETERS = 1000
KINDS = ("uniform", "log_uniform", "normal", "log_normal", "fixed")
# Rows of a cut prior are found by rejection, which needs some mass within the cut.
MIN_MASS = 1e-3
# How far a parameter's own standard deviation may be from that in a supplied covariance.
SD_TOLERANCE = 0.05


def _label(label: str) -> str:
    if any(ord(character) < 32 for character in label):
        raise InputError("put the label in single quotes, so that its backslashes stay as typed.")
    return label.strip().strip("$")


Label = Annotated[str, AfterValidator(_label)]


def _constraint(text: str) -> str:
    terms_of(text)
    return text


Constraints = Annotated[
    list[Annotated[str, AfterValidator(_constraint)]],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str),
]
# These change no simulation.
SHOWN = ("label", "periodic", "physical")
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


class Correlation(Section):
    """Ties parameters that each have a `normal` prior."""

    parameters: list[str]
    """Their names, in the matrix's order. A vector's name stands for all its elements."""
    matrix: list[list[float]] | DataFile | None = None
    """The correlation matrix, as rows or a text file."""
    covariance: list[list[float]] | DataFile | None = None
    """The covariance, as rows or a text file. Its diagonal must agree with the `normal`s."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.matrix is None) == (self.covariance is None):
            raise InputError("give exactly one of matrix and covariance.")
        return self

    def resolve(self, normals: Mapping[str, Normal]) -> tuple[Array, Array]:
        """The standard deviations and the correlation matrix."""
        given = self.covariance if self.matrix is None else self.matrix
        rows = read_table(given.verified()).values if isinstance(given, DataFile) else given
        size = len(normals)
        if rows is None or [len(row) for row in rows] != [size] * size:
            raise InputError(f"{size} parameters need a {size} x {size} matrix.")
        matrix = np.array(rows)
        with np.errstate(all="ignore"):
            sds = np.sqrt(np.diag(matrix))
            correlation = matrix / np.outer(sds, sds)
        symmetric = np.allclose(correlation, correlation.T, atol=1e-4)
        if not symmetric or np.linalg.eigvalsh(correlation)[0] < 1e-10:
            raise InputError("the matrix must be symmetric and positive definite.")
        stated = np.array([normal.sd for normal in normals.values()])
        if self.matrix is not None:
            if not np.allclose(sds, 1, atol=1e-4):
                raise InputError("`matrix` needs ones on its diagonal. Is it a `covariance`?")
            return stated, correlation
        for name, own, implied in zip(normals, stated, sds, strict=True):
            if abs(own / implied - 1) > SD_TOLERANCE:
                raise InputError(
                    f"the covariance gives {name} a standard deviation of {implied:.4g}, "
                    f"but its `normal` says {own:g}. Make them agree."
                )
        return sds, correlation


class PriorSection(Section):
    """A whole prior."""

    parameters: dict[Identifier, Parameter]
    """Each parameter's prior. Their order is that of theta's columns."""
    correlations: list[Correlation] = []
    """Groups of normal parameters that are correlated."""
    constraints: Constraints = []
    """Inequalities that cut the prior, such as w0 + wa < 0."""

    @property
    def names(self) -> list[str]:
        return [column for name, p in self.parameters.items() for column in p.columns(name)]

    @property
    def fixed_names(self) -> list[str]:
        return self.expand([name for name, p in self.parameters.items() if p.fixed is not None])

    @property
    def bounds(self) -> Bounds:
        free = [
            (n, p)
            for name, p in self.parameters.items()
            for n in p.columns(name)
            if p.fixed is None
        ]
        return Bounds(
            {name: p.uniform for name, p in free if p.periodic and p.uniform},
            {name: p.physical_sides for name, p in free if p.physical_sides},
        )

    def expand(self, names: Sequence[str]) -> list[str]:
        """The names, with each vector's replaced by those of its elements."""
        return [
            column
            for name in names
            for column in (
                self.parameters[name].columns(name) if name in self.parameters else [name]
            )
        ]

    def overridden_by(self, other: "PriorSection") -> "PriorSection":
        """This prior with `other`'s parameters replaced, and their correlations with them."""
        for name, parameter in other.parameters.items():
            if name not in self.parameters:
                raise _unknown_parameter(name, self.parameters)
            if parameter.size != self.parameters[name].size:
                raise InputError(f"{name} must keep its size.")
        kept = []
        for correlation in self.correlations:
            tied = set(self.expand(correlation.parameters))
            if not tied & set(other.names):
                kept.append(correlation)
            elif untouched := sorted(tied - set(other.names)):
                raise InputError(f"also give {', '.join(untouched)}, correlated with the others.")
        return PriorSection(
            parameters=self.parameters | other.parameters,
            correlations=kept + other.correlations,
            constraints=self.constraints + other.constraints,
        )

    def lacking(self, names: Sequence[str]) -> "PriorSection":
        """This prior without these parameters, and without any correlation that they are in."""
        for name in names:
            if name not in self.parameters:
                raise _unknown_parameter(name, self.parameters)
        gone = set(self.expand(names))
        return PriorSection(
            parameters={name: p for name, p in self.parameters.items() if name not in names},
            correlations=[c for c in self.correlations if not gone & {*self.expand(c.parameters)}],
            constraints=[each for each in self.constraints if not gone & names_used(each)],
        )

    def build(self) -> Prior:
        columns = {
            column: parameter.distribution()
            for name, parameter in self.parameters.items()
            for column in parameter.columns(name)
        }
        blocks: list[tuple[list[str], Array]] = []
        for correlation in self.correlations:
            names = self.expand(correlation.parameters)
            taken = [name for tied, _ in blocks for name in tied] + names
            normals = {}
            for name in names:
                if name not in columns:
                    raise _unknown_parameter(name, columns)
                if not isinstance(normal := columns[name], Normal) or taken.count(name) > 1:
                    raise InputError(f"{name} must have a `normal` prior, and be listed once.")
                normals[name] = normal
            sds, matrix = correlation.resolve(normals)
            for (name, normal), sd in zip(normals.items(), sds, strict=True):
                columns[name] = Normal(normal.mean, float(sd), normal.low, normal.high)
            blocks.append((names, matrix))
        prior = Prior(columns, blocks, self.constraints)
        masses = [block.log_mass for block in prior.blocks if isinstance(block, CorrelatedBlock)]
        if min(masses, default=0) < np.log(MIN_MASS):
            raise InputError("the bounds leave under 0.1% of the correlated Gaussian. Widen them.")
        return prior

    def uncorrelated(self) -> Prior:
        """Correlations move no bound, and may wait for a download."""
        return PriorSection(parameters=self.parameters, constraints=self.constraints).build()

    def self_contained(self) -> "PriorSection":
        """The same prior, with the matrices read from their files."""
        correlations = [
            {
                key: read_table(value.verified()).values.tolist()
                if isinstance(value, DataFile)
                else value
                for key, value in correlation
            }
            for correlation in self.correlations
        ]
        return PriorSection.model_validate(
            {
                "parameters": self.parameters,
                "correlations": correlations,
                "constraints": self.constraints,
            }
        )

    def unlabelled(self) -> "PriorSection":
        """The prior alone, as stages are given it."""
        parameters = {name: p.without(*SHOWN) for name, p in self.parameters.items()}
        return PriorSection(
            parameters=parameters, correlations=self.correlations, constraints=self.constraints
        )

    def identity(self) -> list[Any]:
        """All that decides the prior, and no label."""
        parameters = [
            [name, parameter.canonical(exclude=set(SHOWN), exclude_none=True)]
            for name, parameter in self.parameters.items()
        ]
        correlations = [each.canonical(exclude_none=True) for each in self.correlations]
        cuts = ["".join(each.split()) for each in self.constraints]
        return [parameters, correlations, *([cuts] if cuts else [])]


@dataclass(frozen=True)
class Priors:
    """That of the simulations and, if it is another, that of the posteriors."""

    training_section: PriorSection
    other_section: PriorSection | None = None

    @cached_property
    def training(self) -> Prior:
        return self.training_section.build()

    @cached_property
    def posterior(self) -> Prior:
        """The same object as `training`, unless the two differ."""
        return self.other_section.build() if self.other_section else self.training


def _unknown_parameter(name: str, known: Iterable[str]) -> InputError:
    return InputError(f"unknown parameter '{name}'. {suggestion(name, known)}")
