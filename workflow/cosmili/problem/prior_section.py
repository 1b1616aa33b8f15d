"""A whole prior as the config states it: parameters, correlations and constraints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
)

from cosmili.core.arrays import Array
from cosmili.core.bounds import Bounds
from cosmili.core.constraints import terms_of
from cosmili.core.errors import InputError, suggestion
from cosmili.core.expressions import names_used
from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.core.prior_blocks import CorrelatedBlock
from cosmili.core.sections import Identifier, Section, as_list
from cosmili.problem.correlations import Correlation
from cosmili.problem.parameters import Parameter
from cosmili.readers.files import DataFile
from cosmili.readers.tables import read_table

# Rows of a cut prior are found by rejection, which needs some mass within the cut.
MIN_MASS = 1e-3


def _constraint(text: str) -> str:
    terms_of(text)
    return text


Constraints = Annotated[
    list[Annotated[str, AfterValidator(_constraint)]],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str),
]
# The keys of a parameter that affect only how results are shown, and so no simulation.
SHOWN = ("label", "periodic", "physical")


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
        """This prior with the parameters that `other` has replaced, and their correlations too."""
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
        """The prior without correlations, which move no bound and may wait for a download."""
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
    """The prior of the simulations and, if it is another, that of the posteriors."""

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
