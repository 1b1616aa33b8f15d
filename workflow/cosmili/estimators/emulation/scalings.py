"""Whether an emulator takes the data as they are, as logarithms, or through an asinh."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.emulation.model import fit_model
from cosmili.estimators.emulation.rows import Rows
from cosmili.estimators.emulation.warps import warped_basis
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.steps import Scale

# Scalings are compared on a part of the data. A later one must gain so many nats for each row.
SIMULATIONS_TO_COMPARE, VALUES_TO_COMPARE, MIN_GAIN, WORST_ROW = 500, 48, 0.05, 50.0
TERMS_TO_STRAIGHTEN, MIN_GAIN_PER_VALUE = 130, 0.02


def best_scaling(prior: Prior, rows: Rows) -> Scale:
    return _straightened(prior, rows, _likeliest(prior, rows, _scalings(rows.y)))


def _scalings(x: Array) -> list[Scale]:
    """Linear, logarithmic, and whatever makes each value most Gaussian."""
    scales = [linear := Scale.linear(x)]
    if (positive := x.min(0) > 0).any():
        width = np.where(positive, x.min(0) / 100, linear.width)
        scales.append(Scale.standardising(x, np.where(positive, 0, linear.centre), width))
    bent = Scale.fit(x)
    return scales + [bent] * bool((bent.width != linear.width).any())


def _likeliest(prior: Prior, rows: Rows, scales: list[Scale]) -> Scale:
    """By the density that an emulator of some rows gives to others."""
    if len(scales) == 1:
        return scales[0]
    rows = rows.where(np.unique(rows.group, return_index=True)[1][:SIMULATIONS_TO_COMPARE])
    columns = slice(None, None, -(-rows.y.shape[1] // VALUES_TO_COMPARE))
    tested = np.arange(len(rows.y)) % 5 == 0

    def densities(scale: Scale) -> Array:
        scaled = rows.holding(scale(rows.y)[:, columns])
        fitted, others = scaled.where(~tested), scaled.where(tested)
        emulator = Emulator.of(fit_model(warped_basis(prior, fitted), fitted, process=True))
        values = as_array(emulator.log_likelihood(as_tensor(others.latent), as_tensor(others.y)))
        return values + scale.log_jacobian(rows.y[tested])[:, columns].sum(1)

    found = np.array([densities(scale) for scale in scales])
    losses = (found.max(0) - found).clip(max=WORST_ROW).mean(1)
    return scales[int(np.argmin(losses + MIN_GAIN * np.arange(len(scales))))]


def _straightened(prior: Prior, rows: Rows, scale: Scale) -> Scale:
    """Linear for each value whose noise it suits better, such as one that is positive by chance."""
    linear, count = Scale.linear(rows.y), rows.groups // 4
    basis = warped_basis(prior, rows.holding(scale(rows.y)))
    features = basis(basis.lowest(3, min(count, TERMS_TO_STRAIGHTEN)), rows.latent)

    def densities(tried: Scale) -> Array:
        y = tried(rows.y)
        noise = (y - features @ np.linalg.lstsq(features, y)[0]).std(0) + 1e-12
        return tried.log_jacobian(rows.y).mean(0) - np.log(noise)

    better = densities(linear) > densities(scale) + MIN_GAIN_PER_VALUE
    centre = np.where(better, linear.centre, scale.centre)
    return Scale.standardising(rows.y, centre, np.where(better, linear.width, scale.width))
