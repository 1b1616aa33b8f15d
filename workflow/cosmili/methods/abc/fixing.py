"""ABC under a prior that fixes parameters which vary in the simulations."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.methods.abc.polynomials import monomials

MAX_ROWS_TO_FIT = 20_000


def newly_fixed(training: Prior, prior: Prior) -> list[int]:
    """The places, among the free parameters of `training`, of those that `prior` fixes."""
    return [i for i, name in enumerate(training.free_names) if name not in prior.free_names]


def at_fixed_values(
    theta: Array, summaries: Array, training: Prior, prior: Prior
) -> tuple[Array, Array]:
    """The summaries as they would be at the fixed values, and each row's distance from those.

    A quadratic fit moves the summaries. It is only right nearby, so the length of the move counts
    as a distance too: in widths of the prior, and in units of the noise as far as a linear fit
    would differ.
    """
    if not newly_fixed(training, prior):
        return summaries, np.zeros(len(theta))
    moved = prior.with_fixed(theta[:, prior.free_columns])
    natural = training.natural(theta)
    centre, spread = natural.mean(axis=0), natural.std(axis=0)
    here, there = ((training.natural(points) - centre) / spread for points in (theta, moved))

    def shift(degree: int) -> Array:
        known = monomials(here[:MAX_ROWS_TO_FIT], degree)
        coefficients = np.linalg.lstsq(known, summaries[:MAX_ROWS_TO_FIT])[0]
        return (monomials(there, degree) - monomials(here, degree)) @ coefficients

    linear, quadratic = shift(1), shift(2)
    offsets = np.linalg.norm(np.hstack([there - here, quadratic - linear]), axis=1)
    return summaries + quadratic, offsets
