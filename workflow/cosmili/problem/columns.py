"""The columns that users see in a chain: free and derived parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.bounds import Bounds, Ends
from cosmili.core.errors import naming
from cosmili.core.expressions import evaluate
from cosmili.core.prior import Prior
from cosmili.problem.ends import find_ends
from cosmili.problem.prior_section import PriorSection


@dataclass(frozen=True)
class Columns:
    section: PriorSection
    expressions: dict[str, str]  # of the derived parameters
    quantities: Callable[[Array], dict[str, Array]] | None = None  # further names for those
    bounds: Bounds = field(default_factory=Bounds)

    @cached_property
    def prior(self) -> Prior:
        return self.section.build()

    @property
    def names(self) -> list[str]:
        return [*self.prior.free_names, *self.expressions]

    @property
    def ranges(self) -> dict[str, Ends]:
        """The bounds of the free parameters, with None for an open side."""
        prior = self.prior
        ends = zip(prior.free_names, prior.low.tolist(), prior.high.tolist(), strict=True)
        return {
            name: (low if math.isfinite(low) else None, high if math.isfinite(high) else None)
            for name, low, high in ends
        }

    def ends_of(self, values: Mapping[str, Array]) -> dict[str, Ends]:
        """Where the prior of each column ends, derived ones too, for a chain with these values."""
        ends = self.ranges
        for name, (low, high) in self._found_ends.items():
            seen, own = values[name][np.isfinite(values[name])], ends.get(name, (None, None))
            ends[name] = (
                own[0] if low is None else float(seen.min(initial=low)),
                own[1] if high is None else float(seen.max(initial=high)),
            )
        return ends

    @cached_property
    def _found_ends(self) -> dict[str, Ends]:
        """The ends that derived parameters and constraints give the prior, found by drawing.

        None are sought if CAMB is needed, since its emulator does not reach that far.
        """
        names = self.names if self.prior.constraints else list(self.expressions)
        found = find_ends(self.prior, self) if names and not self.quantities else {}
        return {name: found[name] for name in names if name in found}

    def __call__(self, theta: Array) -> dict[str, Array]:
        """Each free parameter and then each derived one, for theta of any leading shape."""
        values = {name: theta[..., column] for column, name in enumerate(self.prior.names)}
        values = (self.quantities(theta) if self.quantities else {}) | values
        for name, expression in self.expressions.items():
            with naming(f"derived.{name}"):
                values[name] = evaluate(expression, values)
        return {name: values[name] for name in self.names}
