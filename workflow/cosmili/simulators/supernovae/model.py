"""Magnitudes m = μ(z) + A η + noise, with the Gaussian nuisances η marginalised exactly."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.simulators.compiled import CompiledSimulator
from cosmili.simulators.supernovae.catalogue import Catalogue
from cosmili.simulators.supernovae.moduli import moduli


def supernova_simulator(
    catalogue: Catalogue,
    priors: Mapping[str, tuple[float, float]],
    names: Sequence[str],
) -> CompiledSimulator:
    """The simulator, which draws the nuisances that are not among `names` from their `priors`."""
    z, size = catalogue.z, len(catalogue.z)
    responses = np.stack([catalogue.responses[name] for name in priors], axis=1)
    scatter = responses * [0 if name in names else sd for name, (_, sd) in priors.items()]
    defaults = {name: mean for name, (mean, _) in priors.items()}

    # The covariance is L (1 + U S² Uᵀ) Lᵀ, where L is usually diagonal and U has few columns.
    cholesky = np.linalg.cholesky(catalogue.covariance)
    diagonal = np.count_nonzero(cholesky) == size
    colour, whiten = (np.diag(m) if diagonal else m for m in (cholesky, np.linalg.inv(cholesky)))
    apply = jnp.multiply if diagonal else jnp.matmul
    directions, strengths, _ = np.linalg.svd(
        np.linalg.solve(cholesky, scatter), full_matrices=False
    )
    log_determinant = 2 * np.log(np.diag(cholesky)).sum() + np.log1p(strengths**2).sum()

    def mean(theta: jax.Array) -> jax.Array:
        p = defaults | dict(zip(names, theta, strict=True))
        offsets = responses @ jnp.array([p[name] for name in priors])
        return moduli(z, catalogue.heliocentric, p) + offsets

    def draw(theta: jax.Array, key: jax.Array) -> jax.Array:
        noise, nuisances = jnp.split(jax.random.normal(key, (size + len(priors),)), [size])
        return mean(theta) + scatter @ nuisances + apply(colour, noise)

    def log_likelihood(theta: jax.Array, x: jax.Array) -> jax.Array:
        white = apply(whiten, x - mean(theta))
        absorbed = (white @ directions) ** 2 @ (strengths**2 / (1 + strengths**2))
        return -0.5 * (white @ white - absorbed + log_determinant + size * np.log(2 * np.pi))

    return CompiledSimulator(draw, log_likelihood, block=64)
