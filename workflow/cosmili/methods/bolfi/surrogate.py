"""A Gaussian process over the discrepancy, and where to simulate next."""

import warnings

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.methods.bolfi.discrepancy import Discrepancies, noise_variance
from cosmili.sampling.smc import QUICK, sample
from cosmili.sampling.weights import normalised

NODES = 600
MAX_CHI_SQUARE = 1e4  # over the lowest. Points beyond it only say that they are far
MAX_POINTS_TO_TUNE = 200
ROWS_AT_ONCE = 4096


class Surrogate:
    """A quadratic, which is exact for a linear model, plus a smooth departure from it."""

    def __init__(self, found: Discrepancies, prior: Prior) -> None:
        self.prior, self._found = prior, found
        reference = prior.natural(prior.draw(1000, np.random.default_rng(0)))
        self._centre, self._spread = reference.mean(axis=0), reference.std(axis=0)
        cap = found.chi_square.min() + MAX_CHI_SQUARE
        inputs, targets = self._inputs(found.latent), np.minimum(found.chi_square, cap)
        targets = targets + found.failure_penalty
        variance = np.minimum(found.variance, (0.1 * cap) ** 2)
        # The prior mean is high, so that what has not been seen is not mistaken for a good fit.
        self._level = float(np.median(targets))
        size = max(float(np.var(targets)), 1.0)
        kernel = ConstantKernel(0.1 * size, (1e-2, 1e2 * size)) * DotProduct(1, "fixed") ** 2
        kernel += ConstantKernel(0.1 * size, (1e-2, 1e3 * size)) * RBF(
            [1.5] * prior.dimensions, (0.05, 50)
        )
        tuned = np.linspace(0, len(targets) - 1, min(len(targets), MAX_POINTS_TO_TUNE)).astype(int)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            tuner = GaussianProcessRegressor(kernel, alpha=variance[tuned])
            kernel = tuner.fit(inputs[tuned], targets[tuned] - self._level).kernel_
        self._process = GaussianProcessRegressor(kernel, alpha=variance, optimizer=None)
        self._process.fit(inputs, targets - self._level)

    def chi_square(self, latent: Array) -> Array:
        """The fitted χ² for any leading shape. It has a floor, as no fit beats a perfect one."""
        process, inputs = self._process, self._inputs(latent.reshape(-1, latent.shape[-1]))
        pieces = np.split(inputs, range(ROWS_AT_ONCE, len(inputs), ROWS_AT_ONCE))
        mean = np.concatenate(
            [process.kernel_(p, process.X_train_) @ process.alpha_ for p in pieces]
        )
        return np.maximum(mean + self._level, -1).reshape(latent.shape[:-1])

    def log_likelihood(self, latent: Array) -> Array:
        return -0.5 * (self.chi_square(latent) + latent @ self._found.log_determinant_slope)

    def uncertainty(self, latent: Array) -> Array:
        """The standard deviation of the discrepancy at rows of `latent`."""
        inputs = self._inputs(latent)
        variance = self._process.kernel_.diag(inputs) - (self._explained(inputs) ** 2).sum(axis=0)
        return np.sqrt(variance.clip(min=0))

    def covariance(self, latent: Array) -> Array:
        inputs = self._inputs(latent)
        explained = self._explained(inputs)
        return self._process.kernel_(inputs) - explained.T @ explained

    def acquire(self, count: int, repeats: int, rng: np.random.Generator) -> Array:
        """The latent points that most reduce the integrated variance of the posterior.

        That reduction needs no outcome (Järvenpää et al. 2019), so a batch is chosen greedily.
        The nodes of the integral, which are also the candidates, come from a broadened posterior.
        """
        prior, power = self.prior, 0.4

        def broadened(latent: Array, _: Array) -> Array:
            return power * self.log_likelihood(latent)

        (chain,) = sample(broadened, prior, [rng], draws=max(NODES, 3 * count), effort=QUICK)
        nodes = prior.to_latent(chain.theta)
        weights = normalised(
            prior.log_density(chain.theta) + (2 - power) * self.log_likelihood(nodes)
        )
        # A few nodes would carry all the weight in many dimensions, so none may exceed its share.
        weights = np.minimum(weights, 1 / np.sqrt(len(nodes)) / 4)
        noise = noise_variance(self.chi_square(nodes) + 1, self._found.summaries, repeats)
        covariance = self.covariance(nodes)
        chosen: list[int] = []
        for _ in range(count):
            total = np.diag(covariance).clip(min=0) + noise
            gain = weights @ covariance**2 / total
            gain[chosen] = -np.inf
            chosen.append(best := int(np.argmax(gain)))
            covariance = covariance - np.outer(covariance[best], covariance[best]) / total[best]
        return nodes[chosen]

    def _explained(self, inputs: Array) -> Array:
        process = self._process
        return solve_triangular(process.L_, process.kernel_(process.X_train_, inputs), lower=True)

    def _inputs(self, latent: Array) -> Array:
        """The standardised parameters. Data are simpler in those than in the latent values."""
        return (self.prior.natural(self.prior.from_latent(latent)) - self._centre) / self._spread
