"""The directions of the data whose mean depends on the parameters, from the whole training set."""

from typing import NamedTuple

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators import linear
from cosmili.estimators.moments import Pass, covariance
from cosmili.estimators.shrinkage import shrunk

MAX_VALUES = 3000  # of which every pair's covariance is taken
MIN_VARIANCE = 1e-10  # of standardised values: less is rounding


class Canonical(NamedTuple):
    axes: Array  # as columns, in order of how much their mean depends on the parameters
    significant: int  # how many depend on them more than chance would have it
    responses: Array  # the share of each parameter's variance that those means follow


def fit_canonical(latent: Array, y: Array, read: Pass, *, curved: bool = True) -> Canonical:
    """C⁻¹μ(θ) over the whole prior, which is sufficient if the noise is Gaussian and fixed.

    `latent` and `y` are a sample of what `read` gives. Unless `curved`, μ is taken to be linear.
    """
    dimensions, centre = latent.shape[1], y.mean(0)
    # Memory is set aside for the sample, so a covariance that is no larger will fit.
    whole = y.shape[1] <= min(len(y), MAX_VALUES)
    leading = linear.leading_axes(y - centre, dimensions) if curved or not whole else np.empty(0)
    basis = linear.response_basis(y - centre, leading, latent) if curved else None
    frame = None if whole else _refined(leading, centre, read)

    def columns(latent: Array, y: Array) -> Array:
        values = y - centre if frame is None else (y - centre) @ frame
        return np.hstack([latent, basis(latent) if basis else latent, values])

    moments, rows = covariance(columns(*block) for block in read())
    first = len(moments) - (y.shape[1] if frame is None else frame.shape[1])
    functions, values = slice(dimensions, first), slice(first, None)
    unit = _principal(moments[functions, functions], rows)
    total, means = moments[values, values], moments[values, functions] @ unit
    most = linear.most_coefficients(max(rows, len(y)), dimensions)
    if len(total) > most or _is_singular(total):
        kept = _principal(total, most)
        total, means = np.eye(kept.shape[1]), kept.T @ means
        frame = kept if frame is None else frame @ kept
    axes, count, followed = _directions(total, means, rows, shrink=frame is None)
    overlaps = moments[:dimensions, functions] @ unit @ followed[:, :count]
    responses = np.sum(overlaps**2, axis=1) / np.diag(moments)[:dimensions]
    return Canonical(axes if frame is None else frame @ axes, count, responses)


def _refined(axes: Array, centre: Array, read: Pass) -> Array:
    """A sample's principal axes after one step of subspace iteration on all the rows."""
    centred = (y - centre for _, y in read())
    return np.linalg.qr(sum(part.T @ (part @ axes) for part in centred))[0]


def _is_singular(moments: Array) -> bool:
    try:
        np.linalg.cholesky(moments - MIN_VARIANCE * np.trace(moments) * np.eye(len(moments)))
    except np.linalg.LinAlgError:
        return True
    return False


def _principal(moments: Array, most: int) -> Array:
    """As `linear.whitening`, from a covariance."""
    variance, axes = np.linalg.eigh(moments)
    kept = np.flatnonzero(variance > MIN_VARIANCE * variance[-1])[::-1][:most]
    return axes[:, kept] / np.sqrt(variance[kept])


def _directions(total: Array, means: Array, rows: int, *, shrink: bool) -> tuple[Array, int, Array]:
    """The axes, how many are significant, and the function that the mean of each follows.

    `total` is the values' covariance, and `means` that with orthonormal functions of theta.
    Principal components must not be shrunk: the errors of their means and of their noise cancel.
    """
    size, functions = means.shape
    noise = total - means @ means.T
    # In units of each value's own noise, shrinkage favours independent noise of any sizes.
    sd = np.sqrt(np.maximum(np.diag(noise), MIN_VARIANCE * np.diag(total).max()))
    noise /= np.outer(sd, sd)
    variances, axes = np.linalg.eigh(noise)
    variances, axes = np.maximum(variances, MIN_VARIANCE), axes / sd[:, None]
    means = axes.T @ means
    signal = np.linalg.svd(means / np.sqrt(variances)[:, None], compute_uv=False)
    count = linear.count_significant(signal / np.hypot(1, signal), size, functions, rows)
    if shrink:  # the covariance's own error would move a posterior by √(size / rows) σ
        variances = shrunk(variances, max(rows - functions - 1, size + 1))
    spread = np.sqrt(variances)
    rotation, _, followed = np.linalg.svd(means / spread[:, None])
    return axes / spread @ rotation, count, followed.T
