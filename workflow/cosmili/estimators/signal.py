"""The directions in which the data vary by more than a noise whose covariance is known."""

import numpy as np
from scipy.linalg import solve_triangular

from cosmili.core.arrays import Array
from cosmili.estimators.moments import Pass, covariance
from cosmili.estimators.steps import Project

MIN_ROWS_PER_VALUE = 100  # the error of the directions moves a posterior by √(values / rows) σ
MARGINS = np.array([0.02, 0.003])  # below, for refusing the noise; above, for keeping a direction


def fit_signal(noise: Array, sample: Array, read: Pass) -> Project | None:
    """Principal components in units of the noise, which are sufficient however curved the mean.

    None if the rows are too few to tell them, or if their noise is not the one declared.
    """
    size, centre = len(noise), sample.mean(0)
    white = solve_triangular(np.linalg.cholesky(noise), np.eye(size), lower=True).T
    moments, rows = covariance((x - centre) @ white for _, x in read())
    variances, axes = np.linalg.eigh(moments)
    # Noise alone would have its eigenvalues between these (Marchenko & Pastur 1967).
    low, high = (1 + np.array([-1, 1]) * (np.sqrt(size / rows) + MARGINS)) ** 2
    kept = np.flatnonzero(variances > high)[::-1]
    if rows < MIN_ROWS_PER_VALUE * size or variances[0] < low or not 0 < len(kept) <= size / 2:
        return None
    return Project(centre, white @ axes[:, kept])
