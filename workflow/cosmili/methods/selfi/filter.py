"""The posterior of a linear model under a Gaussian prior, whose covariance may be singular."""

from typing import NamedTuple

import numpy as np

from cosmili.core.arrays import Array


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array

    @property
    def sd(self) -> Array:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        # By way of the correlations, so that inputs in very different units keep their digits.
        unit = np.where(self.sd > 0, self.sd, 1)
        variances, axes = np.linalg.eigh(self.covariance / np.outer(unit, unit))
        root = axes * np.sqrt(np.maximum(variances, 0))
        return self.mean + rng.standard_normal((count, len(unit))) @ root.T * unit


def gain(gradient: Array, noise: Array, spread: Array) -> Array:
    """S Jᵀ (J S Jᵀ + C)⁻¹, which turns a residual into a shift. S is never inverted."""
    return np.linalg.solve(gradient @ spread @ gradient.T + noise, gradient @ spread).T


def filtered(prior: Gaussian, gradient: Array, noise: Array, residual: Array) -> Gaussian:
    """The posterior of δ = θ − θ₀, given the residual Φ − f₀ ~ N(J δ, C)."""
    weights = gain(gradient, noise, prior.covariance)
    # Equal to S − K J S, but without a difference that precise data would round to nothing.
    kept = np.eye(len(prior.mean)) - weights @ gradient
    covariance = kept @ prior.covariance @ kept.T + weights @ noise @ weights.T
    return Gaussian(prior.mean + weights @ (residual - gradient @ prior.mean), covariance)
