"""Patterns in a map's mean that depend on the parameters, and the matched filters for them.

A pattern that is fitted to the simulations holds a little of the noise of each, which its filter
would find again in that very row. So each row is filtered with patterns from the other folds.
"""

from dataclasses import dataclass

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.estimators import linear
from cosmili.estimators.maps.rows import PartRows, in_pieces
from cosmili.statistics.grid import Grid

MOST_TEMPLATES, MOST_SUMS, NOISE_VALUES = 64, 2**26, 2**24
FEWEST_FUNCTIONS, FEWEST_NOISE_ROWS = 8, 50
# Chance gives negative eigenvalues as large as positive ones. A template must exceed them so much.
ABOVE_CHANCE = 2.5
NEIGHBOURHOOD, ABOVE_NOISE = 5, 1.3  # modes along an axis, and the power that they must exceed
MIN_UNEVENNESS = 0.15  # of the logarithm of the pixels' noise, beyond its error


@dataclass(frozen=True)
class Templates:
    """Each has a row for each template and a column for each value of the part."""

    filters: Array
    patterns: Array  # the map that a filter's response of 1 stands for

    def __call__(self, maps: Array) -> tuple[Array, Array]:
        """The filters' responses, and what is left of the maps."""
        flat = maps.reshape(len(maps), -1)
        responses = flat @ self.filters.T
        return responses, (flat - responses @ self.patterns).reshape(maps.shape)


