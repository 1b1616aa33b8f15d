"""Gaussian scatter of the data vector about its mean."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from cosmili.core.arrays import Array
from cosmili.readers.surveys.survey import Entry
from cosmili.simulators.gaussian_noise import log_gaussian


class ModeCountingNoise:
    """Cov(C_ij, C_mn) = (S_im S_jn + S_in S_jm) / modes, where S is signal plus noise.

    Multipoles are independent, so the covariance is one block over the pairs for each of them.
    `spectra` holds every pair at every multipole; `kept` lists the entries that survive the cuts.
    """

    def __init__(self, entries: list[Entry], kept: Array, shape_noise: Array, f_sky: float) -> None:
        pairs = list(dict.fromkeys(entry.pair for entry in entries))
        self._first, self._second = np.transpose(pairs)
        self._pair = np.zeros((len(shape_noise),) * 2, dtype=int)
        self._pair[self._first, self._second] = self._pair[self._second, self._first] = range(
            len(pairs)
        )
        self._shape_noise = np.diag(shape_noise)[self._first, self._second]
        self._modes = f_sky * _modes([entry for entry in entries if entry.pair == pairs[0]])
        self._kept = kept
        self._used = np.isin(np.arange(len(entries)), kept).reshape(len(pairs), -1).T

    def draw(self, spectra: jax.Array, key: jax.Array) -> jax.Array:
        white = jax.random.normal(key, self._used.shape)
        return jnp.sum(self._factor(spectra) * white[:, None], axis=-1).T.ravel()[self._kept]

    def log_density(self, spectra: jax.Array, residual: jax.Array) -> jax.Array:
        factor = self._factor(spectra)
        blocks = jnp.zeros(self._used.size).at[self._kept].set(residual)
        blocks = blocks.reshape(self._used.T.shape).T[..., None]
        white = blocks / factor if self._single else solve_triangular(factor, blocks, lower=True)
        log_scale = jnp.log(jnp.diagonal(factor, axis1=1, axis2=2)).sum()
        return log_gaussian(white, log_scale, len(residual))

    @property
    def _single(self) -> bool:
        # With one source bin the blocks are numbers, and calls of LAPACK would dominate.
        return len(self._first) == 1

    def _factor(self, spectra: jax.Array) -> jax.Array:
        """Cholesky factors of shape (multipoles, pairs, pairs); the identity for cut entries."""
        total = spectra.reshape(len(self._first), -1).T + self._shape_noise

        def between(left: Array, right: Array) -> jax.Array:
            return total[:, self._pair[np.ix_(left, right)]]

        i, j = self._first, self._second
        blocks = between(i, i) * between(j, j) + between(i, j) * between(j, i)
        used = self._used[:, :, None] & self._used[:, None, :]
        blocks = jnp.where(used, blocks / self._modes[:, None, None], np.eye(len(i)))
        return jnp.sqrt(blocks) if self._single else jnp.linalg.cholesky(blocks)


def _modes(entries: list[Entry]) -> Array:
    """The modes of each entry on the full sky. A single ℓ stands for those nearest to it."""
    low, high = np.transpose([entry.extent for entry in entries])
    return (low + high + 1) * (high - low if entries[0].edges else np.gradient(low))
