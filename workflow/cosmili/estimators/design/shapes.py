"""Densities on the unit cube: the even one, and mixtures of Gaussians for smooth clouds."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.marginals import log_standard_normal

COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16)
MIN_POINTS_PER_COMPONENT = 20
MARGIN = 1e-4  # nearer to a face than this, a warped mixture has no points to go by


class Shape(Protocol):
    def log_density(self, unit: Array) -> Array:
        """Of points (n, d) within the cube."""

    def draw(self, count: int, rng: np.random.Generator) -> Array: ...


@dataclass(frozen=True)
class Even:
    dimensions: int

    def log_density(self, unit: Array) -> Array:
        return np.zeros(len(unit))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.random((count, self.dimensions))


@dataclass(frozen=True)
class Cloud:
    """If `warped`, the Gaussians are in Φ⁻¹ of the coordinates. Otherwise the cube cuts them."""

    shares: Array
    means: Array
    roots: Array  # Cholesky's, of the covariances
    warped: bool
    log_mass: float = 0.0  # within the cube

    def log_density(self, unit: Array) -> Array:
        points = _warp(unit) if self.warped else unit
        terms = [
            np.log(share / np.diag(root).prod())
            + log_standard_normal((points - mean) @ np.linalg.inv(root).T).sum(axis=1)
            for share, mean, root in zip(self.shares, self.means, self.roots, strict=True)
        ]
        offset = log_standard_normal(points).sum(axis=1) if self.warped else self.log_mass
        return np.logaddexp.reduce(terms) - offset

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        found = self.within(count, rng)
        while len(found) < count:
            found = np.vstack([found, self.within(count, rng)])
        return found[:count]

    def within(self, tries: int, rng: np.random.Generator) -> Array:
        parts = zip(rng.multinomial(tries, self.shares), self.means, self.roots, strict=True)
        drawn = [mean + rng.normal(size=(n, len(mean))) @ root.T for n, mean, root in parts]
        points = rng.permutation(np.vstack(drawn))
        return scipy.special.ndtr(points) if self.warped else points[in_cube(points)]


@dataclass(frozen=True)
class Blend:
    """Of equal parts."""

    parts: tuple[Shape, ...]

    def log_density(self, unit: Array) -> Array:
        each = [part.log_density(unit) for part in self.parts]
        return np.logaddexp.reduce(each) - np.log(len(each))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        share = -(-count // len(self.parts))
        return rng.permutation(np.vstack([part.draw(share, rng) for part in self.parts]))[:count]


def in_cube(unit: Array) -> Array:
    return np.all((unit >= 0) & (unit <= 1), axis=-1)


def clouds(unit: Array, *, warped: bool) -> Iterator[Shape]:
    """Fits with more and more components."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    points, tries = _warp(unit) if warped else unit, 20_000
    for count in COMPONENTS:
        if count > max(len(unit) / MIN_POINTS_PER_COMPONENT, 1):
            return
        mixture = GaussianMixture(count, init_params="k-means++", max_iter=60, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # cross-validation judges it
            mixture.fit(points)
        fitted = mixture.weights_, mixture.means_, np.linalg.cholesky(mixture.covariances_), warped
        inside = tries if warped else len(Cloud(*fitted).within(tries, np.random.default_rng(0)))
        yield Cloud(*fitted, float(np.log(inside / tries)))


def _warp(unit: Array) -> Array:
    return scipy.special.ndtri(unit.clip(MARGIN, 1 - MARGIN))
