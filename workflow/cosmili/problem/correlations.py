"""An entry of `correlations`: the matrix that ties some normal parameters."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import (
    model_validator,
)

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.marginals import Normal
from cosmili.core.sections import Section
from cosmili.readers.files import DataFile
from cosmili.readers.tables import read_table

# How far a parameter's own standard deviation may be from that in a supplied covariance.
SD_TOLERANCE = 0.05


class Correlation(Section):
    """Ties parameters that each have a `normal` prior."""

    parameters: list[str]
    """Their names, in the matrix's order. A vector's name stands for all its elements."""
    matrix: list[list[float]] | DataFile | None = None
    """The correlation matrix, as rows or a text file."""
    covariance: list[list[float]] | DataFile | None = None
    """The covariance, as rows or a text file. Its diagonal must agree with the `normal`s."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.matrix is None) == (self.covariance is None):
            raise InputError("give exactly one of matrix and covariance.")
        return self

    def resolve(self, normals: Mapping[str, Normal]) -> tuple[Array, Array]:
        """The standard deviations and the correlation matrix."""
        given = self.covariance if self.matrix is None else self.matrix
        rows = read_table(given.verified()).values if isinstance(given, DataFile) else given
        size = len(normals)
        if rows is None or [len(row) for row in rows] != [size] * size:
            raise InputError(f"{size} parameters need a {size} x {size} matrix.")
        matrix = np.array(rows)
        with np.errstate(all="ignore"):
            sds = np.sqrt(np.diag(matrix))
            correlation = matrix / np.outer(sds, sds)
        symmetric = np.allclose(correlation, correlation.T, atol=1e-4)
        if not symmetric or np.linalg.eigvalsh(correlation)[0] < 1e-10:
            raise InputError("the matrix must be symmetric and positive definite.")
        stated = np.array([normal.sd for normal in normals.values()])
        if self.matrix is not None:
            if not np.allclose(sds, 1, atol=1e-4):
                raise InputError("`matrix` needs ones on its diagonal. Is it a `covariance`?")
            return stated, correlation
        for name, own, implied in zip(normals, stated, sds, strict=True):
            if abs(own / implied - 1) > SD_TOLERANCE:
                raise InputError(
                    f"the covariance gives {name} a standard deviation of {implied:.4g}, "
                    f"but its `normal` says {own:g}. Make them agree."
                )
        return sds, correlation
