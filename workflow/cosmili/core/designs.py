"""Latin-hypercube, Sobol and random designs, any rows of which can be made without the others."""

import warnings
from typing import Literal

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_seed, row_seeds, row_uniforms

DesignKind = Literal["latin-hypercube", "sobol", "random"]

FEISTEL_ROUNDS = 8
SOBOL_BITS = 32


def design_rows(
    prior: Prior, kind: DesignKind, count: int, rows: range, seed: int
) -> tuple[Array, Array]:
    """Theta and the simulator's seeds for some rows of a design of `count` points."""
    index = np.arange(rows.start, rows.stop)

    def uniforms(index: Array, *labels: str | int) -> Array:
        seeds = [derive_seed(seed, *labels, column) for column in range(prior.dimensions)]
        return np.stack([row_uniforms(column_seed, index) for column_seed in seeds], axis=1)

    if kind == "sobol":
        unit = _sobol(prior.dimensions, rows, derive_seed(seed, "sobol"))
    else:
        unit = uniforms(index, "position")
    if kind == "latin-hypercube":
        for column in range(prior.dimensions):
            strata = permute(index, count, derive_seed(seed, "strata", column))
            unit[:, column] = (strata + unit[:, column]) / count
    theta = prior.from_unit(unit, lambda again, attempt: uniforms(index[again], "redraw", attempt))
    return theta, row_seeds(derive_seed(seed, "noise"), index)


def permute(index: Array, count: int, seed: int) -> Array:
    """Entries of a random permutation of range(count), without building the rest of it.

    A Feistel network permutes the next even power of two; entries that land beyond `count` go
    through it again (cycle walking: Black & Rogaway 2002).
    """
    half = np.uint64(max(2, -(-(count - 1).bit_length() // 2)))
    mask = (np.uint64(1) << half) - np.uint64(1)
    keys = [derive_seed(seed, round_index) for round_index in range(FEISTEL_ROUNDS)]
    values, outside = index.astype(np.uint64), np.arange(len(index))
    while outside.size:
        left, right = values[outside] >> half, values[outside] & mask
        for key in keys:
            left, right = right, left ^ (row_seeds(key, right) & mask)
        values[outside] = (left << half) | right
        outside = outside[values[outside] >= count]
    return values


def _sobol(dimensions: int, rows: range, seed: int) -> Array:
    from scipy.stats import qmc

    engine = qmc.Sobol(dimensions, bits=SOBOL_BITS, rng=seed)
    if rows.start:
        engine.fast_forward(rows.start)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")
        # Cell centres: an exact 0 would be minus infinity for a normal prior.
        return engine.random(len(rows)) + 0.5 ** (SOBOL_BITS + 1)
