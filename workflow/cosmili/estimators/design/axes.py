"""Each parameter's range in a suite, and the scale in which that is filled most evenly."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.marginals import LATENT_LIMIT, Logarithmic, Marginal, log_standard_normal
from cosmili.estimators.design.departure import is_uniform

Scale = Literal["prior", "linear", "log"]

EVEN = 0.003  # the chance that an evenly filled range is not taken for one
# The range goes on to the prior's bound if that is within so many of the points' mean spacings.
SPACINGS_TO_BOUND = 6
PREFERENCE = 3.0  # in nats, for the scale that the prior suggests


@dataclass(frozen=True)
class Axis:
    """A map of one latent coordinate to the unit interval, which the simulations span."""

    marginal: Marginal
    scale: Scale
    low: float = 0.0  # on that scale
    high: float = 1.0

    @property
    def ends(self) -> Array:
        """As values of the parameter. Those that reach the prior's bounds are exactly these."""
        bounds = np.array([self.marginal.low, self.marginal.high])
        found = self.marginal.from_latent(self.to_latent(np.array([0.0, 1.0])))
        return np.where(self.to_unit(np.array([-np.inf, np.inf])) == [0, 1], bounds, found)

    def to_unit(self, latent: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.scale == "prior":
                scaled = scipy.special.ndtr(latent)
            else:
                value = self._value(latent)
                scaled = np.log(value) if self.scale == "log" else value
        return (scaled - self.low) / (self.high - self.low)

    def to_latent(self, unit: Array) -> Array:
        scaled = self.low + unit * (self.high - self.low)
        if self.scale == "prior":
            return scipy.special.ndtri(scaled).clip(-LATENT_LIMIT, LATENT_LIMIT)
        value = np.exp(scaled) if self.scale == "log" else scaled
        with np.errstate(divide="ignore"):
            return self.marginal.to_latent(value.clip(self.marginal.low, self.marginal.high))

    def log_slope(self, latent: Array) -> Array:
        """Of `to_unit`."""
        slope = log_standard_normal(latent) - np.log(self.high - self.low)
        if self.scale == "prior":
            return slope
        value = self._value(latent)
        with np.errstate(divide="ignore", invalid="ignore"):
            return (
                slope - self.marginal.log_density(value) - (self.scale == "log" and np.log(value))
            )

    def is_even(self, latent: Array) -> bool:
        return is_uniform(self.to_unit(latent), EVEN)

    def _value(self, latent: Array) -> Array:
        return self.marginal.from_latent(latent).clip(self.marginal.low, self.marginal.high)


def fit_axis(latent: Array, marginal: Marginal) -> Axis:
    """On the likeliest scale that is filled evenly, or else on the one that is most Gaussian."""
    scales: list[Scale] = ["prior", "linear"]
    if marginal.from_latent(latent).min() > 0:
        scales.append("log")
    axes = [_spanning(latent, marginal, scale) for scale in scales]
    even = [axis for axis in axes if axis.is_even(latent)]
    suggested = "prior" if even else "log" if isinstance(marginal, Logarithmic) else "linear"

    def log_likelihood(axis: Axis) -> float:
        spread = 1 if even else axis.to_unit(latent).std()
        own = (axis.log_slope(latent) - np.log(spread)).sum()
        return float(own + PREFERENCE * (axis.scale == suggested))

    return max(even or axes[1:], key=log_likelihood)


def _spanning(latent: Array, marginal: Marginal, scale: Scale) -> Axis:
    scaled, sides = Axis(marginal, scale).to_unit, np.array([-1, 1])
    ends, bounds = (
        scaled(np.array([latent.min(), latent.max()])),
        scaled(sides * np.inf),
    )
    spacing = np.ptp(ends) / (len(latent) - 1)
    near = np.abs(ends - bounds) < SPACINGS_TO_BOUND * spacing
    return Axis(marginal, scale, *np.where(near, bounds, ends + spacing * sides).tolist())
