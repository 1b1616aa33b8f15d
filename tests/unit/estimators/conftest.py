from functools import cache

import numpy as np
import pytest
import torch
from scipy.special import softmax

from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.kinds import KINDS
from cosmili.estimators.layers import as_tensor
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.loop import Fit, Schedule
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.steps import Scale
from cosmili.estimators.training import train

# Well inside the 0.3 sigma and 20% at which a verdict fails.
MAX_BIAS, MAX_WIDTH_ERROR, MAX_CORRELATION_ERROR = 0.12, 0.08, 0.06
# sbi's rate never falls, so one that is higher leaves its last weights too noisy.
SBI_QUICKLY = {
    "npe": {"learning_rate": 3e-3, "max_epochs": 20},
    "nle": {"learning_rate": 2e-3, "max_epochs": 20},
    "nre": {"learning_rate": 1e-3, "max_epochs": 15},
    "fmpe": {"learning_rate": 1e-3, "max_epochs": 35, "depth": 2},
}


@pytest.fixture(autouse=True)
def _one_thread():
    """Threads only slow such small networks down."""
    torch.set_num_threads(1)


class LinearGaussian:
    """x = A latent + offset + noise, with nothing symmetric, so that no error of sign cancels."""

    matrix = np.array([[1.0, 0.6], [-0.3, 1.5], [2.0, 0.9]])
    offset = np.array([3.0, -1.0, 0.5])
    noise = np.array([[0.5, 0, 0], [0.3, 0.6, 0], [-0.2, 0.1, 0.7]])
    observation = np.array([[3.9, -2.0, 1.7]])

    def pairs(self, count, seed=0):
        rng = np.random.default_rng(seed)
        latent = rng.normal(size=(count, 2))
        return latent, self.mean(latent) + rng.normal(size=(count, 3)) @ self.noise.T

    def mean(self, latent):
        return latent @ self.matrix.T + self.offset

    def posterior(self, x=observation[0], prior_mean=0.0, prior_sd=1.0):
        """The mean for each row of x, and the covariance."""
        precision = np.eye(2) / np.square(prior_sd)
        weighted = self.matrix.T @ np.linalg.inv(self.noise @ self.noise.T)
        covariance = np.linalg.inv(weighted @ self.matrix + precision)
        pull = (x - self.offset) @ weighted.T + precision.diagonal() * prior_mean
        return pull @ covariance, covariance


@pytest.fixture(scope="session")
def linear():
    return LinearGaussian()


@pytest.fixture(scope="session")
def quickly():
    """Train a small network for a few epochs on one block, or on a list of them."""

    def fit(method, source, *, options=None, **given):
        depth = {} if given.get("backend") == "sbi" else {"depth": 2}
        settings = SETTINGS[method](**{"width": 16, "max_epochs": 3} | depth | given)
        blocks = [source] if isinstance(source, tuple) else source
        return train(settings, blocks, **{"seed": 0} | (options or {}))

    return fit


@pytest.fixture(scope="session")
def new_fit(linear):
    """An untrained network with rows of its own, which make two batches."""

    def fit(method, architecture, compression="none", seed=0, rows=100):
        data = TrainingSet([linear.pairs(rows, seed)], 0.2)
        loader, settings = BatchLoader(data, lambda x, _: as_tensor(x)), SETTINGS[method](width=8)
        torch.manual_seed(seed)
        blueprint = Blueprint(method, architecture, compression, 2, (3,))
        network = KINDS[method].build(blueprint, settings, Scale(*np.full((4, 3), 0.3)))
        network.start_from(*loader.sample)
        return Fit(network, loader, Schedule(4, 0.02, 45), settings)

    return fit


@pytest.fixture(scope="session")
def trained(linear):
    """An estimator of the linear problem that is good enough to be held to its closed form."""

    @cache
    def fit(backend, method, architecture="auto"):
        given = {"width": 16, "depth": 2, "max_epochs": 6}
        if backend == "sbi":
            given = {"width": 32, "batch_size": 500} | SBI_QUICKLY[method]
            if method in ("npe", "nle"):
                given["components" if architecture == "mixture" else "transforms"] = 2
        settings = SETTINGS[method](backend=backend, architecture=architecture, **given)
        return train(settings, [linear.pairs(15_000)], seed=0)

    return fit


@pytest.fixture(scope="session")
def assert_close():
    """Compare two pairs of a mean and a covariance."""

    def compare(found, exact):
        found_sd, sd = (np.sqrt(np.diagonal(covariance)) for _, covariance in (found, exact))
        assert (found[0] - exact[0]) / sd == pytest.approx(0, abs=MAX_BIAS)
        assert found_sd == pytest.approx(sd, rel=MAX_WIDTH_ERROR)
        assert found[1] / np.outer(found_sd, found_sd) == pytest.approx(
            exact[1] / np.outer(sd, sd), abs=MAX_CORRELATION_ERROR
        )

    return compare


@pytest.fixture(scope="session")
def on_grid():
    """Points that cover one or two latent dimensions, and the posterior's log density on them."""

    def evaluate(estimator, x, dimensions):
        axis = np.linspace(-5, 5, {1: 2001, 2: 101}[dimensions])
        points = np.stack(np.meshgrid(*dimensions * [axis]), axis=-1).reshape(1, -1, dimensions)
        if estimator.learns_posterior:
            return points[0], estimator.log_density(points, x)[0]
        log_likelihood = estimator.likelihood(x)(points, np.array([0]))[0]
        return points[0], log_likelihood - (points[0] ** 2).sum(1) / 2

    return evaluate


@pytest.fixture(scope="session")
def moments(on_grid):
    """The posterior's mean and covariance, by quadrature."""

    def integrate(estimator, x, dimensions):
        points, log_density = on_grid(estimator, x, dimensions)
        weights = softmax(log_density)
        mean = weights @ points
        return mean, (points - mean).T * weights @ (points - mean)

    return integrate
