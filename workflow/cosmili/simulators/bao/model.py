"""Distances over the sound horizon, with Gaussian noise."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology.distances import HUBBLE_DISTANCE, distance_integral, hubble_rate
from cosmili.simulators.bao.measurements import Measurements
from cosmili.simulators.compiled import CompiledSimulator
from cosmili.simulators.gaussian_noise import FixedNoise

# Photons and two massless neutrinos, for h = 0.68. It moves no distance by more than 0.05%.
RADIATION = 7.8e-5
# Each quantity is a product of these powers of D_M, D_H, z and 1 + z.
POWERS = {
    "DM": (1, 0, 0, 0),
    "DH": (0, 1, 0, 0),
    "DV": (2 / 3, 1 / 3, 1 / 3, 0),
    "DA": (1, 0, 0, -1),
}


def bao_simulator(
    measured: Measurements, covariance: Array, names: Sequence[str]
) -> CompiledSimulator:
    z, noise = measured.z, FixedNoise(covariance)
    nodes, integral = distance_integral(z)
    powers = np.transpose([POWERS[quantity] for quantity in measured.quantities])

    def mean(theta: jax.Array) -> jax.Array:
        given = dict(zip(names, theta, strict=True))
        transverse = integral @ (np.exp(nodes) / hubble_rate(given, nodes, RADIATION))
        radial = 1 / hubble_rate(given, np.log1p(z), RADIATION)
        factors = jnp.stack([transverse, radial, z, 1 + z])
        return jnp.exp(jnp.sum(powers * jnp.log(factors), axis=0)) * HUBBLE_DISTANCE / given["hrd"]

    def draw(theta: jax.Array, key: jax.Array) -> jax.Array:
        return (signal := mean(theta)) + noise.draw(signal, key)

    def log_likelihood(theta: jax.Array, x: jax.Array) -> jax.Array:
        return noise.log_density(signal := mean(theta), x - signal)

    return CompiledSimulator(draw, log_likelihood, block=256)
