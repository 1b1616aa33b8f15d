"""Fitting the mean, the noise and its size in turn, each given the others."""

from dataclasses import dataclass

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators.emulation import tails
from cosmili.estimators.emulation.basis import Basis, Series
from cosmili.estimators.emulation.mean import Mean, signals
from cosmili.estimators.emulation.noise import Noise, moments, whitener
from cosmili.estimators.emulation.rows import Rows
from cosmili.estimators.emulation.scatter import MAX_LOG_SCALE, fit_scatter

MAX_ROUNDS = 6
SETTLED = 0.02  # the gain of a round, in nats for each row


@dataclass(frozen=True)
class Model:
    """y = mean + exp(log_scale) × noise. Once bent, the noise has this covariance, plus that of the
    mean's own error."""

    basis: Basis
    mean: Series
    log_scale: Series
    scale_range: Array  # of `log_scale` in the simulations, for each value
    bends: Array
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
    excess = np.zeros_like(y)  # the part of heavy tails that the mean is to ignore
    for done in range(1, MAX_ROUNDS + 1):
        weights, rest, within = np.mean(scales**2, axis=1) ** -0.5, y - excess, np.zeros_like(y)
        if local:
            if len(local.terms):
                local.refit(rest - between.series(basis, rows.latent), weights, alike)
            rest = rest - local.series(basis, rows.latent)
            within = local.residuals if len(local.terms) else rows.within(rest)
        inner = [_covariance(within / scales, rows.group, alike)] if local else []
        between.refit(rest, weights, alike + inner)
        residuals = within + between.residuals[rows.group] + excess
        noise = Noise.rough(residuals / scales, rows.group, alike + inner)
        bends = tails.fit_bends(residuals / scales, noise, rows.groups)
        tamed = rows.holding(scales * tails.bent(residuals / scales, bends))
        start = _likelier(basis, tamed, noise, [zero, cheap.log_scale]) if cheap else zero
        log_scale = fit_scatter(basis, tamed, start, noise)
        scales = _scales(basis, log_scale, rows)
        bends = tails.fit_bends(residuals / scales, noise, rows.groups)
        scaled = tails.bent(residuals / scales, bends)
        excess = residuals - scales * scaled / tails.slopes(residuals / scales, bends).mean(0)
        loss = _loss(residuals, scales, bends, noise)
        if process and done == 1:
            between.become_process()
            basis, loss = between.basis, np.inf
        elif loss > last - SETTLED:
            break
        last = loss
    mean = base + between.series + (local.series if local else zero)
    noise = Noise.choose(scaled, rows.group, alike + inner)
    white = whitener(noise(moments(scaled)))
    axes = signals(mean(basis, rows.latent) @ white, basis.dimensions + 2) @ np.linalg.inv(white)
    covariance = noise.along(axes, scaled, rows.group) * (1 + 1 / rows.groups)
    limits = np.log([scales.min(0), scales.max(0)])
    return Model(basis, mean, log_scale, limits, bends, covariance, *between.error())


def _covariance(residuals: Array, labels: Array, alike: list[Array]) -> Array:
    return Noise.rough(residuals, labels, alike)(moments(residuals))


def _scales(basis: Basis, log_scale: Series, rows: Rows) -> Array:
    return np.exp(log_scale(basis, rows.latent).clip(-MAX_LOG_SCALE, MAX_LOG_SCALE))


def _likelier(basis: Basis, residuals: Rows, noise: Noise, tried: list[Series]) -> Series:
    y, straight = residuals.y, np.zeros(residuals.y.shape[1])
    return min(tried, key=lambda each: _loss(y, _scales(basis, each, residuals), straight, noise))


def _loss(residuals: Array, scales: Array, bends: Array, noise: Noise) -> float:
    return tails.loss(residuals / scales, bends, noise) + np.log(scales).mean(0).sum()