def fit_templates(rows: PartRows, name: str, grid: Grid, fold_of: Array) -> list[Templates]:
    """For each fold, from the rows of the others. Empty if the mean shows no pattern."""
    folds, size = int(fold_of.max()) + 1, grid.field.channels * grid.pixels
    most = max(MOST_SUMS // (folds * size), FEWEST_FUNCTIONS)
    basis = np.hstack([np.ones((len(fold_of), 1)), linear.parameter_basis(rows.latent, most)])
    count = basis.shape[1]
    sums, grams = np.zeros((folds, count, size)), np.zeros((folds, count, count))
    sample: list[tuple[Array, Array]] = []
    for numbers, parts in in_pieces(rows, [name]):
        valid = valid_rows(parts[name])
        numbers, flat = numbers[valid], _fluctuations(grid, parts[name][valid])
        for fold in range(folds):
            own = fold_of[numbers] == fold
            sums[fold] += (functions := basis[numbers[own]]).T @ flat[own]
            grams[fold] += functions.T @ functions
        if sum(len(each) for each, _ in sample) < max(NOISE_VALUES / size, FEWEST_NOISE_ROWS):
            sample.append((basis[numbers], flat))

    def mean_without(fold: int | None) -> Array:
        used = np.arange(folds) != fold
        return np.linalg.pinv(grams[used].sum(0), hermitian=True) @ sums[used].sum(0)

    functions, flat = (np.concatenate(each) for each in zip(*sample, strict=True))
    weigh = _InverseNoise(grid, flat - functions @ (mean := mean_without(None)))
    # The folds' scatter about the fit tells what the noise adds, however strong the patterns are.
    # It is too small about the fit to all, and as much too large about that to the others.
    outside = [sums[fold] - grams[fold] @ mean_without(fold) for fold in range(folds)]
    shares = np.array([a @ weigh(b).T for a, b in zip(sums - grams @ mean, outside, strict=True)])
    noise = (shares + shares.mT).sum(0) / 2
    sizes, directions = np.linalg.eigh((total := sums.sum(0)) @ weigh(total).T - noise)
    chance = max(-sizes[0], np.trace(noise) / count * np.sqrt(2 * count / size))
    # With heavy tails, a few rows can make a direction's noise far less certain than that.
    errors = np.sqrt(folds) * np.sum(directions * (shares @ directions), axis=1).std(0, ddof=1)
    kept = np.flatnonzero(sizes > ABOVE_CHANCE * np.maximum(chance, errors))[::-1][:MOST_TEMPLATES]
    found = []
    for fold in range(folds if kept.size else 0):
        fitted = directions[:, kept].T @ mean_without(fold)
        patterns = weigh.denoised(fitted, rows=int(np.sum(fold_of != fold)))
        filters = _fluctuations(grid, _as_stored(grid, weigh(patterns)))
        patterns = np.linalg.pinv(patterns @ filters.T, hermitian=True) @ patterns
        shaped = (_as_stored(grid, each).reshape(len(kept), -1) for each in (filters, patterns))
        found.append(Templates(*shaped))
    return found


def _fluctuations(grid: Grid, rows: Array) -> Array:
    """Flattened, with the channels first. The texture has each channel's own mean."""
    maps = grid.field.arranged(rows)
    return grid.weighted(maps - grid.mean(maps)).reshape(
        len(maps), grid.field.channels * grid.pixels
    )


def _as_stored(grid: Grid, flat: Array) -> Array:
    maps = flat.reshape(len(flat), grid.field.channels, *grid.field.sides)
    return np.moveaxis(maps, 1, -1) if grid.field.channels_last else maps


class _InverseNoise:
    """Noise that is stationary, with any spectrum and correlation of channels, but for its size."""

    def __init__(self, grid: Grid, residuals: Array) -> None:
        self._grid, channels = grid, grid.field.channels
        sd = self._maps(residuals).std(axis=0)
        typical = np.sqrt(grid.mean(sd**2))
        typical = np.where(typical > 0, typical, 1)
        sd = np.maximum(sd, 0.01 * typical)
        scatter = np.sqrt(grid.mean((np.log(sd) - grid.mean(np.log(sd))) ** 2))
        uneven = scatter > MIN_UNEVENNESS + 2 / np.sqrt(len(residuals))
        self._weights = grid.weights / np.where(uneven, sd, typical)
        modes = self._modes(residuals)
        power = np.einsum("ra...,rb...->...ab", modes, modes.conj()) / len(modes)
        # The mean was taken out, and modes that are empty by construction tell nothing.
        level = np.trace(power, axis1=-2, axis2=-1).real / channels
        empty = level <= 1e-12 * level.mean()
        ridge = np.where(empty, level.mean() or 1, level * channels / len(modes) ** 2)
        self._power = np.moveaxis(np.diagonal(power, axis1=-2, axis2=-1).real, -1, 0)
        self._inverse = np.linalg.inv(power + ridge[..., None, None] * np.eye(channels))

    def __call__(self, flat: Array) -> Array:
        from scipy import fft

        grid, modes = self._grid, np.einsum("...ab,rb...->ra...", self._inverse, self._modes(flat))
        return (fft.irfftn(modes, grid.field.sides, grid.axes) * self._weights).reshape(flat.shape)

    def denoised(self, patterns: Array, rows: int) -> Array:
        """A Wiener filter for patterns that are fitted to so many rows, from their own spectra."""
        from scipy import fft, ndimage

        grid, modes = self._grid, self._modes(patterns)
        significance = rows * np.abs(modes) ** 2 / np.maximum(self._power, np.finfo(float).tiny)
        nearby = ndimage.uniform_filter(significance, NEIGHBOURHOOD, mode="wrap", axes=grid.axes)
        gain = 1 - ABOVE_NOISE / np.maximum(nearby, ABOVE_NOISE)
        weighted = fft.irfftn(gain * modes, grid.field.sides, grid.axes)
        maps = np.divide(weighted, self._weights, out=0 * weighted, where=self._weights > 0)
        return _fluctuations(grid, _as_stored(grid, maps))

    def _maps(self, flat: Array) -> Array:
        return flat.reshape(len(flat), self._grid.field.channels, *self._grid.field.sides)

    def _modes(self, flat: Array) -> Array:
        from scipy import fft

        return fft.rfftn(self._maps(flat) * self._weights, axes=self._grid.axes)
