"""How much an estimator tells about simulations that it has not seen, whatever its kind.

The score is ln(posterior / design) at the true parameters, which only the true posterior maximises.
A likelihood is normalised for it by importance sampling about the truth.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln, logsumexp

from cosmili.core.arrays import Array
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.groups import Groups

LogDensity = Callable[[Array], Array]  # from (rows, points, d) to (rows, points)

FIRST_STEP, CURVATURE_PASSES, MAX_MOVE = 0.02, 3, 6.0
POINTS, DEGREES_OF_FREEDOM, WORST = 150, 5, -30.0


def held_out_scores(
    estimator: Estimator, groups: Groups, latent: Array, x: Array, rng: np.random.Generator
) -> Array:
    truth = latent[:, None]
    if estimator.learns_posterior:
        scores = estimator.log_density(truth, x)[:, 0] - groups.log_density(latent)
    else:
        likelihood, rows = estimator.likelihood(x), np.arange(len(x))
        evidence = _log_evidence(lambda points: likelihood(points, rows), groups, latent, rng)
        with np.errstate(invalid="ignore"):
            scores = likelihood(truth, rows)[:, 0] - evidence
    return np.where(np.isfinite(scores), scores, WORST).clip(WORST)


def _log_evidence(
    likelihood: LogDensity, groups: Groups, truth: Array, rng: np.random.Generator
) -> Array:
    """From the design, for other modes, from Laplace's approximation, and from a fit to those."""
    count, size = truth.shape
    points = np.broadcast_to(groups.draw(POINTS, rng), (count, POINTS, size))
    values, students = likelihood(points), []
    centre, root = _laplace(lambda at: likelihood(at) - (at**2).sum(-1) / 2, truth)
    for _ in range(2):
        students.append((centre, root))
        normal = rng.normal(size=(count, POINTS, size))
        normal /= np.sqrt(
            rng.chisquare(DEGREES_OF_FREEDOM, (count, POINTS, 1)) / DEGREES_OF_FREEDOM
        )
        new = centre[:, None] + normal @ root
        points, values = np.hstack([points, new]), np.hstack([values, likelihood(new)])
        design = groups.log_density(points)
        proposal = logsumexp([design, *(_log_student(points, *each) for each in students)], axis=0)
        log_weights = (values + design - proposal - np.log(POINTS)).clip(-1e300)
        evidence = logsumexp(log_weights, axis=1)
        weights = np.exp(log_weights - evidence[:, None])[..., None]
        # The last proposal counts as some draws, since few may have any weight.
        trust = 1 / (1 + 2 * size * (weights**2).sum(1))
        mean = (weights * points).sum(1)
        scatter = (weights * (points - mean[:, None])).swapaxes(1, 2) @ (points - mean[:, None])
        scatter = trust[..., None] * scatter + (1 - trust[..., None]) * root.swapaxes(1, 2) @ root
        centre = centre + trust * (mean - centre)
        root = np.linalg.cholesky(scatter + 1e-14 * np.eye(size)).swapaxes(1, 2)
    return evidence


def _laplace(log_density: LogDensity, centre: Array) -> tuple[Array, Array]:
    """The peak, and rows that span one standard deviation. Each pass steps by the last one's."""
    size = centre.shape[1]
    identity, (first, second) = np.eye(size), np.triu_indices(size, 1)
    steps = np.vstack([0 * identity[:1], identity, -identity, identity[first] + identity[second]])
    root = np.tile(FIRST_STEP * identity, (len(centre), 1, 1))
    for done in range(CURVATURE_PASSES):
        values = log_density(centre[:, None] + steps @ root).clip(-1e30)
        up, down, both = np.split(values[:, 1:] - values[:, :1], [size, 2 * size], axis=1)
        curvature = -(up + down)[:, None] * identity
        curvature[:, second, first] = up[:, first] + up[:, second] - both
        sizes, axes = np.linalg.eigh(curvature)
        turn = axes.swapaxes(1, 2) / np.sqrt(np.abs(sizes).clip(1e-4, 1e4))[..., None]
        # No wider than the prior, which is about a standard normal.
        _, widths, directions = np.linalg.svd(turn @ root)
        move = (
            ((up - down)[:, None] / 2 @ turn.swapaxes(1, 2)).clip(-MAX_MOVE, MAX_MOVE) @ turn @ root
        )
        root = widths.clip(1e-6, 1)[..., None] * directions
        if done:
            better = log_density(centre[:, None] + move) > values[:, :1]
            centre = centre + better * move[:, 0]
    return centre, root


def _log_student(points: Array, centre: Array, root: Array) -> Array:
    size, free = centre.shape[1], DEGREES_OF_FREEDOM
    squares = (((points - centre[:, None]) @ np.linalg.inv(root)) ** 2).sum(-1)
    height = gammaln((free + size) / 2) - gammaln(free / 2) - size / 2 * np.log(free * np.pi)
    return (
        height - np.linalg.slogdet(root)[1][:, None] - (free + size) / 2 * np.log1p(squares / free)
    )
