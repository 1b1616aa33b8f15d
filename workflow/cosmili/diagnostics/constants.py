"""Values that are the same in every simulation, which real data give to fewer digits."""

import numpy as np

from cosmili.core.arrays import Array

# Relative to the value: the noise of double precision, and the error of three typed digits.
ARITHMETIC, ROUNDING = 1e-13, 2e-3


def constants_of(rows: Array) -> Array:
    """Each column's value if it never varies, and otherwise NaN."""
    return np.where(np.ptp(rows, axis=0) <= ARITHMETIC * np.abs(rows[0]), rows[0], np.nan)


def unrounded(rows: Array, constants: Array) -> Array:
    """With the exact constant wherever they differ from it only by rounding."""
    if np.isnan(constants).all():
        return rows
    return np.where(np.abs(rows - constants) <= ROUNDING * np.abs(constants), constants, rows)
