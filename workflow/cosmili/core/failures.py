"""Simulations that failed: which, why, and when to give up."""

import numpy as np

from cosmili.core.arrays import Array

# A shard is given up once this many rows have run and this share of them failed.
HOPELESS_ROWS, HOPELESS_SHARE = 32, 0.98
NOT_FINITE = "it returned NaN or inf"  # the reason given for a failed row that raised nothing


def valid_rows(x: Array) -> Array:
    """Whether each row succeeded, which it did if all its values are finite."""
    return np.all(np.isfinite(x), axis=tuple(range(1, x.ndim)))


def explain_failure(errors: dict[int, str], names: list[str], theta: Array, x: Array) -> str:
    """The parameters of the first failed row, and why it failed."""
    row = int(np.argmin(valid_rows(x)))
    where = ", ".join(
        f"{name} = {value:.6g}" for name, value in zip(names, theta[row], strict=True)
    )
    return f"At {where}:\n{errors.get(row, NOT_FINITE)}"
