"""The linearised black box: Φ ~ N(f₀ + J (θ − θ₀), C), from the simulations of the design."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.methods.selfi.design import PROBE_SEEDS, PROBES, Design
from cosmili.methods.selfi.options import check_runs

SINGULAR = 1e-10


@dataclass(frozen=True)
class Expansion:
    centre: Array  # (runs, values)
    matched: Array  # (seeds, values): the first of those, or their mean where one failed
    slopes: Array  # (seeds, values, inputs), with NaN where a simulation failed
    probes: Array  # (probes, inputs): their departures from the expansion point
    curvature: Array  # (probes, values): what the slopes of their seeds miss

    @classmethod
    def of(cls, design: Design, centre: Array, stepped: Array) -> Self:
        """The expansion from the data of the `centre` and `steps` rows, of shape (rows, values)."""
        shape = (-1, len(design.free), centre.shape[1])
        differences = stepped[PROBES:].reshape(shape)
        differences = differences - centre[: len(differences), None]
        slopes = np.where(np.isfinite(differences).all(axis=2, keepdims=True), differences, np.nan)
        if (lost := np.isnan(slopes[:, :, 0]).all(axis=0)).any():
            name = design.names[design.free[np.argmax(lost)]]
            raise InputError(f"selfi: every step along {name} failed. Move selfi.expansion.")
        slopes = (slopes / design.steps[:, None]).swapaxes(1, 2)
        probes = (design.rows("steps", range(PROBES))[0] - design.point)[:, design.free]
        seeds = np.arange(PROBES) % PROBE_SEEDS
        linear = centre[seeds] + np.einsum("pvi,pi->pv", slopes[seeds], probes)
        curvature, valid = stepped[:PROBES] - linear, valid_rows(centre)
        check_runs(int(valid.sum()), centre.shape[1])
        matched = np.where(valid[:, None], centre, centre[valid].mean(axis=0))[: len(slopes)]
        return cls(
            centre[valid],
            matched,
            slopes,
            probes[valid_rows(curvature)],
            curvature[valid_rows(curvature)],
        )

    @property
    def runs(self) -> int:
        return len(self.centre)

    @cached_property
    def mean(self) -> Array:
        return self.centre.mean(axis=0)

    @cached_property
    def gradient(self) -> Array:
        return np.nanmean(self.slopes, axis=0)

    @cached_property
    def whitening(self) -> Array:
        """W such that W C Wᵀ = 1. It drops values that are constant, or sums of others.

        C is the sample covariance, times (N + 1) / N for the error of f₀, over Hartlap's factor.
        """
        largest = np.ptp(self.centre, axis=0)
        unit = np.where(largest > 0, largest, np.abs(self.gradient).max(axis=1))
        unit = np.where(unit > 0, unit, 1)
        scaled = (self.centre - self.mean) * (largest > 0) / unit
        variances, axes = np.linalg.eigh(scaled.T @ scaled / (self.runs - 1))
        noisy = variances > SINGULAR * variances[-1]
        signal = np.abs(axes.T @ (self.gradient / unit[:, None]))
        if not noisy.any() or (signal[~noisy] > 1e-3 * signal.max(axis=0)).any():
            raise InputError(
                "selfi: some of the data change with the parameters but have no noise. "
                "Add the noise of your measurement to the simulator."
            )
        factor = (self.runs + 1) / self.runs / hartlap(self.runs, int(noisy.sum()))
        return (axes[:, noisy] / np.sqrt(factor * variances[noisy])).T / unit

    @cached_property
    def white_gradient(self) -> Array:
        return self.whitening @ self.gradient

    def white_residual(self, x: Array) -> Array:
        return self.whitening @ (x.ravel() - self.mean)

    def inflation(self, spread: Array) -> float:
        """The factor on C that makes the widths match the scatter of the estimates, though C is
        noisy (Percival et al. 2014, arXiv:1312.4841). `spread` is the prior's covariance."""
        signal = np.linalg.eigvalsh(self.white_gradient @ spread @ self.white_gradient.T)
        spare, measured = self.runs - len(signal), np.sum(signal / (1 + signal))
        a, b = np.array([2, spare - 2]) / ((spare - 1) * (spare - 4))
        return float((1 + b * (len(signal) - measured)) / (1 + a + b * (measured + 1)))

    def noise_growth(self, departure: Array) -> float:
        """How many times larger the noise's variance is there, as the matched seeds show it."""
        change = (self._filled_slopes - self.gradient) @ departure @ self.whitening.T
        noise = (self.matched - self.matched.mean(axis=0)) @ self.whitening.T
        return float(np.sum((noise + change) ** 2) / np.sum(noise**2))

    def without_seed(self, seed: int) -> Array:
        """The white gradient from all the other seeds."""
        return self.whitening @ np.delete(self._filled_slopes, seed, axis=0).mean(axis=0)

    @cached_property
    def _filled_slopes(self) -> Array:
        return np.where(np.isnan(self.slopes), self.gradient, self.slopes)


def hartlap(runs: int, values: int) -> float:
    return (runs - values - 2) / (runs - 1)
