"""Which of the data's values can say nothing about the parameters."""

import numpy as np
from scipy.special import chdtri

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.estimators.linear import count_significant, least_squares, parameter_basis, whitening
from cosmili.estimators.steps import field_shape

FALSE_ALARM = 1e-3
# With fewer rows, real dependence would go unseen; with more values, the tests cost too much.
MIN_ROWS, MAX_ROWS, MAX_VALUES = 500, 10_000, 2000
EXTREME_ROWS = (15, 60)
MAX_TEXTURE_GAIN = 0.05  # of the information in a field's mean


def varying_columns(x: Array) -> Array:
    """The positions, in a flattened simulation, of the values that are not constant."""
    columns = np.flatnonzero(np.ptp(x.reshape(len(x), -1), axis=0) > 0)
    if not columns.size:
        raise InputError("every simulation gives the same data, so there is nothing to learn from.")
    return columns


def informative_columns(x: Array, latent: Array) -> Array:
    """The columns that depend on the parameters, or on other such columns.

    Noise that is shared with a signal helps to measure it, so dependence is followed through any
    number of links. The rest are dropped only if they show no dependence taken together either.
    """
    x, latent = x[:MAX_ROWS], latent[:MAX_ROWS]
    rows, size = x.shape
    if rows < MIN_ROWS or size > MAX_VALUES:
        return np.arange(size)
    shapes = rank_waves(x, 2)
    places = rank_waves(latent, 12)
    basis = np.hstack([parameter_basis(latent), places.reshape(rows, -1)])
    basis = basis @ whitening(basis, rows)
    flat = shapes.reshape(rows, -1)
    chi2 = np.sum((flat.T @ basis) ** 2, axis=1).reshape(size, -1).max(1) / rows
    kept = chi2 > chdtri(basis.shape[1], FALSE_ALARM / flat.shape[1])
    kept |= _extremes_gather(x, places)
    if kept.all() or not kept.any():
        return np.arange(size)
    links = ((flat.T @ flat) ** 2).reshape(size, 2, size, 2).max(axis=(1, 3)) / rows
    linked = links > chdtri(1, FALSE_ALARM / flat.shape[1] ** 2)
    while np.any(found := linked[kept].any(0) & ~kept):
        kept |= found
    if kept.all() or depend_together(shapes[:, ~kept].reshape(rows, -1), basis):
        return np.arange(size)
    return np.flatnonzero(kept)


def _extremes_gather(x: Array, places: Array) -> Array:
    """Whether each column's highest or lowest values come from one part of a parameter's range.

    A value that responds only in a small corner of the prior hardly shows in any overall trend.
    """
    order = np.argsort(x.T, axis=1)
    ends = [rows for count in EXTREME_ROWS for rows in (order[:, :count], order[:, -count:])]
    chi2 = np.array([np.square(places[rows].sum(1)).sum(-1) / rows.shape[1] for rows in ends])
    # Sums of so few terms have heavier tails than χ², for which the chance is squared.
    return chi2.max(axis=(0, 2)) > chdtri(places.shape[-1], FALSE_ALARM**2 / chi2.size)


def depend_together(values: Array, basis: Array) -> bool:
    """Whether the summed χ² of standardised columns on an orthonormal basis is 4σ too high."""
    rows, count = basis.shape
    excess = np.sum((values.T @ basis) ** 2) / rows - count * np.sum(values**2) / rows
    return bool(excess > 4 * np.sqrt(2 * count) * np.linalg.norm(values.T @ values / rows))


def rank_waves(x: Array, orders: int) -> Array:
    """Standardised cosines of each column's rank, of shape (rows, columns, orders)."""
    pairs = zip(np.sort(x.T), x.T, strict=True)
    ranks = np.transpose([s.searchsorted(v) + s.searchsorted(v, "right") for s, v in pairs])
    waves = np.cos(np.pi / (2 * len(x)) * ranks[..., None] * np.arange(1, orders + 1))
    return (waves - waves.mean(0)) / np.maximum(waves.std(0), 1e-6)


def independent_columns(x: Array) -> Array:
    """The columns that are not linear combinations of earlier ones: those have no density."""
    x = x[:MAX_ROWS]
    if len(x) <= x.shape[1] + 1:
        return np.arange(x.shape[1])
    own_part = np.abs(np.diag(np.linalg.qr(x - x.mean(0), mode="r"))) / np.sqrt(len(x))
    return np.flatnonzero((own_part > 1e-6) | (np.ptp(x, axis=0) == 0))


# Discrete values have no density, so a likelihood sees them blurred by this share of their spacing.
BLUR = 0.3
MIN_ZEROS = 0.01


def lattice_steps(x: Array) -> Array:
    """The spacing of each column's values if they are discrete, and otherwise zero."""
    x = x[:MAX_ROWS]
    gaps = [np.diff(np.unique(column)) for column in x.T]
    return np.array([np.median(gap) if 0 < len(gap) < len(x) / 3 else 0.0 for gap in gaps])


def are_small_counts(x: Array) -> bool:
    """Whether all are whole numbers, in steps of one, and some are often zero."""
    x = x[:MAX_ROWS]
    whole = (x >= 0).all() and not (x % 1).any() and np.mean(x == 0) > MIN_ZEROS
    return bool(whole and (lattice_steps(x) == 1).all())


def unexplained_share(field: Array, latent: Array) -> float:
    """Of the prior's variance, in the direction that linear summaries measure worst."""
    covariance = least_squares(field.reshape(len(field), -1), latent)[2]
    return float(np.linalg.eigvalsh(covariance)[-1] / latent.var(0).mean())


def texture_helps(field: Array, latent: Array, unexplained: float) -> bool:
    """Whether a scaled field's texture would add to a mean that leaves this share unexplained: the
    power and skewness, on each scale, of the field less that mean."""
    rows, flat = len(field), field.reshape(len(field), -1)
    basis, centred = parameter_basis(latent), flat - flat.mean(0)
    residual = centred - basis @ (basis.T @ centred / rows)
    # A fit takes more noise from rows with outlying parameters, which would pass for texture.
    residual /= np.sqrt(np.maximum(1 - np.sum(basis**2, axis=1, keepdims=True) / rows, 0.01))
    residual = residual.reshape(rows, *field_shape(field.shape[1:]))
    moments = []
    while min(residual.shape[2:]) >= 4:
        values = residual.reshape(*residual.shape[:2], -1)
        squares = values**2
        cubes = np.einsum("rcv,rcv->rc", squares, values) / values.shape[-1]
        moments += [np.log(squares.mean(-1) + 1e-12), cubes]
        for axis in range(2, residual.ndim):
            along = np.moveaxis(residual, axis, -1)
            residual = np.moveaxis((along[..., :-1:2] + along[..., 1::2]) / 2, -1, axis)
    texture = np.hstack(moments) - np.hstack(moments).mean(0)
    texture = texture @ whitening(texture, rows)
    correlation = np.linalg.norm(texture.T @ basis / rows, 2)
    if not count_significant(np.array(correlation), texture.shape[1], basis.shape[1], rows):
        return False
    return bool(unexplained * correlation**2 >= MAX_TEXTURE_GAIN * (1 - correlation**2))
