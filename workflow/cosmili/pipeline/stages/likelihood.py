"""The user's likelihood against their simulator, where the posteriors of a batch lie."""

from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.failures import valid_rows
from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.findings import Outcome
from cosmili.diagnostics.likelihood import OfLatent, check_likelihood
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.storage.atomic import write_json
from cosmili.storage.chains import chain_file
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk

# The simulations come from a Gaussian this many times as wide as the posteriors.
REACH = 3
MIN_STORED, MAX_STORED, MAX_SEARCHED = 200, 1000, 200_000
Rows = tuple[Array, Array, OfLatent]  # latent, x, and the log density that latent was drawn from


def compare_likelihood(
    output: Path,
    *,
    posteriors: Path,
    observations: list[str],
    model: Model,
    prior: PriorSection,
    training: list[Path] | None,
    rows: int,
    seed: int,
) -> None:
    """It uses the training set if enough of that lies there, and otherwise simulates `rows`."""
    built, rng, simulator = prior.build(), derive_rng(seed, "likelihood"), model.build()
    chains = [Chain.load(posteriors / chain_file(name)) for name in observations]
    means, covariances = zip(*(_moments(chain, built) for chain in chains), strict=True)
    centre, within = np.mean(means, axis=0), np.mean(covariances, axis=0)
    between = (means - centre).T @ (means - centre) / len(means)
    precision = np.linalg.inv(REACH**2 * within + between)

    def log_nearness(latent: Array) -> Array:
        return -0.5 * np.sum((latent - centre) @ precision * (latent - centre), axis=-1)

    def simulated() -> Rows:
        covariance = np.linalg.inv(precision + np.eye(len(centre)))
        latent = np.empty((0, len(centre)))
        while len(latent) < rows:
            drawn = rng.multivariate_normal(covariance @ precision @ centre, covariance, rows)
            latent = np.vstack([latent, drawn[built.satisfies(built.from_latent(drawn))]])[:rows]
        seeds = rng.integers(2**64, size=rows, dtype=np.uint64)
        return latent, simulator.simulate(built.from_latent(latent), seeds), log_of_simulated

    def log_of_simulated(latent: Array) -> Array:
        density = log_nearness(latent) - 0.5 * np.sum(latent**2, axis=-1)
        return np.where(built.satisfies(built.from_latent(latent)), density, -np.inf)

    found = _stored(SimulationSet(training), built, log_nearness, rng) if training else None
    if not (found or rows):
        write_json(output, Outcome({}).stored())
        return
    latent, x, log_density = found or simulated()
    latent, x = latent[valid_rows(x)], x[valid_rows(x)]
    outcome = check_likelihood(
        latent,
        lambda points: simulator.log_likelihood(built.from_latent(points), x),
        log_density,
        within,
    )
    write_json(output, outcome.stored())


def _moments(chain: Chain, prior: Prior) -> tuple[Array, Array]:
    """In the latent space. The floor is for a chain that has collapsed to a point."""
    latent = prior.to_latent(chain.theta)
    covariance = np.atleast_2d(np.cov(latent.T, aweights=chain.weights, ddof=0))
    mean = np.average(latent, axis=0, weights=chain.weights)
    return mean, covariance + 1e-12 * np.eye(len(mean))


def _stored(
    simulations: SimulationSet, prior: Prior, log_nearness: OfLatent, rng: np.random.Generator
) -> Rows | None:
    latent = prior.to_latent(simulations.read("theta", 0, MAX_SEARCHED))
    near = np.flatnonzero(np.log(rng.random(len(latent))) < log_nearness(latent))
    chunk = rows_per_chunk(simulations.row_shape)
    near = near[: max(min(MAX_STORED, 16 * chunk), MIN_STORED)]
    if len(near) < MIN_STORED:
        return None
    x = [
        simulations.read("x", first, first + chunk)[near[near // chunk == first // chunk] - first]
        for first in np.unique(near // chunk) * chunk
    ]
    return (
        latent[near],
        np.concatenate(x),
        lambda at: log_nearness(at) + prior.latent_log_density(at),
    )
