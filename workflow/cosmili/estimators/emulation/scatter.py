"""How the size of each value's noise changes with the parameters."""

import numpy as np

from cosmili.estimators.emulation.basis import Basis, Series
from cosmili.estimators.emulation.noise import Noise, moments
from cosmili.estimators.emulation.regression import regress
from cosmili.estimators.emulation.rows import Rows

MAX_TERMS, SIMULATIONS_PER_TERM, DEGREE = 100, 8, 4
ITERATIONS, SETTLED = 4, 0.03
MAX_STEP, MAX_LOG_SCALE = 4.0, 6.0


def fit_scatter(basis: Basis, residuals: Rows, start: Series, noise: Noise) -> Series:
    """The logarithm of that size, by Fisher scoring. Its mean is left to the covariance."""
    rows, size = residuals.y.shape
    most = min(MAX_TERMS, residuals.groups // SIMULATIONS_PER_TERM)
    terms = basis.lowest(DEGREE, most)[1:]
    features, change = basis(terms, residuals.latent), np.zeros((rows, size))
    base, priors = start(basis, residuals.latent), 0.3 ** terms.sum(1).astype(float)
    for _ in range(ITERATIONS):
        scaled = residuals.y / np.exp((base + change).clip(-MAX_LOG_SCALE, MAX_LOG_SCALE))
        precision = np.linalg.inv(covariance := noise(moments(scaled)))
        information = np.eye(size) + covariance * precision
        steps = np.linalg.solve(information, (scaled * (scaled @ precision) - 1).T).T
        steps = steps.clip(-MAX_STEP, MAX_STEP)
        # Heavy tails and shared cosmic variance make the steps noisier than Fisher's matrix says.
        white = np.linalg.cholesky(information)
        means = residuals.means((steps - steps.mean(0)) @ white)
        excess = np.maximum(means.var(0).mean(), means.sum(1).var() / size) * rows / len(means)
        white /= np.sqrt(excess)
        together = white.sum(0, keepdims=True) / np.linalg.norm(white.sum(0))
        fit = regress(
            features, terms[:, :-1], (change + steps) @ white, priors, rows, known=together
        )
        coefficients = np.linalg.solve(white.T, fit.coefficients.T).T
        change, before = features @ coefficients, change
        if (change - before).std() < SETTLED:
            break
    return start + Series(terms, coefficients)
