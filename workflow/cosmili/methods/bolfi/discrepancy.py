"""−2 ln of the Gaussian synthetic likelihood at each point, with its noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.methods.bolfi.compression import precision, score_axes

# Points count towards the covariance until their χ² is about this many times the summaries' number.
RELEVANT = 20
# Far points need only show that they are far, and must not bend the fit near the posterior.
RELATIVE_ERROR = 0.05


@dataclass(frozen=True)
class Discrepancies:
    """Δ = χ² + ln det Σ − 2 ln(chance of success), for the points with valid simulations."""

    latent: Array
    chi_square: Array
    variance: Array  # of each χ²
    summaries: int
    log_determinant_slope: Array  # ln det Σ is linear in the latent parameters
    failure_penalty: Array


def noise_variance(chi_square: Array, summaries: int, repeats: Array | int) -> Array:
    distance = np.maximum(chi_square, 0)
    sampling = 4 * distance / repeats + 2 * summaries / repeats**2
    return sampling + (RELATIVE_ERROR * distance**2 / (distance + RELEVANT * summaries)) ** 2


def discrepancies(
    latent: Array, x: Array, differences: Array, observed: Array, declared: Array | None
) -> Discrepancies:
    """The discrepancy at each point. `x` is (points, repeats, values), with NaN in failed rows."""
    valid = np.all(np.isfinite(x), axis=-1)
    usable = valid.sum(axis=1) >= 2
    if usable.sum() < latent.shape[1] + 3:
        raise InputError(
            f"bolfi has valid simulations at only {usable.sum()} points. See why the simulator "
            "fails, in the shards' `errors`, or raise bolfi.points."
        )
    latent, valid, x = latent[usable], valid[usable, :, None], x[usable]
    repeats = valid.sum(axis=(1, 2))
    means = np.where(valid, x, 0).sum(axis=1) / repeats[:, None]
    residuals = np.where(valid, x - means[:, None], 0)
    unit = np.median(np.abs(residuals).mean(axis=1), axis=0)
    noisy = unit > 1e-12 * np.abs(means).max(axis=0)
    if not noisy.any():
        raise InputError("bolfi needs noisy data, but the simulations at a point are all the same.")
    offsets = (means - observed)[:, noisy] / unit[noisy]
    residuals = residuals[..., noisy] / unit[noisy]

    if noisy.sum() > latent.shape[1]:
        # Every point's scatter is scaled alike, or the noisiest would set the covariance alone.
        scale = np.sqrt((residuals**2).mean(axis=(1, 2), keepdims=True))
        alike = (residuals / np.maximum(scale / np.median(scale), 1)).reshape(-1, noisy.sum())
        if declared is not None:
            declared = declared[np.ix_(noisy, noisy)] / np.outer(unit[noisy], unit[noisy])
        inverse = precision(alike, int((repeats - 1).sum()), declared)
        nearness = _relevance((offsets @ inverse * offsets).sum(axis=1), latent.shape[1])
        axes = score_axes(inverse, differences[..., noisy] / unit[noisy], latent, offsets, nearness)
        axes = _orthonormal(axes)
        offsets, residuals = offsets @ axes, residuals @ axes

    chi_square, slope = _chi_square(latent, offsets, residuals, repeats)
    summaries, success = offsets.shape[1], repeats / x.shape[1]
    variance = noise_variance(chi_square, summaries, repeats) + 4 * (1 - success) / repeats
    return Discrepancies(latent, chi_square, variance, summaries, slope, -2 * np.log(success))


def _chi_square(
    latent: Array, offsets: Array, residuals: Array, repeats: Array
) -> tuple[Array, Array]:
    """Each point's χ², and the slope of ln det Σ in the latent parameters.

    The covariance is pooled near the posterior, and its scales follow a trend in the parameters.
    Each point's own covariance would be so noisy as to narrow the posterior.
    """
    freedom, summaries = repeats - 1, offsets.shape[1]
    scatter = residuals.swapaxes(1, 2) @ residuals / freedom[:, None, None]
    weights = 1 / np.maximum(np.trace(scatter, axis1=1, axis2=2), np.finfo(float).tiny)
    for _ in range(3):
        sizes, axes = np.linalg.eigh(np.average(scatter, axis=0, weights=weights * freedom))
        white = axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1])) @ axes.T
        weights = _relevance(((offsets @ white) ** 2).sum(axis=1), summaries)

    own = np.einsum("ij,pjk,ki->pi", white, scatter, white).clip(min=1e-12)
    log_variances = np.log(own) - (digamma(freedom / 2) - np.log(freedom / 2))[:, None]
    trust = weights / polygamma(1, freedom / 2)
    centred = latent - np.average(latent, axis=0, weights=trust)
    level = np.average(log_variances, axis=0, weights=trust)
    information = centred.T @ (trust[:, None] * centred)
    slopes = np.linalg.lstsq(information, centred.T @ (trust[:, None] * (log_variances - level)))[0]
    # Shrunk to nothing unless the trend is well beyond what chance gives.
    significance = np.maximum((slopes * (information @ slopes)).sum(axis=0), 1e-12)
    slopes *= np.maximum(1 - (2 * latent.shape[1] + 4) / significance, 0)
    variances = np.exp((centred @ slopes).clip(-30, 30))
    variances *= np.average(own / variances, axis=0, weights=trust)
    chi_square = ((offsets @ white) ** 2 / variances).sum(axis=1) - summaries / repeats
    return chi_square, slopes.sum(axis=1)


def _relevance(chi_square: Array, summaries: int) -> Array:
    excess = chi_square - chi_square.min()
    # At least the best fifth of the points count, however far they all are.
    return (1 + excess / max(RELEVANT * summaries, np.quantile(excess, 0.2))) ** -2


def _orthonormal(axes: Array) -> Array:
    directions, strengths, _ = np.linalg.svd(axes, full_matrices=False)
    if not strengths[0]:
        raise InputError("bolfi found that the mean of the data ignores the parameters. Use tsnpe.")
    return directions[:, strengths > 1e-10 * strengths[0]]
