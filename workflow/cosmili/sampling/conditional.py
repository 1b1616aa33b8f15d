"""Draws for a test of calibration, whose ranks owe nothing to the sampler's own errors.

A quick sampler misses the far ends of a curved degeneracy, and a right likelihood would then look
overconfident. So its draws only shape a proposal. The truth joins that proposal's points, and draws
are taken from them all by their importance weights. If the posterior is right, the truth is then
exchangeable with the draws, however poor the proposal (Andrieu, Doucet & Holenstein 2010).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.sampling.mixture import Mixture, fit_mixture
from cosmili.sampling.particles import BatchedLogLikelihood
from cosmili.sampling.smc import QUICK, sample
from cosmili.sampling.weights import largest_power, normalised

SKETCH = replace(
    QUICK, particles=80, particles_per_dimension=14, attempts=1, at_the_end=QUICK.on_the_way
)
POWER = 0.4  # of the likelihood in the sketch, which thus reaches further than the posterior
COMPONENTS, POINTS_TO_REFIT, POINTS_PER_DRAW, WIDER = 16, 1200, 7, 1.25


def sample_beside(
    log_likelihood: BatchedLogLikelihood,
    prior: Prior,
    truth: Array,
    rngs: Sequence[np.random.Generator],
    *,
    draws: int,
    progress: Callable[[str], None] | None = None,
) -> tuple[Array, Array]:
    """Latent points of shape (observations, 1 + draws, d), each truth first, and their log
    likelihoods. The arguments are those of `smc.sample`, and `truth` is latent."""
    size = 2 * max(SKETCH.particles, SKETCH.particles_per_dimension * prior.dimensions)
    chains = sample(
        lambda *given: POWER * log_likelihood(*given),
        prior,
        rngs,
        draws=size,
        effort=SKETCH,
        progress=progress,
    )
    sketches = [prior.to_latent(chain.theta) for chain in chains]
    mixtures = [fit_mixture(each, np.ones(size), COMPONENTS) for each in sketches]

    def weighed(points: Array, row: int, mixture: Mixture) -> tuple[Array, Array]:
        values = np.fmax(log_likelihood(points[None], np.array([row]))[0], -np.inf)
        return values, values + prior.latent_log_density(points) - mixture.log_density(points)

    latent = np.empty((len(truth), 1 + draws, prior.dimensions))
    likelihoods = np.empty(latent.shape[:2])
    for row, (mixture, rng) in enumerate(zip(map(_widened, mixtures), rngs, strict=True)):
        points = mixture.draw(POINTS_TO_REFIT, rng)
        log_weights = weighed(points, row, mixture)[1].clip(-1e300)
        weights = normalised(largest_power(log_weights, size / 2) * log_weights)
        pooled = np.vstack([sketches[row], points]), np.append(np.full(size, 0.5 / size), weights)
        mixture = _widened(fit_mixture(*pooled, COMPONENTS))
        points = np.vstack([truth[row], mixture.draw(POINTS_PER_DRAW * draws, rng)])
        values, log_weights = weighed(points, row, mixture)
        chosen = [0, *rng.choice(len(points), draws, p=normalised(log_weights.clip(-1e300)))]
        latent[row], likelihoods[row] = points[chosen], values[chosen]
    return latent, likelihoods


def _widened(mixture: Mixture) -> Mixture:
    return replace(mixture, choleskys=WIDER * mixture.choleskys)
