"""A prior within narrower bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cosmili.core.errors import InputError
from cosmili.core.marginals import Logarithmic, Marginal
from cosmili.core.prior import Prior


def cut(prior: Prior, ranges: Mapping[str, Sequence[float]]) -> Prior:
    """Correlated parameters keep their bounds, as they are drawn by rejection."""
    values = prior.with_fixed(np.zeros(prior.dimensions)).tolist()
    columns: dict[str, Marginal | float] = dict(zip(prior.names, values, strict=True))
    columns |= dict(zip(prior.free_names, prior.marginals, strict=True))
    tied = {prior.free_names[index] for block in prior.blocks for index in block.indices}
    for name, (low, high) in ranges.items():
        column = columns[name]
        ends = (column.low, column.high) if isinstance(column, Marginal) else (column, column)
        if ends[0] > high or ends[1] < low:
            raise InputError(
                f"the prior of {name} lies outside the simulations, which reach from {low:.4g} to "
                f"{high:.4g}. Move it inside, or add simulations."
            )
        if isinstance(column, Marginal) and name not in tied:
            columns[name] = _within(column, max(low, ends[0]), min(high, ends[1]))
    return Prior(columns, constraints=prior.constraints).with_blocks(prior.blocks)


def _within(marginal: Marginal, low: float, high: float) -> Marginal:
    if (low, high) == (marginal.low, marginal.high):
        return marginal
    if not isinstance(marginal, Logarithmic):
        return replace(marginal, low=low, high=high)
    with np.errstate(divide="ignore"):
        return Logarithmic(replace(marginal.base, low=np.log(low), high=np.log(high)))
