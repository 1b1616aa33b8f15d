"""The one sampler: tempered sequential Monte Carlo (Del Moral, Doucet & Jasra 2006).

Independent pairs of islands each go from the prior to the posterior, through prior ×
likelihood^power. If they arrive at different answers, larger ones try again. They are then pooled,
copied up to the number of draws wanted, and moved until the copies have forgotten each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.prior import Prior
from cosmili.core.progress import OnProgress
from cosmili.sampling import convergence
from cosmili.sampling.islands import Island, Mixing, equilibrate
from cosmili.sampling.mode_search import overlooked_modes
from cosmili.sampling.particles import BatchedLogLikelihood, Particles, Task, joined, run_together
from cosmili.sampling.weights import effective_size, largest_power, log_mean_weight, normalised

MAX_TEMPERATURES = 200
MAX_PRIOR_BATCHES = 100
MIN_JUMPS_FOR_EVIDENCE = 100


@dataclass(frozen=True)
class Effort:
    pairs: int
    particles: int  # on each island, at least
    particles_per_dimension: int
    attempts: int  # each with twice the particles of the last
    survival: float  # the effective share of particles that a rise in power leaves
    on_the_way: Mixing
    at_the_end: Mixing
    max_r_hat: float
    max_scatter: float  # of the islands' log evidences
    mode_walkers: int


THOROUGH = Effort(
    pairs=2,
    particles=500,
    particles_per_dimension=40,
    attempts=3,
    survival=0.5,
    on_the_way=Mixing(memory=0.3, unmoved=0.25, max_fits=3, max_components=16),
    at_the_end=Mixing(memory=0.15, unmoved=0.02, max_fits=25, max_components=32),
    max_r_hat=1.05,
    max_scatter=1.0,
    mode_walkers=256,
)
# For the hundreds of observations of a calibration, with a few hundred draws each.
QUICK = Effort(
    pairs=1,
    particles=160,
    particles_per_dimension=20,
    attempts=2,
    survival=0.3,
    on_the_way=Mixing(memory=0.45, unmoved=0.4, max_fits=1, max_components=4),
    at_the_end=Mixing(memory=0.2, unmoved=0.15, max_fits=10, max_components=8),
    max_r_hat=1.15,
    max_scatter=2.0,
    mode_walkers=0,
)


def sample(
    log_likelihood: BatchedLogLikelihood,
    prior: Prior,
    rngs: Sequence[np.random.Generator],
    *,
    draws: int,
    progress: OnProgress | None = None,
    effort: Effort = THOROUGH,
) -> list[Chain]:
    """One chain of equally weighted draws for each observation, from its own generator alone.

    `log_likelihood(latent, observations)` gets points of shape (m, n, d) for m of the observations,
    with their indices, and returns (m, n). NaN counts as zero likelihood.
    """
    tasks = [_sample_one(prior, rng, draws, effort) for rng in rngs]
    chains = []
    for (particles, diagnostics), calls in run_together(tasks, log_likelihood, prior, progress):
        theta = prior.from_latent(particles.latent)
        log_posterior = particles.log_likelihood + prior.log_density(theta)
        diagnostics["likelihood_calls"] = calls
        chains.append(Chain(theta, np.ones(draws), log_posterior, diagnostics))
    return chains


def _sample_one(
    prior: Prior, rng: np.random.Generator, draws: int, effort: Effort
) -> Task[tuple[Particles, dict[str, Any]]]:
    size = max(effort.particles, effort.particles_per_dimension * prior.dimensions)
    for attempt in range(effort.attempts):
        islands, arrived = yield from _explore(prior, rng, size << attempt, effort)
        log_evidences = np.array([island.log_evidence for island in islands])
        r_hat = convergence.r_hat(_pooled(islands).features, len(islands))
        agreed = r_hat <= effort.max_r_hat and log_evidences.std(ddof=1) <= effort.max_scatter
        if agreed or not arrived:
            break

    sides = [_pooled(islands[side::2]) for side in range(2)]
    if effort.mode_walkers:
        settlers = yield from overlooked_modes(_pooled(islands), prior, effort.mode_walkers, rng)
        if settlers is not None:
            sides = [joined([side, settlers]) for side in sides]
    halves = [Island(side, rng) for side in sides]
    for half in halves:
        half.resample(0, max(len(half.particles), (draws + 1) // 2))
    settled = yield from equilibrate(halves, 1, effort.at_the_end)

    kept = rng.permutation(len(_pooled(halves)))[:draws]
    particles = _pooled(halves)[kept]
    families = np.concatenate([2 * half.ancestors + side for side, half in enumerate(halves)])
    jumps = np.concatenate([sweep for half in halves for sweep in half.jump_log_weights])
    log_evidence, error = _log_evidence(jumps, log_evidences)
    return particles, {
        "converged": bool(arrived and agreed and settled),
        "ess": convergence.family_effective_size(particles.features, families[kept]),
        "r_hat": r_hat,
        "log_evidence": log_evidence,
        "log_evidence_error": error,
    }


def _explore(
    prior: Prior, rng: np.random.Generator, size: int, effort: Effort
) -> Task[tuple[list[Island], bool]]:
    """Islands of this size at the posterior, and whether they all got there."""
    islands, arrived = [], True
    for _ in range(effort.pairs):
        for _ in range(2):
            islands.append((yield from _island_from_prior(prior, rng, size)))
        arrived &= yield from _anneal(islands[-2:], size, effort)
    return islands, arrived


def _pooled(islands: list[Island]) -> Particles:
    return joined([island.particles for island in islands])


def _anneal(pair: list[Island], size: int, effort: Effort) -> Task[bool]:
    """Raise the power of the likelihood from 0 to 1, and say if it got there."""
    power = 0.0
    for _ in range(MAX_TEMPERATURES):
        log_likelihood = _pooled(pair).log_likelihood
        rise = largest_power(log_likelihood, effort.survival * len(log_likelihood), 1 - power)
        for island in pair:
            island.resample(rise, size)
        if rise == 1 - power:
            yield from equilibrate(pair, 1, effort.on_the_way)
            return True
        power += rise
        yield from equilibrate(pair, power, effort.on_the_way)
    return False


def _island_from_prior(prior: Prior, rng: np.random.Generator, size: int) -> Task[Island]:
    """Prior draws whose likelihood is not zero. Their share is the evidence so far."""
    batches: list[Particles] = []
    while len(batches) < MAX_PRIOR_BATCHES and sum(map(len, batches)) < size / 2:
        batch = yield prior.to_latent(prior.draw(size, rng))
        batches.append(batch[np.isfinite(batch.log_likelihood)])
    possible, tried = joined(batches), size * len(batches)
    if not len(possible):
        raise InputError(
            f"the likelihood is zero or NaN at all of {tried:,} draws from the prior. Check that "
            "the simulator can produce the observation, in the same units and order."
        )
    return Island(possible, rng, float(np.log(len(possible) / tried)))


def _log_evidence(jump_log_weights: Array, of_islands: Array) -> tuple[float, float]:
    """With its error. The final jumps measure it far better than the islands, if enough land."""
    landed = np.isfinite(jump_log_weights).any()
    if landed and effective_size(normalised(jump_log_weights)) >= MIN_JUMPS_FOR_EVIDENCE:
        return log_mean_weight(jump_log_weights)
    error = of_islands.std(ddof=1) / np.sqrt(len(of_islands))
    return log_mean_weight(of_islands)[0], float(error)
