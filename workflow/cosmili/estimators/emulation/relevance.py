"""How large each coefficient of a polynomial is expected to be, as its fellows show.

The logarithm of that variance falls with the degree in each parameter, at a rate of its own for
each direction of the data, as in a Gaussian process with a length for each parameter. Each term
also has an offset that all directions share. All these maximise the evidence (MacKay 1992), under
weak priors.
"""

import numpy as np
from scipy.optimize import minimize

from cosmili.core.arrays import Array

# Standard deviations of the logarithm: of a term's own offset, and of the rates about their means.
TERM_SPREAD, RATE_SPREAD, MEAN_RATE_SPREAD = 1.0, 0.7, 2.0
USUAL_RATE = -2.5
# A coefficient has one of these multiples of its expected variance, so that a surprise is not lost.
MULTIPLES, CHANCES = np.array([0.05, 1.0, 30.0]), np.array([0.3, 0.67, 0.03])
ITERATIONS = 60


def prior_variances(terms: Array, estimates: Array, errors: Array) -> Array:
    """Of shape (terms, directions), as are the unshrunk estimates and their variances."""
    (count, dimensions), directions = terms.shape, estimates.shape[1]
    degree, mixed = (
        terms.sum(1, keepdims=True) - 1.0,
        (terms >= 1).sum(1, keepdims=True).clip(1) - 1.0,
    )
    # Linear terms stand apart, as the directions are turned to gather them.
    traits = np.hstack(
        [np.ones_like(degree), degree, np.isclose(degree, 0), mixed, terms - terms.mean(1)[:, None]]
    )
    own = np.array([30, 1, 3, 0.3, *dimensions * [1]])[:, None] * RATE_SPREAD
    shared = np.array([0, 1, 1, 1, *dimensions * [1]])[:, None] * MEAN_RATE_SPREAD
    squares, width = estimates**2, traits.shape[1]
    start = np.log(np.maximum((squares - errors).max(0), errors.min(0))) - 3 + USUAL_RATE * degree
    sizes = np.cumsum([width * directions, width])
    # Scaled by their curvatures, so that the search is quick.
    pull = (traits**2).sum(0)[:, None] / 8
    steps = 1 / np.sqrt(
        1
        + np.concatenate(
            [
                np.repeat(own**2 * pull, directions),
                (shared**2 * pull * directions).ravel(),
                np.full(count, TERM_SPREAD**2 * directions / 8),
            ]
        )
    )

    def mixture(point: Array) -> tuple[Array, Array, Array]:
        each, common, offsets = np.split(point * steps, sizes)
        rates = own * each.reshape(width, -1) + shared * common[:, None]
        logarithm = start + traits @ rates + TERM_SPREAD * offsets[:, None]
        variances = np.exp(logarithm.clip(-60, 60)) * MULTIPLES[:, None, None]
        total = variances + errors
        logs = np.log(CHANCES)[:, None, None] - (np.log(total) + squares / total) / 2
        weights = np.exp(logs - (top := logs.max(0)))
        return variances, weights / weights.sum(0), top + np.log(weights.sum(0))

    def loss(point: Array) -> tuple[float, Array]:
        variances, weights, evidence = mixture(point)
        total = variances + errors
        slope = (weights * variances / total * (1 - squares / total)).sum(0) / 2
        by_trait = traits.T @ slope
        parts = own * by_trait, shared[:, 0] * by_trait.sum(1), TERM_SPREAD * slope.sum(1)
        gradient = np.concatenate([part.ravel() for part in parts]) + point * steps
        return ((point * steps) ** 2).sum() / 2 - evidence.sum(), gradient * steps

    options = {"maxiter": ITERATIONS, "ftol": 1e-5}
    best = minimize(loss, np.zeros(len(steps)), jac=True, method="L-BFGS-B", options=options).x
    variances, weights, _ = mixture(best)
    # The one Gaussian prior that would shrink each estimate as far as the mixture does.
    removed = (weights * errors / (variances + errors)).sum(0)
    return errors * (weights * variances / (variances + errors)).sum(0) / removed
