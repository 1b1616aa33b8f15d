"""From CAMB's runs to an emulator, and to its error at runs that are held out."""

from collections.abc import Sequence

import jax
import numpy as np
from scipy.interpolate import CubicSpline

from cosmili.boltzmann.camb_run import LOG_K, NUMBERS, REDSHIFTS, split
from cosmili.boltzmann.design import remoteness
from cosmili.boltzmann.emulator import LOG_SPHERE, SOUND_HORIZON, WAVENUMBERS, inputs_of, units_of
from cosmili.boltzmann.process import Process, nearness
from cosmili.core.arrays import Array
from cosmili.core.batched import batched
from cosmili.core.failures import valid_rows

MOST_COMPONENTS, UNEXPLAINED = 80, 1e-4
# Errors count where surveys see them: around this wavenumber per Mpc, within so many e-folds, and
# below this redshift. Projection averages them over so many e-folds.
SEEN_K, SEEN_WIDTH, SEEN_Z, BLUR = 0.4, 2.2, 1.2, 0.25
UNSEEN_WEIGHT = 0.003
NUMBER_WEIGHT = 1e-3  # so that the table alone decides the kernel
SHARE_WITHIN, FEWEST_ORDINARY = 0.9, 0.2


def fit(runs: Sequence[tuple[dict[str, Array], Array]]) -> tuple[dict[str, Array], float]:
    """The emulator's arrays and its error, from the values and the rows of each run."""
    rows = np.concatenate([each for _, each in runs])
    valid = valid_rows(rows)
    values = {name: np.concatenate([v[name] for v, _ in runs])[valid] for name in runs[0][0]}
    groups = np.repeat(np.arange(len(runs)), [len(each) for _, each in runs])[valid]
    inputs, log_numbers, tables = _examples(values, rows[valid])
    remote, weights = remoteness(values), _weights()
    scale = np.sqrt(weights + UNSEEN_WEIGHT * weights.max()).ravel()
    axes = _principal_axes(tables * scale, nearness(remote))
    amplitudes = tables * scale @ axes.T
    outputs = np.hstack([NUMBER_WEIGHT * log_numbers, amplitudes])
    process, errors = Process.fit(inputs, outputs, remote, groups)
    for each in (process.weights, process.trend):
        each[:, : len(NUMBERS)] /= NUMBER_WEIGHT
    held_out = (amplitudes - errors[:, len(NUMBERS) :]) @ (components := axes / scale)
    sizes = _error_sizes(held_out - tables, weights)
    ordinary = remote <= np.quantile(remote, FEWEST_ORDINARY)
    error = float(np.quantile(sizes[ordinary], SHARE_WITHIN))
    return process._asdict() | {"components": components}, error


def _examples(values: dict[str, Array], rows: Array) -> tuple[Array, Array, Array]:
    """The inputs, the logarithms of the numbers, and the flattened tables."""

    def known(row: jax.Array) -> jax.Array:
        named = dict(zip(values, row, strict=True))
        return jax.numpy.concatenate([units_of(named), *inputs_of(named)[::-1]])

    found = batched(known, block=256)(np.column_stack(list(values.values())))
    units, growth, inputs = np.split(found, [len(NUMBERS), len(NUMBERS) + len(REDSHIFTS)], axis=1)
    numbers, log_power = split(rows)
    log_k = WAVENUMBERS.log_nodes + np.log(SOUND_HORIZON / numbers["r_d"])[:, None]
    tables = [
        CubicSpline(LOG_K, p, axis=1)(k) + 3 * k for p, k in zip(log_power, log_k, strict=True)
    ]
    tables = tables - LOG_SPHERE - 2 * np.log(units[:, :1] * growth)[..., None]
    return inputs, np.log(rows[:, : len(NUMBERS)] / units), np.reshape(tables, (len(rows), -1))


def _weights() -> Array:
    log_k = WAVENUMBERS.log_nodes
    by_k = np.exp(-0.5 * ((log_k - np.log(SEEN_K)) / SEEN_WIDTH) ** 4) * np.gradient(log_k)
    weights = np.outer(1 / (1 + (REDSHIFTS / SEEN_Z) ** 4), by_k)
    return weights / weights.sum()


def _principal_axes(tables: Array, near: Array) -> Array:
    weighted = tables * (near / np.linalg.norm(near))[:, None]
    variances, axes = np.linalg.eigh(weighted.T @ weighted)
    return axes.T[np.cumsum(variances) > UNEXPLAINED**2][::-1][:MOST_COMPONENTS]


def _error_sizes(errors: Array, weights: Array) -> Array:
    log_k = WAVENUMBERS.log_nodes
    blur = np.exp(-0.5 * ((log_k[:, None] - log_k) / BLUR) ** 2) * np.gradient(log_k)[:, None]
    blurred = errors.reshape(-1, *weights.shape) @ (blur / blur.sum(axis=0))
    return np.sqrt(np.sum(weights * blurred**2, axis=(1, 2)))
