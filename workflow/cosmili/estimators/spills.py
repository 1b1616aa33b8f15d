"""The draws of a learned density that spill over a constraint, whose edge it has rounded off."""

from collections.abc import Callable

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior

STEP, MOST_REDRAWS = 1e-4, 200


def within_constraints(prior: Prior, draw: Callable[[], Array]) -> Array:
    """Latent points (m, n, d). What has spilled is mirrored back to where it is missing."""
    latent = draw()
    if not prior.constraints:
        return latent
    for own in latent:
        _mirror(prior, own)
    for _ in range(MOST_REDRAWS):
        if not (beyond := _beyond(prior, latent)).any():
            break
        latent[beyond] = draw()[beyond]
    return latent


def spilled_share(prior: Prior, latent: Array) -> float:
    return float(_beyond(prior, latent).mean())


def _beyond(prior: Prior, latent: Array) -> Array:
    return ~prior.satisfies(prior.from_latent(latent))


def _mirror(prior: Prior, latent: Array) -> None:
    """In place, in the edge of the constraint that is most broken, along the draws' own axes."""

    def margin(points: Array) -> Array:
        return np.min([*prior.margins(prior.from_latent(points)).values()], axis=0)

    points = latent[beyond := _beyond(prior, latent)]
    depth = margin(points)[:, None]
    slopes = (margin(points[:, None] + STEP * np.eye(prior.dimensions)) - depth) / STEP
    ways = slopes @ np.atleast_2d(np.cov(latent.T))
    with np.errstate(all="ignore"):
        moves = -2 * depth * ways / (ways * slopes).sum(axis=1, keepdims=True)
    # Where the edge is far or curved, the move would be longer than the posterior is wide.
    sound = (np.abs(moves) < 6 * latent.std(axis=0)).all(axis=1, keepdims=True)
    latent[beyond] = np.where(sound, points + moves, points)
