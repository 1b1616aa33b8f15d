"""Simple likelihood, complex posterior: four Gaussian points, and four modes from two squares."""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm

from cosmili.core.arrays import Array

POINTS = 4
JITTER = 1e-6
DISTRACTORS, COMPONENTS, FREEDOM = 92, 20, 2


class Slcp:
    def draw(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        sd_u, slope, sd_v = _regression(theta)
        noise_u, noise_v = jax.random.normal(key, (2, POINTS))
        u = sd_u * noise_u
        return (theta[:2] + jnp.column_stack([u, slope * u + sd_v * noise_v])).ravel()

    def log_likelihood(self, theta: jax.Array, x: jax.Array) -> jax.Array:
        sd_u, slope, sd_v = _regression(theta)
        u, v = (x.reshape(POINTS, 2) - theta[:2]).T
        return (norm.logpdf(u, 0, sd_u) + norm.logpdf(v, slope * u, sd_v)).sum()


class SlcpWithDistractors(Slcp):
    """The same data, shuffled among draws of a Student t mixture that ignores θ."""

    def draw(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        centres, factors, order = distractors()
        signal_key, choice_key, normal_key, scale_key = jax.random.split(key, 4)
        noise = jax.random.normal(normal_key, (DISTRACTORS,))
        noise /= jnp.sqrt(jax.random.chisquare(scale_key, FREEDOM) / FREEDOM)
        chosen = (centres + factors @ noise)[jax.random.randint(choice_key, (), 0, COMPONENTS)]
        return jnp.concatenate([super().draw(theta, signal_key), chosen])[order]

    def log_likelihood(self, theta: jax.Array, x: jax.Array) -> jax.Array:
        """ln L without the distractors' density, which is free of θ and lost in rounding."""
        return super().log_likelihood(theta, x[np.argsort(distractors().order)[: 2 * POINTS]])


class Distractors(NamedTuple):
    centres: Array
    factors: Array  # triangular, with condition numbers above 1e12
    order: Array


@cache
def distractors() -> Distractors:
    """sbibm's constants, from its seed and its order of draws."""
    rng = np.random.RandomState(42)
    centres = 15 * rng.normal(size=(COMPONENTS, DISTRACTORS))
    draws = rng.normal(size=(COMPONENTS, DISTRACTORS + 1, DISTRACTORS))
    factors = 3 * (np.tril(draws[:, :-1]) + np.exp(draws[:, -1:]) * np.eye(DISTRACTORS))
    return Distractors(centres, factors, rng.permutation(2 * POINTS + DISTRACTORS))


def _regression(theta: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """For a point (u, v): the sd of u, the slope of v on u, and the sd of v given u."""
    variance_u, variance_v = theta[2:4] ** 4 + JITTER
    covariance = jnp.tanh(theta[4]) * (theta[2] * theta[3]) ** 2
    slope = covariance / variance_u
    return jnp.sqrt(variance_u), slope, jnp.sqrt(variance_v - slope * covariance)
