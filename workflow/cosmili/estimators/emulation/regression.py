"""Bayesian regression of many values on many terms, most of which matter little.

The noise must be about white. Only those directions of the data are fitted that vary with the terms
more than chance would have it, and each coefficient is shrunk as `relevance.py` finds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, svd
from scipy.linalg.lapack import dpotri

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.relevance import prior_variances

MAX_DIRECTIONS, ITERATIONS = 32, 3
# A coefficient is left out if its prior variance is below this share of its error's.
NEGLIGIBLE = 0.03
# The largest singular value of pure noise seldom exceeds its usual one by more than this.
CHANCE_MARGIN = 0.7


@dataclass(frozen=True)
class Regression:
    constant: Array
    coefficients: Array  # (terms, values)
    directions: Array  # (directions, values), orthonormal
    variances: Array  # (terms, directions), of the coefficients
    kept: Array  # (terms, directions): the share of each estimate that shrinking leaves
    priors: Array  # for each term its largest prior variance, from which another fit can start
    residuals: Array  # as large as the noise itself
    errors: Array  # for each direction, the mean's variance at a new point


def regress(
    features: Array,
    terms: Array,
    y: Array,
    priors: Array,
    rows: int,
    *,
    weights: Array | None = None,
    known: Array | None = None,
) -> Regression:
    """`features` are the terms at each row, without the constant. `y` times `weights` is white.

    `priors` are rough variances for the terms. `known` directions are fitted in any case. `rows`
    is the number that are independent.
    """
    weights = np.ones(len(y)) if weights is None else weights
    centres = [np.average(each, axis=0, weights=weights**2) for each in (features, y)]
    features, y = (weights[:, None] * (a - c) for a, c in zip((features, y), centres, strict=True))
    gram, products = features.T @ features, features.T @ y
    directions, surplus = _directions(gram, products, terms.sum(1), priors, known)
    along, products = y @ directions.T, products @ directions.T
    strengths = (along**2).sum(0) / rows
    variances = np.outer(priors, strengths / strengths.max(initial=0))
    noise, (means, spreads, estimates, errors) = (
        np.ones(len(directions)),
        np.zeros((4, *products.shape)),
    )
    kept = np.zeros_like(means)
    for iteration in range(ITERATIONS + 1 if len(directions) else 0):
        if iteration:
            variances = prior_variances(terms, estimates, errors)
        for k in range(len(directions)):
            means[:, k], spreads[:, k], estimates[:, k], errors[:, k] = _posterior(
                gram / noise[k], products[:, k] / noise[k], variances[:, k]
            )
        kept = np.where(spreads > 0, 1 - spreads / variances, 0)
        free = np.maximum(rows - 1 - kept.sum(0), rows / 20)
        noise = ((along - features @ means) ** 2).sum(0) / free + 1e-12
    fitted, free = features @ means, np.maximum(rows - 1 - kept.sum(0), rows / 20)
    residuals = (y - along @ directions) * np.sqrt(rows / (rows - 1))
    residuals += (along - fitted) * np.sqrt(rows / free) @ directions
    # A direction that was found in these rows leans towards their noise (James & Stein 1961).
    means *= (1 - surplus / ((fitted**2).sum(0) + 1e-300)).clip(0)
    coefficients = means @ directions
    return Regression(
        centres[1] - centres[0] @ coefficients,
        coefficients,
        directions,
        spreads,
        kept,
        variances.max(1, initial=0),
        residuals / weights[:, None],
        noise * (rows / free - 1),
    )


def principal_axes(rows: Array) -> tuple[Array, Array]:
    """Singular values and right vectors. NumPy's driver can fail on a matrix of low rank."""
    return svd(rows, full_matrices=False, lapack_driver="gesvd")[1:]


def _directions(
    gram: Array, products: Array, degrees: Array, priors: Array, known: Array | None
) -> tuple[Array, Array]:
    """And for each, the sum of squares that the search alone has added to its fit.

    Low degrees are searched first, since among many terms a weak trend would be lost in the noise.
    """
    size = products.shape[1]
    found, fits = np.zeros((0, size)), []
    for degree in (1, 2, np.inf):
        chosen = np.flatnonzero((degrees < degree + 0.5) & (priors * gram.diagonal() > NEGLIGIBLE))
        root = np.sqrt(priors[chosen])
        sizes, axes = np.linalg.eigh(gram[np.ix_(chosen, chosen)] * np.outer(root, root))
        sizes = sizes.clip(0)
        fit = (axes * np.sqrt(sizes) / (1 + sizes)).T @ (root[:, None] * products[chosen])
        lengths, new = principal_axes(fit - fit @ found.T @ found)
        terms = np.sqrt(((sizes / (1 + sizes)) ** 2).sum())
        chance = np.sqrt(size - len(found)) + terms + CHANCE_MARGIN
        found = np.vstack([found, new[lengths > chance]])[:MAX_DIRECTIONS]
        fits.append(fit)
    found = _turned(found, fits[-1])
    surplus = np.full(len(found), float(size - len(found)))
    if known is not None:
        lengths, new = principal_axes(known - known @ found.T @ found)
        found = np.vstack([found, _turned(new[lengths > 0.05], fits[0])])
    return found, np.append(surplus, np.zeros(len(found) - len(surplus)))


def _turned(directions: Array, fit: Array) -> Array:
    """The same span, with the most variation first."""
    along = fit @ directions.T
    return np.linalg.eigh(along.T @ along)[1].T[::-1] @ directions


def _posterior(gram: Array, products: Array, priors: Array) -> tuple[Array, Array, Array, Array]:
    """Each coefficient's mean and variance, and the same as they would be without its own prior."""
    used = np.flatnonzero(priors * gram.diagonal() > NEGLIGIBLE)
    means, variances, links = np.zeros(len(gram)), np.zeros(len(gram)), gram[:, used]
    precisions = gram.diagonal().copy()
    if len(used):
        inner = links[used] + np.diag(1 / priors[used] + 1e-12 * precisions[used])
        factor = cho_factor(inner, lower=True, check_finite=False)
        covariance = np.tril(dpotri(factor[0], lower=True)[0])
        covariance += np.tril(covariance, -1).T
        means[used] = cho_solve(factor, products[used], check_finite=False)
        variances[used] = covariance.diagonal()
        precisions -= (links @ covariance * links).sum(1)
    pulls = products - links @ means[used]
    precisions[used] = 1 / variances[used] - 1 / priors[used]
    pulls[used] = means[used] / variances[used]
    errors = 1 / np.maximum(precisions, 1e-12 * gram.diagonal() + 1e-100)
    return means, variances, pulls * errors, errors
