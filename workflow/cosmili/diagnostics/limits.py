"""A parameter's constraint, as the field quotes it. The densities are GetDist's."""

from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.bounds import Ends
from cosmili.core.chain import moments
from cosmili.core.circle import circular_mean, unwrapped
from cosmili.core.quiet import quietly
from cosmili.sampling.weights import effective_size

LEVELS = {"68": 0.682689, "95": 0.95}
FEWEST_FOR_DENSITY = 50
FLAT = 0.5  # the least density at both ends of the prior, over the highest


def constraint(
    values: Array, weights: Array, ends: Ends = (None, None), *, periodic: bool = False
) -> dict[str, Any]:
    """`ends` are those of its prior."""
    if periodic:
        values, ends = around_mean(values, weights, (float(ends[0] or 0), float(ends[1] or 0)))
    mean, sd = moments(values, weights)
    levels = [0.5, 0.158655, 0.841345, 0.025, 0.975, 0.05, 0.95]
    median, *at = np.quantile(values, levels, weights=weights, method="inverted_cdf").tolist()
    found = {"mean": mean, "sd": sd, "median": median}
    intervals = {"interval_68": at[:2], "interval_95": at[2:4]}
    if not sd > 1e-12 * abs(mean) or effective_size(weights) < FEWEST_FOR_DENSITY:
        return found | intervals | {"mode": median, "hpd_68": at[:2], "hpd_95": at[2:4]}
    density = _density(
        (values - mean) / sd, weights, [e if e is None else (e - mean) / sd for e in ends]
    )
    found |= intervals | {"mode": mean + sd * float(density.x[density.P.argmax()])}
    for name, level in LEVELS.items():
        *interval, open_below, open_above = density.getLimits(level)
        if open_below and open_above:  # it is flat, or highest at both ends
            interval = (np.array(intervals[f"interval_{name}"]) - mean) / sd
        found[f"hpd_{name}"] = np.clip(mean + sd * np.array(interval), *_finite(ends)).tolist()
    low, high = _finite(ends)
    reaches_low = density.x[0] <= (low - mean) / sd + density.spacing
    reaches_high = density.x[-1] >= (high - mean) / sd - density.spacing
    if reaches_low and reaches_high and density.P[[0, -1]].min() > FLAT * density.P.max():
        found["flat"] = True
    # A limit is given only if the posterior is still high at the bound, as GetDist judges it.
    open_below, open_above = open_below and reaches_low, open_above and reaches_high
    if open_below != open_above and not periodic:
        found |= {"upper_95": at[5]} if open_below else {"lower_95": at[4]}
    return found


def _finite(ends: Ends) -> tuple[float, float]:
    return -np.inf if ends[0] is None else ends[0], np.inf if ends[1] is None else ends[1]


def around_mean(values: Array, weights: Array, ends: tuple[float, float]) -> tuple[Array, Ends]:
    """A mean within its error of the upper end is given near the lower: as 0, and not as 2π."""
    centre, period = float(circular_mean(values, ends, weights)), ends[1] - ends[0]
    if ends[1] - centre < min(moments(unwrapped(values, ends, centre), weights)[1], period / 20):
        centre -= period
    return unwrapped(values, ends, centre), (centre - period / 2, centre + period / 2)


def _density(values: Array, weights: Array, ends: list[float | None]) -> Any:
    from getdist import MCSamples

    with quietly():
        samples = MCSamples(
            samples=values[:, None],
            weights=weights / weights.mean(),
            names=["x"],
            ranges={"x": ends},
            sampler="uncorrelated",
        )
        return samples.get1DDensity("x")
