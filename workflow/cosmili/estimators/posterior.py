"""A trained estimator as a posterior over theta, under its training prior or another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.prior import Prior
from cosmili.core.progress import OnProgress
from cosmili.estimators.design.cutting import cut
from cosmili.estimators.design.learned import Design
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.spills import within_constraints
from cosmili.sampling.conditional import sample_beside
from cosmili.sampling.particles import BatchedLogLikelihood
from cosmili.sampling.smc import THOROUGH, Effort, sample
from cosmili.sampling.weights import normalised


@dataclass(frozen=True)
class NeuralPosterior:
    """`x` has one row for each observation."""

    ensemble: Ensemble
    training_prior: Prior
    prior: Prior
    design: Design | None = None  # what the simulations follow, if not the training prior
    under_design: bool = False  # whether that takes the place of the prior, as calibration needs

    @property
    def direct(self) -> bool:
        """Whether the network is the posterior itself, so that no sampler is needed."""
        as_trained = self.prior is self.training_prior and (self.under_design or not self.design)
        return self.ensemble.learns_posterior and as_trained

    def chains(
        self,
        x: Array,
        rngs: Sequence[np.random.Generator],
        draws: int,
        effort: Effort = THOROUGH,
        progress: OnProgress | None = None,
    ) -> list[Chain]:
        if not self.direct:
            likelihood = self._likelihood(x)
            chains = sample(
                likelihood, self._sampled, rngs, draws=draws, effort=effort, progress=progress
            )
            return [self._with_evidence(chain) for chain in chains]
        latent = self._draws(x, draws, rngs)
        theta = self.prior.from_latent(latent)
        density = self._likelihood(x)(latent, np.arange(len(x))) + self.prior.log_density(theta)
        return [
            Chain(t, np.ones(draws), d, {"ess": draws}) for t, d in zip(theta, density, strict=True)
        ]

    def beside(
        self,
        truth: Array,
        x: Array,
        rngs: Sequence[np.random.Generator],
        draws: int,
        progress: OnProgress | None = None,
    ) -> tuple[Array, Array]:
        """For calibration: each row's true theta and then its draws, and their log densities."""
        if self.direct:
            drawn = self.prior.from_latent(self._draws(x, draws, rngs))
            theta = np.hstack([truth[:, None], drawn])
            return theta, self.log_density(theta, x)
        prior = self._sampled
        given = self._likelihood(x), prior, prior.to_latent(truth), rngs
        latent, likelihoods = sample_beside(*given, draws=draws, progress=progress)
        theta = prior.from_latent(latent)
        return theta, likelihoods + prior.log_density(theta)

    def log_density(self, theta: Array, x: Array) -> Array:
        """Of theta (m, n, parameters). Normalised if `direct`, and otherwise up to a constant."""
        prior = self._sampled
        latent = np.where(prior.contains(theta)[..., None], prior.to_latent(theta), 0.0)
        return self._likelihood(x)(latent, np.arange(len(x))) + prior.log_density(theta)

    def member_weights(self, chain: Chain, x: Array) -> Array:
        """For each member, the weights that turn the ensemble's chain into that member's own."""
        alone = [replace(self, ensemble=Ensemble([member])) for member in self.ensemble.members]
        together = self.log_density(chain.theta[None], x[None])[0]
        ratios = [each.log_density(chain.theta[None], x[None])[0] - together for each in alone]
        return np.stack([normalised(ratio) for ratio in ratios])

    def _with_evidence(self, chain: Chain) -> Chain:
        own, sampled = self.ensemble.evidence_error, chain.diagnostics.get("log_evidence_error")
        if own is None or sampled is None or self.design:
            return chain.without_evidence()
        error = float(np.hypot(own, sampled))
        return replace(chain, diagnostics=chain.diagnostics | {"log_evidence_error": error})

    def _draws(self, x: Array, count: int, rngs: Sequence[np.random.Generator]) -> Array:
        if self.prior.constraints and len(x) > 1:  # so that none is redrawn for another's sake
            return np.vstack([self._draws(x[[i]], count, [rng]) for i, rng in enumerate(rngs)])
        return within_constraints(self.prior, lambda: self.ensemble.sample(x, count, rngs))

    @cached_property
    def _sampled(self) -> Prior:
        """The prior within the simulations' ranges, which its own draws might hardly ever hit."""
        training = self.training_prior
        if self.direct or (self.prior is training and not self.design):
            return self.prior
        box = self.design.box if self.design else np.array([training.low, training.high])
        return cut(self.prior, dict(zip(training.free_names, box.T.tolist(), strict=True)))

    def _likelihood(self, x: Array) -> BatchedLogLikelihood:
        """In the latent space of `_sampled`."""
        learned, training, prior = self._learned(x), self.training_prior, self._sampled
        if prior is training:
            return learned
        low, high = self.design.box if self.design else (training.low, training.high)

        def translated(latent: Array, rows: Array) -> Array:
            theta = prior.from_latent(latent)
            free = theta[..., training.free_columns]
            inside = np.all((free >= low) & (free <= high), axis=-1)
            trained_latent = np.where(inside[..., None], training.to_latent(theta), 0.0)
            return np.where(inside, learned(trained_latent, rows), -np.inf)

        return translated

    def _learned(self, x: Array) -> BatchedLogLikelihood:
        """What multiplies the prior, in the latent space of the training prior."""
        ensemble, design, stated = (
            self.ensemble,
            self.design,
            self.training_prior.latent_log_density,
        )

        def ratio(latent: Array, rows: Array) -> Array:
            """A learned posterior, divided by the distribution that it was learned under."""
            divisor = stated(latent)
            if design and not self.under_design:
                divisor = design.log_density(latent, floored=True)
            density = ensemble.log_density(latent, x[rows])
            return density - np.where(np.isfinite(divisor), divisor, np.inf)

        if ensemble.learns_posterior:
            return ratio
        likelihood = ensemble.likelihood(x)
        if not (design and self.under_design):
            return likelihood
        return lambda at, rows: likelihood(at, rows) + design.log_density(at) - stated(at)
