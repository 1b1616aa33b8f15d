"""A model's own parameters, as expressions of the sampled ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cosmili.core.arrays import Array, named_columns
from cosmili.core.errors import InputError, naming
from cosmili.core.expressions import evaluate, names_used
from cosmili.cosmology.parameters import COSMOLOGY, names_in
from cosmili.simulators.base import Simulator


@dataclass(frozen=True)
class Inputs:
    """The way from rows of theta to rows of a model's own parameters."""

    columns: list[str]  # of theta
    expressions: dict[str, str]  # by the model's names, in its order

    @property
    def names(self) -> list[str]:
        return list(self.expressions)

    @property
    def used(self) -> set[str]:
        return {name for each in self.expressions.values() for name in names_used(each)}

    def named(self, theta: Array) -> dict[str, Array]:
        """The model's parameters by name, for theta of any leading shape."""
        sampled, found = named_columns(self.columns, theta), {}
        for name, expression in self.expressions.items():
            with naming(f"simulator.parameters.{name}"):
                if unsampled := names_used(expression) & set(names_in(*COSMOLOGY)) - set(sampled):
                    raise InputError(
                        f"{min(unsampled)} is not sampled. Write it in terms of the parameters "
                        f"that are: {', '.join(sampled)}."
                    )
                found[name] = (
                    sampled[expression] if expression in sampled else evaluate(expression, sampled)
                )
        return found

    def __call__(self, theta: Array) -> Array:
        return np.stack([*self.named(theta).values(), theta[..., 0]], axis=-1)[..., :-1]

    def applied_to(self, simulator: Simulator) -> Simulator:
        unchanged = list(self.expressions.values()) == self.columns
        return simulator if unchanged else _Reparametrised(simulator, self)


class _Reparametrised:
    def __init__(self, inner: Simulator, inputs: Inputs) -> None:
        self._inner, self._inputs = inner, inputs

    def simulate(self, theta: Array, seeds: Array) -> Array:
        return self._inner.simulate(self._inputs(np.asarray(theta, dtype=float)), seeds)

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        return self._inner.log_likelihood(self._inputs(np.asarray(theta, dtype=float)), x)

    def __getattr__(self, name: str) -> Any:
        """Passes on the inner simulator's layout, mask and errors."""
        return getattr(self._inner, name)
