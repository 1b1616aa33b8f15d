"""The spectrum of a covariance, less the scatter that a finite sample adds to it."""

import numpy as np

from cosmili.core.arrays import Array


def shrunk(variances: Array, rows: int) -> Array:
    """What new rows would show along the eigenvectors of a sample covariance of these eigenvalues.

    Quadratic-inverse shrinkage (Ledoit & Wolf 2022), the limit of cross-validating each
    eigenvalue. It draws together those that differ only by chance, so that white noise comes out
    white, and leaves distinct ones apart. They must be positive, and fewer than the rows.
    """
    size = len(variances)
    ratio = size / rows
    bandwidth = (ratio**2 / size) ** 0.35
    smoothed = [np.mean(1 / (1 - variances / each + 1j * bandwidth)) for each in variances]
    return variances / np.abs(1 - ratio + ratio * np.array(smoothed)) ** 2
