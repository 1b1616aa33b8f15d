"""Gaussian noise with a given covariance, which lensing and BAO share."""

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array


class FixedNoise:
    """A covariance that does not depend on the parameters."""

    def __init__(self, covariance: Array) -> None:
        self._factor = np.linalg.cholesky(covariance)
        self._whitening = np.linalg.inv(self._factor)

    def draw(self, spectra: jax.Array, key: jax.Array) -> jax.Array:
        return jax.random.normal(key, (len(self._factor),)) @ self._factor.T

    def log_density(self, spectra: jax.Array, residual: jax.Array) -> jax.Array:
        white = residual @ self._whitening.T
        return log_gaussian(white, np.log(np.diag(self._factor)).sum(), len(white))


def log_gaussian(white: jax.Array, log_scale: jax.Array, size: int) -> jax.Array:
    return -0.5 * (jnp.sum(white**2) + size * np.log(2 * np.pi)) - log_scale
