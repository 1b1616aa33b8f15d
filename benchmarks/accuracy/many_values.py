"""Twenty parameters from 2,000 linear values and 50,000 rows, against the exact posterior.

Usage: python -m benchmarks.accuracy.many_values {white,correlated} [METHOD ...]

The bias is in exact standard deviations. It and the width are medians over the parameters and 20
observations. The method `summaries` trains nothing: it is the exact posterior given only the
default summaries, and so the least bias that a network on them could have.
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
from scipy.linalg import toeplitz

from benchmarks.accuracy.estimators import posterior_draws, sampled
from cosmili.core.arrays import Array
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.preprocessing import fit_preprocessing
from cosmili.estimators.training import train

PARAMETERS, VALUES, BLOCKS, BLOCK_ROWS, OBSERVATIONS, DRAWS = 20, 2000, 50, 1000, 20, 2000


@dataclass(frozen=True)
class Linear:
    """x = theta @ templates + a standard normal @ noise."""

    prior: Prior
    templates: Array
    noise: Array

    def simulate(self, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        theta = self.prior.draw(rows, rng)
        noise = rng.standard_normal((rows, VALUES), np.float32) @ self.noise.astype(np.float32)
        return self.prior.to_latent(theta), theta @ self.templates + noise

    def posterior(self, x: Array, axes: Array) -> Array:
        """Exact draws, given x @ axes."""
        templates, noise = self.templates @ axes, self.noise @ axes
        weights = np.linalg.solve(noise.T @ noise, templates.T)
        fisher, scores = templates @ weights, x @ axes @ weights

        def log_likelihood(latent: Array, observations: Array) -> Array:
            theta = self.prior.from_latent(latent)
            return np.sum(theta * (scores[observations, None] - theta @ fisher / 2), axis=-1)

        return sampled(log_likelihood, self.prior, len(x), DRAWS)


def white(rng: np.random.Generator) -> Linear:
    """Uniform priors, and independent noise whose size spans a decade."""
    prior = Prior({f"p{i}": Uniform(-1, 1) for i in range(PARAMETERS)})
    templates = 0.15 * rng.normal(size=(PARAMETERS, VALUES))
    return Linear(prior, templates, np.diag(np.geomspace(0.3, 3, VALUES)))


def correlated(rng: np.random.Generator) -> Linear:
    """Normal priors, and overlapping lines of unequal strength in noise with long correlations."""
    prior = Prior({f"p{i}": Normal(0, 1) for i in range(PARAMETERS)})
    position, centres = np.linspace(0, 1, VALUES), rng.random((PARAMETERS, 1))
    lines = np.exp(-(((position - centres) / 0.03) ** 2) / 2) * np.cos(300 * centres * position)
    covariance = toeplitz(0.2 * (position == 0) + 1 / (1 + position / 0.002))
    strengths = np.geomspace(0.3, 3, PARAMETERS)[:, None]
    return Linear(prior, strengths * lines, np.linalg.cholesky(covariance).T)


def main(name: str, methods: list[str]) -> None:
    rng = np.random.default_rng(1)
    problem = {"white": white, "correlated": correlated}[name](rng)
    source = [problem.simulate(BLOCK_ROWS, rng) for _ in range(BLOCKS)]
    x = problem.simulate(OBSERVATIONS, rng)[1]
    exact = problem.posterior(x, np.eye(VALUES))
    for method in methods or ["npe", "nle"]:
        if method == "summaries":
            settings, started = SETTINGS["npe"](), time.process_time()
            data = TrainingSet(source, settings.validation_fraction)
            summarise, compression = fit_preprocessing(settings, *data.sample, None, data)
            chosen, seconds = compression.name, time.process_time() - started
            theta = problem.posterior(x, summarise(np.eye(VALUES)) - summarise(0 * x[:1]))
        else:
            estimator = train(SETTINGS[method](), source, seed=1)
            history = estimator.history
            chosen = f"{history['compression']}, {history['architecture']}"
            seconds = history["seconds"]
            theta = posterior_draws(estimator, problem.prior, x, DRAWS)
        bias = np.median(np.abs(theta.mean(1) - exact.mean(1)) / exact.std(1))
        width = np.median(theta.std(1) / exact.std(1))
        print(f"{method}: {chosen}, {seconds:.0f} CPU s; bias {bias:.3f}, width {width:.3f}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
