"""Covariances that the user supplies."""

import math
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.arrays import read_columns, select_column

# The asymmetry allowed in the correlation matrix. Published ones are integrated numerically, and
# that of KiDS-1000's ξ± reaches 0.02.
ASYMMETRY = 0.05


def read_matrix(path: Path) -> Array:
    """A square matrix, which the file may also hold as a flat list, perhaps after its size."""
    values = select_column(read_columns(path, None, "covariance"), None, path)
    if values.ndim > 2 or (values.ndim == 2 and values.shape[0] == values.shape[1]):
        return values
    flat, side = values.ravel(), math.isqrt(values.size)
    if flat.size == side**2 + 1 and flat[0] == side:
        return flat[1:].reshape(side, side)
    return flat.reshape(side, side) if flat.size == side**2 else values


def read_covariance(path: Path, size: int, kept: Array) -> Array:
    """A matrix over all `size` entries, from a file that holds those or only the `kept` ones."""
    matrix = read_matrix(path)
    if matrix.shape == (size, size):
        return matrix
    if matrix.shape != (len(kept), len(kept)):
        after_cuts = f", or {len(kept)} after the cuts" if len(kept) < size else ""
        raise InputError(
            f"{path} has the shape {matrix.shape}, but the data have {size} values{after_cuts}. "
            "Give a square matrix of that size."
        )
    whole = np.full((size, size), np.nan)
    whole[np.ix_(kept, kept)] = matrix
    return whole


def checked_covariance(matrix: Array) -> Array:
    """The matrix made exactly symmetric. Raises InputError if it can be no covariance."""
    if not np.isfinite(matrix).all():
        raise InputError("the covariance holds NaN or infinity. Replace those values or cut them.")
    scale = np.sqrt(np.abs(np.diag(matrix)))
    if np.any(np.abs(matrix - matrix.T) > ASYMMETRY * np.outer(scale, scale)):
        raise InputError("the covariance is not symmetric. Give the whole matrix.")
    matrix = (matrix + matrix.T) / 2
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise InputError(
            "the covariance is not positive definite. Save it with all its digits, estimate it "
            "from more realisations than it has rows, or cut values that repeat others."
        ) from None
    return matrix
