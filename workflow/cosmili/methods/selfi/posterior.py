"""From the expansion and an observation to a chain, and to the spectrum if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.failures import valid_rows
from cosmili.core.marginals import Normal
from cosmili.core.progress import OnProgress
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.findings import most_severe
from cosmili.methods.selfi import checks
from cosmili.methods.selfi.design import Design
from cosmili.methods.selfi.expansion import Expansion
from cosmili.methods.selfi.filter import Gaussian, filtered
from cosmili.methods.selfi.smoothness import hyperparameters, smoothness
from cosmili.sampling.smc import THOROUGH, Effort, sample

PRIOR_DRAWS = 4000


class Selfi:
    """SELFI's posteriors. Its Gaussians are over the free inputs less the expansion point."""

    def __init__(self, design: Design, expansion: Expansion, draws: int) -> None:
        self.design, self.expansion = design, expansion
        self._draws, self._prior = draws, design.priors.posterior
        support, names = design.support, self._prior.names
        self._cosmological = support is not None and not support.is_given(names)
        normal = all(isinstance(m, Normal) and not m.truncated for m in self._prior.marginals)
        self._conjugate = normal and not self._cosmological

    def chains(
        self,
        x: Array,
        rngs: Sequence[np.random.Generator],
        effort: Effort = THOROUGH,
        progress: OnProgress | None = None,
    ) -> list[Chain]:
        residuals = np.array([self.expansion.white_residual(each) for each in x])
        variance, draws = self.expansion.inflation(self.stated.covariance), self._draws

        def log_likelihood(theta: Array, residual: Array) -> Array:
            departures = self._departures(theta.reshape(-1, theta.shape[-1]))
            model = (departures @ self.expansion.white_gradient.T).reshape(*theta.shape[:-1], -1)
            return -0.5 * np.sum((residual[..., None, :] - model) ** 2, axis=-1) / variance

        def in_latent(latent: Array, rows: Array) -> Array:
            return log_likelihood(self._prior.from_latent(latent), residuals[rows])

        def in_closed_form(residual: Array, rng: np.random.Generator) -> Chain:
            design, departures = self.design, self._filtered(self.stated, residual).draw(draws, rng)
            inputs = np.tile(design.point, (draws, 1))
            inputs[:, design.free] += departures
            theta = self._prior.with_fixed(inputs[:, self._columns])
            density = log_likelihood(theta, residual) + self._prior.log_density(theta)
            return Chain(theta, np.ones(draws), density, {"ess": draws})

        if self._conjugate:
            chains = list(map(in_closed_form, residuals, rngs))
        else:
            chains = sample(
                in_latent, self._prior, rngs, draws=draws, effort=effort, progress=progress
            )
        return [
            self._tested(c.without_evidence(), r) for c, r in zip(chains, residuals, strict=True)
        ]

    def spectrum(self, x: Array) -> Gaussian:
        """The posterior of θ(k), with any other input marginalised."""
        assert self.design.support
        size = len(self.design.support.wavenumbers)
        mean, covariance = self._filtered(self.spectrum_prior, self.expansion.white_residual(x))
        return Gaussian(self.design.point[:size] + mean[:size], covariance[:size, :size])

    @cached_property
    def stated(self) -> Gaussian:
        """The moments that the config's prior gives the inputs."""
        if self._conjugate:
            design, centre = self.design, self._prior.from_latent(np.zeros((1, len(self._columns))))
            covariance = np.zeros(2 * design.point.shape)
            covariance[np.ix_(self._columns, self._columns)] = self._prior.normal_covariance()
            return Gaussian(
                self._departures(centre)[0], covariance[np.ix_(design.free, design.free)]
            )
        theta = self._prior.draw(PRIOR_DRAWS, derive_rng(self.design.seed, "selfi", "prior"))
        departures = self._departures(theta)
        departures = departures[valid_rows(departures)]
        return Gaussian(departures.mean(axis=0), np.atleast_2d(np.cov(departures.T)))

    @cached_property
    def hyperparameters(self) -> tuple[float, float]:
        assert self.design.support
        gradient = self.expansion.white_gradient
        return hyperparameters(self.design.support, gradient, self.design.settings)

    @cached_property
    def spectrum_prior(self) -> Gaussian:
        """The smoothness prior, unless the spectrum is a parameter with a prior of its own."""
        if not (self.design.support and self._cosmological):
            return self.stated
        size = len(self.design.support.wavenumbers)
        mean, covariance = (array.copy() for array in self.stated)
        mean[:size] = covariance[:size] = covariance[:, :size] = 0
        covariance[:size, :size] = smoothness(self.design.support, *self.hyperparameters)
        return Gaussian(mean, covariance)

    @cached_property
    def _columns(self) -> list[int]:
        """Where each free parameter lies among the inputs, if they are the same things."""
        return [self.design.names.index(name) for name in self._prior.free_names]

    def _departures(self, theta: Array) -> Array:
        return self.design.inputs(theta) - self.design.point[self.design.free]

    def _filtered(self, prior: Gaussian, residual: Array) -> Gaussian:
        noise = self.expansion.inflation(prior.covariance) * np.eye(len(residual))
        return filtered(prior, self.expansion.white_gradient, noise, residual)

    @cached_property
    def _tests(self) -> list[checks.Misspecification]:
        rng = derive_rng(self.design.seed, "selfi", "null")
        return [checks.Misspecification(self.expansion, prior, rng) for prior in self._priors]

    @property
    def _priors(self) -> list[Gaussian]:
        return [self.stated, self.spectrum_prior] if self._cosmological else [self.stated]

    def _tested(self, chain: Chain, residual: Array) -> Chain:
        departures = self._departures(chain.theta[:: -(-len(chain.theta) // 200)])
        growth = self.expansion.noise_growth(departures.mean(axis=0))
        outcomes = {
            "model": checks.check_model(self._tests[0].figures(residual, growth)),
            "gradient": checks.check_gradient(self.expansion, self._priors, residual),
            "linearity": checks.check_linearity(self.expansion, departures, self.design.scales),
        }
        if self._cosmological:
            amplitude, length = self.hyperparameters
            figures = self._tests[1].figures(residual, growth) | {
                "amplitude": amplitude,
                "length": length,
            }
            outcomes["smoothness"] = checks.check_smoothness(figures)
        findings = most_severe(f for outcome in outcomes.values() for f in outcome.findings)
        added = {
            "tests": {name: outcome.figures for name, outcome in outcomes.items()},
            "findings": [[finding.verdict, finding.reason] for finding in findings],
        }
        return replace(chain, diagnostics=chain.diagnostics | added)
