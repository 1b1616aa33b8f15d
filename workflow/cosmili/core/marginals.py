"""The distribution of one parameter, with its map to and from a standard normal latent value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # loads `special` on first use, which many jobs never reach

from cosmili.core.arrays import Array

# A value on a bound is nudged to this many standard deviations: Φ(−8) is about 6e-16.
LATENT_LIMIT = 8.0


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def from_latent(self, latent: Array) -> Array:
        return self.low + (self.high - self.low) * scipy.special.ndtr(latent)

    def to_latent(self, value: Array) -> Array:
        latent = scipy.special.ndtri((value - self.low) / (self.high - self.low))
        return np.clip(latent, -LATENT_LIMIT, LATENT_LIMIT)

    def log_density(self, value: Array) -> Array:
        return np.full(value.shape, -np.log(self.high - self.low))


@dataclass(frozen=True)
class Normal:
    """A normal distribution, truncated where `low` or `high` is finite."""

    mean: float
    sd: float
    low: float = -np.inf
    high: float = np.inf

    @property
    def truncated(self) -> bool:
        return bool(np.isfinite(self.low) or np.isfinite(self.high))

    def standardise(self, value: Array | float) -> Array:
        return (np.asarray(value) - self.mean) / self.sd

    @cached_property
    def log_mass(self) -> float:
        return float(_log_normal_mass(self.standardise(self.low), self.standardise(self.high)))

    def from_latent(self, latent: Array) -> Array:
        if not self.truncated:
            return self.mean + self.sd * latent
        low, high = self.standardise(self.low), self.standardise(self.high)
        below = np.logaddexp(
            scipy.special.log_ndtr(low), self.log_mass + scipy.special.log_ndtr(latent)
        )
        above = np.logaddexp(
            scipy.special.log_ndtr(-high), self.log_mass + scipy.special.log_ndtr(-latent)
        )
        return self.mean + self.sd * _normal_quantile(below, above)

    def to_latent(self, value: Array) -> Array:
        z = self.standardise(value)
        if not self.truncated:
            return z
        below = _log_normal_mass(self.standardise(self.low), z) - self.log_mass
        above = _log_normal_mass(z, self.standardise(self.high)) - self.log_mass
        return np.clip(_normal_quantile(below, above), -LATENT_LIMIT, LATENT_LIMIT)

    def log_density(self, value: Array) -> Array:
        return log_standard_normal(self.standardise(value)) - np.log(self.sd) - self.log_mass


@dataclass(frozen=True)
class Logarithmic:
    """The distribution of a value whose logarithm follows `base`."""

    base: Uniform | Normal

    @property
    def low(self) -> float:
        return float(np.exp(self.base.low))

    @property
    def high(self) -> float:
        return float(np.exp(self.base.high))

    def from_latent(self, latent: Array) -> Array:
        return np.exp(self.base.from_latent(latent))

    def to_latent(self, value: Array) -> Array:
        return self.base.to_latent(np.clip(np.log(value), self.base.low, self.base.high))

    def log_density(self, value: Array) -> Array:
        return self.base.log_density(np.log(value)) - np.log(value)


Marginal = Uniform | Normal | Logarithmic


def log_standard_normal(z: Array) -> Array:
    return -0.5 * (z**2 + np.log(2 * np.pi))


def _log_normal_mass(low: Array, high: Array) -> Array:
    """ln(Φ(high) − Φ(low)), computed in whichever tail keeps the digits."""
    mirrored = low > 0
    larger = scipy.special.log_ndtr(np.where(mirrored, -low, high))
    smaller = scipy.special.log_ndtr(np.where(mirrored, -high, low))
    return larger + np.log(-np.expm1(smaller - larger))


def _normal_quantile(log_below: Array, log_above: Array) -> Array:
    """The standard normal value with these log probabilities on its two sides."""
    return np.where(log_below < log_above, 1, -1) * scipy.special.ndtri_exp(
        np.minimum(log_below, log_above)
    )
