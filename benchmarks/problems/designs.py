"""Designs that follow no stated prior, over parameters that are measured with Gaussian noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.core.seeds import for_each

LOW, HIGH = 0.1, 1.1
PRIOR = Prior({name: Uniform(LOW, HIGH) for name in "abc"})
NOISE = np.array([0.03, 0.03, 0.1])


@dataclass(frozen=True)
class KnownDesign:
    density: Callable  # of a and b, at most 1. c follows the prior
    covered: tuple[float, float]  # a and b where the simulations surround the posterior
    uncovered: tuple[float, float] | None  # and where they do not

    def draw(self, count, rng):
        theta = PRIOR.draw(40 * count, rng)
        return theta[rng.random(len(theta)) < self.density(*theta.T[:2])][:count]


def within(values, low, high):
    return (values > low) & (values < high)


def bump(a, b, centre, width):
    return np.exp(-((a - centre[0]) ** 2 + (b - centre[1]) ** 2) / (2 * width**2))


DESIGNS = {
    "box": KnownDesign(
        lambda a, b: within(a, 0.3, 0.8) & within(b, 0.4, 1.0), (0.5, 0.8), (0.81, 0.7)
    ),
    "logarithmic": KnownDesign(lambda a, b: LOW**2 / (a * b), (0.25, 0.3), None),
    "band": KnownDesign(
        lambda a, b: np.abs(b - 0.45 / np.sqrt(a)) < 0.17, (0.6, 0.62), (0.7, 0.73)
    ),
    "nested": KnownDesign(
        lambda a, b: 0.2 + 0.8 * (within(a, 0.4, 0.8) & within(b, 0.4, 0.8)), (0.77, 0.6), None
    ),
    "hole": KnownDesign(lambda a, b: np.hypot(a - 0.5, b - 0.6) > 0.2, (0.85, 0.6), (0.62, 0.6)),
    "clumps": KnownDesign(
        lambda a, b: np.maximum(bump(a, b, (0.35, 0.4), 0.08), bump(a, b, (0.85, 0.8), 0.08)),
        (0.4, 0.45),
        (0.6, 0.6),
    ),
}


def posterior_draws(x, count, rng, density=None):
    """Exact ones, under the prior or under a design's density."""
    size = 10 * count  # half from the prior, since the data may lie far from the design
    theta = np.vstack([rng.normal(x, NOISE, (size, 3)), PRIOR.draw(size, rng)])
    likelihood = np.exp(-0.5 * (((theta - x) / NOISE) ** 2).sum(axis=1))
    weights = PRIOR.contains(theta) * likelihood / (likelihood + (2 * np.pi) ** 1.5 * NOISE.prod())
    weights *= density(*theta.T[:2].clip(LOW, HIGH)) if density else 1
    return rng.choice(theta, count, p=weights / weights.sum())


@dataclass(frozen=True)
class Ideal:
    """In place of an ensemble: the NPE or NLE that endless training on a design would give."""

    design: KnownDesign
    learns_posterior: bool
    evidence_error = None

    def likelihood(self, x):
        def log_likelihood(latent, rows):
            return -0.5 * (((PRIOR.from_latent(latent) - x[rows, None]) / NOISE) ** 2).sum(axis=-1)

        return log_likelihood

    def log_density(self, latent, x):
        """Up to a constant."""
        a, b, _ = np.moveaxis(PRIOR.from_latent(latent), -1, 0)
        with np.errstate(divide="ignore"):
            design = np.log(1.0 * self.design.density(a, b)) + PRIOR.latent_log_density(latent)
        return self.likelihood(x)(latent, np.arange(len(x))) + design

    def sample(self, x, count, rng):
        pairs = zip(x, for_each(rng, len(x)), strict=True)
        return PRIOR.to_latent(
            [posterior_draws(o, count, r, self.design.density) for o, r in pairs]
        )
