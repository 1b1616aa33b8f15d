"""Groups of parameters that depend on each other under the prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # loads `special` on first use, which many jobs never reach

from cosmili.core.arrays import Array
from cosmili.core.gaussians import Gaussians
from cosmili.core.marginals import Marginal, Normal, log_standard_normal


@dataclass(frozen=True)
class CorrelatedBlock:
    """Normal parameters tied by a correlation matrix, and cut to the box of their bounds."""

    indices: list[int]  # among the free parameters
    normals: list[Normal]
    correlation: Array

    @cached_property
    def cholesky(self) -> Array:
        return np.linalg.cholesky(self.correlation)

    @cached_property
    def log_mass(self) -> float:
        """The log of the share of the uncut Gaussian that lies within the bounds."""
        if not any(normal.truncated for normal in self.normals):
            return 0.0
        from scipy.stats import multivariate_normal

        low, high = np.transpose([n.standardise(np.array([n.low, n.high])) for n in self.normals])
        mass = multivariate_normal.cdf(high, cov=self.correlation, lower_limit=low, rng=0)
        return float(np.log(max(mass, np.finfo(float).tiny)))

    def from_unit(self, unit: Array) -> Array:
        """Maps rows of the unit cube to draws of the uncut Gaussian."""
        # Not by BLAS, whose last digit depends on the number of rows, and so on the shard size.
        z = sum(
            normal[:, None] * column
            for normal, column in zip(scipy.special.ndtri(unit).T, self.cholesky.T, strict=True)
        )
        return np.array([n.sd for n in self.normals]) * z + [n.mean for n in self.normals]

    def contains(self, values: Array) -> Array:
        low, high = [n.low for n in self.normals], [n.high for n in self.normals]
        return np.all((values >= low) & (values <= high), axis=-1)

    def log_dependence(self, values: Array) -> Array:
        """The joint log density less the sum of the parameters' own."""
        z = (values - [n.mean for n in self.normals]) / [n.sd for n in self.normals]
        white = z @ np.linalg.inv(self.cholesky).T
        log_determinant = np.log(np.diag(self.cholesky)).sum()
        constant = sum(n.log_mass for n in self.normals) - self.log_mass - log_determinant
        return 0.5 * (z**2 - white**2).sum(axis=-1) + constant


@dataclass(frozen=True)
class FittedBlock:
    """Parameters whose joint density is a mixture, in the latent space of their own priors."""

    indices: list[int]  # among the free parameters
    marginals: list[Marginal]
    mixture: Gaussians

    def from_unit(self, unit: Array) -> Array:
        pairs = zip(self.marginals, self.mixture.from_unit(unit).T, strict=True)
        return np.column_stack([each.from_latent(latent) for each, latent in pairs])

    def contains(self, values: Array) -> Array:
        return np.ones(values.shape[:-1], dtype=bool)

    def log_dependence(self, values: Array) -> Array:
        """The joint log density less the sum of the parameters' own."""
        with np.errstate(divide="ignore", invalid="ignore"):
            columns = [each.to_latent(values[..., i]) for i, each in enumerate(self.marginals)]
        latent = np.stack(columns, axis=-1)
        return self.mixture.log_density(latent) - log_standard_normal(latent).sum(axis=-1)
