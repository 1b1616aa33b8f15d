"""The highest point of a posterior, and the χ² of the data there."""

from collections.abc import Callable

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.prior import Prior

STEP, MOST_STEPS, TOLERANCE = 1e-3, 300, 1e-4  # in the posterior's widths, and in ln p
BARRIERS = (0.3, 0.03, 0.003)  # which let it slide along a constraint, ever closer
BEYOND = 1e6  # stands for the cost where there is no posterior, as the optimiser needs a number


def best_fit(chain: Chain, log_likelihood: Callable[[Array], Array], prior: Prior) -> Array:
    """Theta, by L-BFGS from the best draw, along the axes of the chain."""
    latent, first = prior.to_latent(chain.theta), int(np.argmax(chain.log_posterior))
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(latent.T, aweights=chain.weights)))
    axes, size = axes * np.sqrt(np.abs(variances)), prior.dimensions
    steps = STEP * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    best, highest = chain.theta[first], chain.log_posterior[first]

    def cost(point: Array, barrier: float) -> tuple[float, Array]:
        nonlocal best, highest
        theta = prior.from_latent(latent[first] + (point + steps) @ axes.T)
        density = log_likelihood(theta) + prior.log_density(theta)
        if density[0] > highest:
            best, highest = theta[0], density[0]
        with np.errstate(all="ignore"):
            density = density + barrier * sum(map(np.log, prior.margins(theta).values()))
            slopes = (density[1 + size :] - density[1 : 1 + size]) / (2 * STEP)
        value = chain.log_posterior[first] - density[0] if np.isfinite(density[0]) else BEYOND
        return value, np.where(np.isfinite(slopes), slopes, 0)

    options = {"maxfun": MOST_STEPS, "ftol": TOLERANCE / 100, "gtol": TOLERANCE**0.5}
    point = np.zeros(size)
    for barrier in BARRIERS if prior.constraints else [0]:
        point = scipy.optimize.minimize(cost, point, barrier, "L-BFGS-B", True, options=options).x
    return best


def chi_square(log_likelihood: Callable[[Array], Array], x: Array, replicas: Array) -> float | None:
    """For the likelihood of rows of data at one theta, and simulations there. None unless it is
    Gaussian.

    It is then highest at the simulations' mean, but for a χ² of their size over their number.
    """
    count, size = len(replicas), x.size
    at_data, at_mean, *own = -2 * log_likelihood(np.vstack([[x, replicas.mean(0)], replicas]))
    least = at_mean - size / count
    expected = scipy.stats.kstest(np.array(own) - least, "chi2", (size,)).pvalue > 1e-4
    return float(at_data - least) if expected else None
