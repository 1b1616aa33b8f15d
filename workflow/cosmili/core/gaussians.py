"""A mixture of Gaussians as the density of a chain."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from cosmili.core.arrays import Array

MOST_COMPONENTS, MOST_POINTS, PATIENCE = 16, 20_000, 2


@dataclass(frozen=True)
class Gaussians:
    shares: Array  # (components,)
    means: Array  # (components, d)
    choleskys: Array  # (components, d, d)

    @classmethod
    def fit(cls, points: Array, independent: float) -> Self:
        """Fits a mixture to equally weighted points whose effective number is `independent`.

        It takes as many components as the Bayesian information criterion allows.
        """
        from sklearn.mixture import GaussianMixture

        points, d = points[:: -(-len(points) // MOST_POINTS)], points.shape[1]
        centre, root = points.mean(0), np.linalg.cholesky(np.atleast_2d(np.cov(points.T)))
        white, size = np.linalg.solve(root, (points - centre).T).T, min(independent, len(points))
        fits, costs = [], list[float]()
        for count in (1, 2, 3, 4, 6, 8, 12, MOST_COMPONENTS):
            fits.append(fit := GaussianMixture(count, tol=3e-4, max_iter=500, random_state=0))
            price = count * (d + 1) * (d + 2) / 2 * np.log(size)
            costs.append(price - 2 * size * fit.fit(white).score(white))
            if len(costs) - 1 - np.argmin(costs) >= PATIENCE:
                break
        best = fits[np.argmin(costs)]
        roots = root @ np.linalg.cholesky(best.covariances_)
        return cls(best.weights_, centre + best.means_ @ root.T, roots)

    def log_density(self, points: Array) -> Array:
        """The log density at points of any leading shape."""
        terms = []
        for share, mean, root in zip(self.shares, self.means, self.choleskys, strict=True):
            white = (points - mean) @ np.linalg.inv(root).T
            height = np.log(share) - np.log(np.diag(root) * np.sqrt(2 * np.pi)).sum()
            terms.append(height - (white**2).sum(axis=-1) / 2)
        return scipy.special.logsumexp(terms, axis=0)

    def from_unit(self, unit: Array) -> Array:
        """Maps rows of the unit cube to draws. The first column also picks the component."""
        ends = np.cumsum(self.shares)
        chosen = np.minimum(np.searchsorted(ends, unit[:, 0]), len(ends) - 1)
        first = np.clip((ends[chosen] - unit[:, 0]) / self.shares[chosen], 1e-16, 1 - 1e-16)
        normal = scipy.special.ndtri(np.column_stack([first, unit[:, 1:]]))
        return self.means[chosen] + (self.choleskys[chosen] * normal[:, None]).sum(axis=-1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.from_unit(rng.random((count, self.means.shape[1])))
