"""Fitting the mean, the noise and its size in turn, each given the others."""

from dataclasses import dataclass

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.basis import Basis, Series
from cosmili.estimators.emulation.mean import Mean, signals
from cosmili.estimators.emulation.noise import Noise, moments, whitener
from cosmili.estimators.emulation.rows import Rows
from cosmili.estimators.emulation.scatter import MAX_LOG_SCALE, fit_scatter

MAX_ROUNDS = 6
SETTLED = 0.02  # the gain of a round, in nats for each row


@dataclass(frozen=True)
class Model:
    """y = mean + exp(log_scale) × (noise of this covariance + the mean's own error)."""

    basis: Basis
    mean: Series
    log_scale: Series
    scale_range: Array  # of `log_scale` in the simulations, for each value
    covariance: Array
    error: Series  # of squared terms: the error's variance along each of `error_axes`
    error_axes: Array


def fit_model(
    basis: Basis, rows: Rows, *, process: bool = False, cheap: Model | None = None
) -> Model:
    """With a `cheap` model on the same basis, only the difference from it is learned."""
    zero = Series.constant(basis, np.zeros(rows.y.shape[1]))
    base, alike = (cheap.mean, [cheap.covariance]) if cheap else (zero, [])
    y = rows.y - base(basis, rows.latent)
    between = Mean(basis, rows.holding(y), within=False, cheap=base if cheap else None)
    local = Mean(basis, rows.holding(y), within=True) if rows.grouped else None
    log_scale, scales, last = zero, np.ones_like(y), np.inf
    for done in range(1, MAX_ROUNDS + 1):
        weights, rest, within = np.mean(scales**2, axis=1) ** -0.5, y, np.zeros_like(y)
        if local:
            if len(local.terms):
                local.refit(y - between.series(basis, rows.latent), weights, alike)
            rest, within = y - local.series(basis, rows.latent), local.residuals
        inner = [_covariance(within / scales, rows.group, alike)] if local else []
        between.refit(rest, weights, alike + inner)
        residuals = rows.holding(within + between.residuals[rows.group])
        noise = Noise.rough(residuals.y / scales, rows.group, alike + inner)
        start = _likelier(basis, residuals, noise, [zero, cheap.log_scale]) if cheap else zero
        log_scale = fit_scatter(basis, residuals, start, noise)
        scales = _scales(basis, log_scale, rows)
        loss = _loss(residuals.y, scales, noise)
        if process and done == 1:
            between.become_process()
            basis, loss = between.basis, np.inf
        elif loss > last - SETTLED:
            break
        last = loss
    mean = base + between.series + (local.series if local else zero)
    scaled = residuals.y / scales
    noise = Noise.choose(scaled, rows.group, alike + inner)
    white = whitener(noise(moments(scaled)))
    axes = signals(mean(basis, rows.latent) @ white, basis.dimensions + 2) @ np.linalg.inv(white)
    covariance = noise.along(axes, scaled, rows.group) * (1 + 1 / rows.groups)
    limits = np.log([scales.min(0), scales.max(0)])
    return Model(basis, mean, log_scale, limits, covariance, *between.error())


def _covariance(residuals: Array, labels: Array, alike: list[Array]) -> Array:
    return Noise.rough(residuals, labels, alike)(moments(residuals))


def _scales(basis: Basis, log_scale: Series, rows: Rows) -> Array:
    return np.exp(log_scale(basis, rows.latent).clip(-MAX_LOG_SCALE, MAX_LOG_SCALE))


def _likelier(basis: Basis, residuals: Rows, noise: Noise, tried: list[Series]) -> Series:
    return min(tried, key=lambda s: _loss(residuals.y, _scales(basis, s, residuals), noise))


def _loss(residuals: Array, scales: Array, noise: Noise) -> float:
    covariance = noise(sample := moments(residuals / scales))
    misfit = np.linalg.slogdet(covariance)[1] + np.trace(np.linalg.solve(covariance, sample))
    return misfit / 2 + np.log(scales).mean(0).sum()
