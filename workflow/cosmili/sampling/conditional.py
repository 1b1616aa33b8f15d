"""Draws for a test of calibration, whose ranks owe nothing to the sampler's own errors.

A quick sampler misses the far ends of a curved degeneracy, and a right likelihood would then look
overconfident. So its draws only shape a proposal. The truth joins that proposal's points, and draws
are taken from them all by their importance weights. If the posterior is right, the truth is then
exchangeable with the draws, however poor the proposal (Andrieu, Doucet & Holenstein 2010).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.core.progress import OnProgress
from cosmili.sampling.mixture import Mixture, fit_mixture
from cosmili.sampling.particles import BatchedLogLikelihood, Particles, Task, run_together
from cosmili.sampling.smc import QUICK, sample
from cosmili.sampling.weights import largest_power, normalised

SKETCH = replace(
    QUICK, particles=80, particles_per_dimension=14, attempts=1, at_the_end=QUICK.on_the_way
)
POWER = 0.4  # of the likelihood in the sketch, which thus reaches further than the posterior
COMPONENTS, POINTS_TO_REFIT, POINTS_PER_DRAW, WIDER = 16, 1200, 7, 1.25
POINTS_AT_ONCE = 2**18  # of all the observations that share a call of the likelihood


def sample_beside(
    log_likelihood: BatchedLogLikelihood,
    prior: Prior,
    truth: Array,
    rngs: Sequence[np.random.Generator],
    *,
    draws: int,
    progress: OnProgress | None = None,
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
    latent = np.empty((len(truth), 1 + draws, prior.dimensions))
    likelihoods = np.empty(latent.shape[:2])
    at_once = max(POINTS_AT_ONCE // max(POINTS_TO_REFIT, POINTS_PER_DRAW * draws), 1)
    for start in range(0, len(truth), at_once):
        rows = np.arange(start, min(start + at_once, len(truth)))
        tasks = [
            _draw_beside(truth[row], prior.to_latent(chains[row].theta), draws, rngs[row])
            for row in rows.tolist()
        ]
        found = run_together(tasks, partial(_among, log_likelihood, rows), prior)
        latent[rows] = [particles.latent for particles, _ in found]
        likelihoods[rows] = [particles.log_likelihood for particles, _ in found]
    return latent, likelihoods


def _draw_beside(
    truth: Array, sketch: Array, draws: int, rng: np.random.Generator
) -> Task[Particles]:
    size = len(sketch)
    mixture = _widened(fit_mixture(sketch, np.ones(size), COMPONENTS))
    points = yield mixture.draw(POINTS_TO_REFIT, rng)
    log_weights = _log_weights(points, mixture)
    weights = normalised(largest_power(log_weights, size / 2) * log_weights)
    pooled = np.vstack([sketch, points.latent]), np.append(np.full(size, 0.5 / size), weights)
    mixture = _widened(fit_mixture(*pooled, COMPONENTS))
    points = yield np.vstack([truth, mixture.draw(POINTS_PER_DRAW * draws, rng)])
    chosen = rng.choice(len(points), draws, p=normalised(_log_weights(points, mixture)))
    return points[np.append(0, chosen)]


def _log_weights(points: Particles, mixture: Mixture) -> Array:
    return (points.log_target(1) - mixture.log_density(points.latent)).clip(-1e300)


def _among(log_likelihood: BatchedLogLikelihood, rows: Array, latent: Array, some: Array) -> Array:
    return log_likelihood(latent, rows[some])


def _widened(mixture: Mixture) -> Mixture:
    return replace(mixture, choleskys=WIDER * mixture.choleskys)
