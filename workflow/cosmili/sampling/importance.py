"""Adaptive importance sampling: any chain, corrected with the true likelihood.

Each round draws from a mixture fitted to all draws so far, and every draw is weighted against the
sum of all the rounds' mixtures (Cornuet, Marin, Mira & Robert 2012), so that no call is wasted.
Even and odd draws form two streams, each drawn from fits to the other: a mixture that knew the
draws it weighs would hide their largest weights, and the evidence would come out low.

`propose` and `weigh` never call the likelihood, so the calls between them can be separate jobs.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from math import ceil
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.formats import FORMAT_VERSION, check_format
from cosmili.core.prior import Prior
from cosmili.core.progress import OnProgress
from cosmili.sampling.mixture import Mixture, fit_mixture
from cosmili.sampling.options import ImportanceSettings
from cosmili.sampling.particles import Particles, joined
from cosmili.sampling.weights import (
    effective_size,
    largest_power,
    log_mean_weight,
    log_sum_exp,
    normalised,
    pareto_k,
    systematic_resample,
)

MIN_EFFECTIVE_SAMPLES = 1000  # or half of those asked for, if that is less
MAX_PARETO_K = 0.7
NEGLIGIBLE_WEIGHT = 0.002
FIRST_ROUND_SHARE = 0.25  # of the effective samples asked for
HOPED_EFFICIENCY = 0.25  # of a round that follows a poor one
MAX_COMPONENTS = 32


@dataclass(frozen=True)
class Candidates:
    """One round's draws, none once no more are needed, and the proposal of each stream."""

    latent: Array
    proposals: Sequence[Mixture]

    @classmethod
    def draw(cls, proposals: Sequence[Mixture], count: int, rng: np.random.Generator) -> Self:
        streams = np.stack([proposal.draw(count // 2, rng) for proposal in proposals], axis=1)
        return cls(streams.reshape(-1, streams.shape[-1]), proposals)

    def __len__(self) -> int:
        return len(self.latent)

    def save(self, path: Path) -> None:
        arrays = {
            f"{name}_{stream}": values
            for stream, proposal in enumerate(self.proposals)
            for name, values in asdict(proposal).items()
        }
        np.savez(path, format=FORMAT_VERSION, latent=self.latent, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            check_format(file["format"].item(), path)
            arrays = [[file[f"{f.name}_{stream}"] for f in fields(Mixture)] for stream in range(2)]
            return cls(file["latent"], [Mixture(*each) for each in arrays])


class Round(NamedTuple):
    candidates: Candidates
    log_likelihood: Array  # at prior.from_latent(candidates.latent); NaN counts as zero likelihood


def refine(
    start: Chain,
    log_likelihood: Callable[[Array], Array],
    prior: Prior,
    rng: np.random.Generator,
    settings: ImportanceSettings,
    progress: OnProgress | None = None,
) -> Chain:
    """All rounds in one process. `log_likelihood` maps theta (n, parameters) to (n,)."""
    rounds: list[Round] = []
    while candidates := propose(start, rounds, prior, rng, settings):
        if progress:
            progress(f"round {len(rounds) + 1}, {len(candidates):,} likelihood calls")
        rounds.append(Round(candidates, log_likelihood(prior.from_latent(candidates.latent))))
    return weigh(rounds, prior, rng, settings)


def propose(
    start: Chain,
    rounds: Sequence[Round],
    prior: Prior,
    rng: np.random.Generator,
    settings: ImportanceSettings,
) -> Candidates:
    """The draws of the round that follows `rounds`."""
    if not rounds:
        count = _within_budget(FIRST_ROUND_SHARE * _least_calls(settings), rounds, settings)
        fitted = fit_mixture(prior.to_latent(start.theta), start.weights, MAX_COMPONENTS)
        # Nothing has tested the start yet, so the first round guards well against it.
        return Candidates.draw(2 * [_defended(fitted, share=0.3)], count, rng)

    particles, log_weights = _weighted(rounds, prior)
    count = _within_budget(_calls_wanted(log_weights, rounds, prior, settings), rounds, settings)
    proposals = list(rounds[-1].candidates.proposals)
    for stream, other in enumerate([slice(1, None, 2), slice(0, None, 2)]):
        if count and np.isfinite(log_weights[other]).any():
            fitted = _adapted(particles.latent[other], log_weights[other])
            proposals[stream] = _defended(fitted, share=0.08)
    return Candidates.draw(proposals, count, rng)


def weigh(
    rounds: Sequence[Round], prior: Prior, rng: np.random.Generator, settings: ImportanceSettings
) -> Chain:
    """The chain from all rounds."""
    particles, log_weights = _weighted(rounds, prior)
    calls = len(particles)
    if not np.isfinite(log_weights).any():
        raise InputError(
            f"the likelihood is zero or NaN at all of {calls:,} importance samples. Check that "
            "the simulator can produce the observation, in the same units and order."
        )
    weights = normalised(log_weights)
    size = effective_size(weights)
    efficiency = size / calls
    if settings.oversampling:
        draws = min(settings.effective_samples, ceil(calls / settings.oversampling))
        rows = rng.permutation(systematic_resample(weights, draws, rng))
        weights, size = np.ones(draws), min(size, effective_size(np.bincount(rows)))
    else:
        rows = rng.permutation(np.flatnonzero(weights > 1e-6 / calls))
        weights = weights[rows] / weights[rows].mean()

    theta = prior.from_latent(particles.latent[rows])
    log_evidence, error = log_mean_weight(log_weights)
    enough = size >= min(MIN_EFFECTIVE_SAMPLES, settings.effective_samples / 2)
    diagnostics = {
        "converged": enough and not _heavy_tailed(log_weights),
        "ess": size,
        "efficiency": efficiency,
        "pareto_k": pareto_k(log_weights),
        "log_evidence": log_evidence,
        "log_evidence_error": error,
        "likelihood_calls": calls,
    }
    log_posterior = particles.log_likelihood[rows] + prior.log_density(theta)
    return Chain(theta, weights, log_posterior, diagnostics)


def _weighted(rounds: Sequence[Round], prior: Prior) -> tuple[Particles, Array]:
    """The draws of these rounds, and their log weights."""
    rounds = [each for each in rounds if each.candidates]
    particles = joined([Particles.at(c.latent, values, prior) for c, values in rounds])
    terms = np.empty((len(rounds), len(particles)))
    for term, (candidates, _) in zip(terms, rounds, strict=True):
        for stream, proposal in enumerate(candidates.proposals):
            term[stream::2] = proposal.log_density(particles.latent[stream::2])
        term += np.log(len(candidates) / len(particles))
    return particles, particles.log_target(1) - log_sum_exp(terms)


def _adapted(latent: Array, log_weights: Array) -> Mixture:
    """A fit to the weighted draws, with the weights tempered if too few of them count."""
    possible = np.isfinite(log_weights)
    size = min(50 + 10 * latent.shape[1] + len(latent) / 50, possible.sum() / 2)
    power = largest_power(log_weights[possible], size)
    return fit_mixture(latent, normalised(power * log_weights), MAX_COMPONENTS)


def _defended(fitted: Mixture, share: float) -> Mixture:
    """With `share` given in equal parts to a wider copy and to the whole prior."""
    d = fitted.dimensions
    widening = 1 + 3 / np.sqrt(d)  # less in many dimensions, or the copy would lie too far out
    return Mixture(
        np.concatenate([(1 - share) * fitted.shares, share / 2 * fitted.shares, [share / 2]]),
        np.concatenate([fitted.means, fitted.means, np.zeros((1, d))]),
        np.concatenate([fitted.choleskys, widening * fitted.choleskys, np.eye(d)[None]]),
    )


def _heavy_tailed(log_weights: Array) -> bool:
    """k has no scale: nearly equal weights with a few slightly larger ones can have a high k."""
    matters = normalised(log_weights).max() > NEGLIGIBLE_WEIGHT
    return bool(matters and pareto_k(log_weights) >= MAX_PARETO_K)


def _least_calls(settings: ImportanceSettings) -> int:
    return settings.effective_samples * (settings.oversampling or 1)


def _calls_wanted(
    log_weights: Array, rounds: Sequence[Round], prior: Prior, settings: ImportanceSettings
) -> float:
    """How many more calls should reach the target, at the efficiency of the latest round."""
    if not rounds[-1].candidates:
        return 0
    latest = _weighted(rounds[-1:], prior)[1]
    if not np.isfinite(latest).any():
        return settings.max_calls
    missing = settings.effective_samples - effective_size(normalised(log_weights))
    if _heavy_tailed(log_weights):
        missing = max(missing, settings.effective_samples / 2)
    efficiency = effective_size(normalised(latest)) / len(latest)
    return max(
        1.1 * missing / max(efficiency, HOPED_EFFICIENCY),
        _least_calls(settings) - len(log_weights),
        0,
    )


def _within_budget(wanted: float, rounds: Sequence[Round], settings: ImportanceSettings) -> int:
    """Early rounds are kept small, because later ones have better proposals."""
    spent, left = sum(len(each.candidates) for each in rounds), settings.rounds - len(rounds)
    if left <= 0:
        return 0
    allowed = (settings.max_calls - spent) // left
    if left == 1:
        # The last chance: allow for an efficiency far below the hope.
        return allowed if not rounds else min(ceil(4 * wanted), allowed)
    return min(ceil(wanted), allowed, 2 * spent or allowed)
