"""A neuron that fires with a probability set by an offset and a filter of its recent stimulus."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import toeplitz

from cosmili.core.arrays import Array

STEPS, DELAYS = 100, 9


class SpikeTrain:
    def draw(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        return jax.random.bernoulli(key, jax.nn.sigmoid(design_matrix() @ theta)).astype(float)

    def log_likelihood(self, theta: jax.Array, x: jax.Array) -> jax.Array:
        return SpikeSummaries().log_likelihood(theta, x @ design_matrix())


class SpikeSummaries:
    """The spike count and the spike-triggered sums of the stimulus, which are sufficient."""

    def draw(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        return SpikeTrain().draw(theta, key) @ design_matrix()

    def log_likelihood(self, theta: jax.Array, x: jax.Array) -> jax.Array:
        """ln L of any one train with these summaries: right up to a term that is free of θ."""
        return x @ theta - jnp.logaddexp(0, design_matrix() @ theta).sum()


@cache
def design_matrix() -> Array:
    """A column of ones, then sbibm's stimulus, from its seed, at each delay."""
    stimulus = np.random.RandomState(42).normal(size=STEPS).astype(np.float32)
    return np.column_stack([np.ones(STEPS), toeplitz(stimulus, np.zeros(DELAYS))])
