"""Densities on the unit cube that are smooth but for steps: bands, holes and nested regions.

Gaussians would fill such a region with ripples, and every ripple would move a reweighted posterior.
Here the log density is a polynomial trend, plus a step into each of a few areas. An area has one or
several walls, each a sigmoid across a quadric.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.estimators.design.frame import Frame
from cosmili.estimators.design.shapes import Shape
from cosmili.estimators.design.walls import best_box, best_quadric
from cosmili.sampling.weights import log_sum_exp, normalised

MAX_DIMENSIONS, MAX_STEPS = 6, 6
# Points of the integral over the cube. Another set normalises the fit, which may have exploited the
# gaps between the first.
NODES_TO_FIT, NODES_TO_NORMALISE, NODES_PER_DRAW = 2048, 8192, 16
# The usual sizes of the coefficients, as the widths of their Gaussian priors. A wall's grows as
# √points: a sharper one would hug those that it was fitted to, and shut out the next.
TREND, HEIGHT, SHARPNESS = 3.0, 5.0, 0.4
ITERATIONS = 80


@dataclass(frozen=True)
class Region:
    frame: Frame
    trend: Array  # of the first few terms
    heights: Array  # (steps,)
    walls: Array  # (walls, terms): each is where its quadratic changes sign
    steps: Array  # (walls,), rising: the step that each belongs to
    log_mass: float = 0.0

    def log_density(self, unit: Array) -> Array:
        return self.of_terms(self.frame.terms(unit))[0] - self.log_mass

    def of_terms(self, terms: Array) -> tuple[Array, Array, Array]:
        """The log density but for a constant, how far up each step and within each wall."""
        within, up = (
            0.5 + 0.5 * np.tanh(self.walls @ terms.T),
            np.ones((len(self.heights), len(terms))),
        )
        for step, row in zip(self.steps, within, strict=True):
            up[step] *= row
        return terms[:, : len(self.trend)] @ self.trend + self.heights @ up, up, within

    def with_step(self, height: float, walls: Array) -> "Region":
        steps = np.append(self.steps, [len(self.heights)] * len(walls))
        heights, walls = np.append(self.heights, height), np.vstack([self.walls, walls])
        return replace(self, heights=heights, walls=walls, steps=steps)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        size = max(NODES_PER_DRAW * count, NODES_TO_NORMALISE)
        unit, log_weights = self.frame.nodes(rng.random((size, len(self.frame.mean))))
        return rng.choice(unit, count, p=normalised(log_weights + self.log_density(unit)))


def regions(unit: Array, *, degree: int) -> Iterator[Shape]:
    """Fits with a trend of this degree, and with more and more steps."""
    from scipy.stats import qmc

    dimensions, rng = unit.shape[1], np.random.default_rng(0)
    if dimensions > MAX_DIMENSIONS:
        return
    covariance = np.atleast_2d(np.cov(unit.T)) + 1e-10 * np.eye(dimensions)
    frame, sobol = (
        Frame(unit.mean(axis=0), np.linalg.cholesky(covariance)),
        qmc.Sobol(dimensions, rng=0),
    )
    finer, finer_weights = frame.nodes(sobol.random(NODES_TO_NORMALISE))
    nodes, log_weights = frame.nodes(sobol.random(NODES_TO_FIT))
    terms = np.asfortranarray(frame.terms(np.vstack([unit, nodes])))
    trend = np.zeros([1, 1 + dimensions, terms.shape[1]][degree])
    starts = [Region(frame, trend, np.zeros(0), np.zeros((0, terms.shape[1])), np.zeros(0, int))]
    for _ in range(MAX_STEPS + 1):
        fits = (_optimised(start, terms, log_weights) for start in starts)
        region = min(fits, key=lambda fit: fit[0])[1]
        log_mass = log_sum_exp(finer_weights + region.log_density(finer))
        yield replace(region, log_mass=float(log_mass))
        due = len(unit) * normalised(region.of_terms(terms[len(unit) :])[0] + log_weights)
        starts = [region.with_step(*best_quadric(frame, terms, due, rng))]
        # A box along the parameters, and a band across the points' thinnest direction.
        for axes in [frame.root, np.linalg.svd(frame.root).Vh[-1:]][:dimensions]:
            starts.append(region.with_step(*best_box(axes, terms, due)))


def _optimised(start: Region, terms: Array, log_weights: Array) -> tuple[float, Region]:
    """With its loss. `terms` are those of the points, and then those of the nodes."""
    count, parts = len(terms) - len(log_weights), (start.trend, start.heights, start.walls.ravel())
    sizes = [len(part) for part in parts]
    widths = np.repeat([TREND, HEIGHT, SHARPNESS * np.sqrt(count)], sizes)

    def unpacked(scaled: Array) -> Region:
        trend, heights, walls = np.split(scaled * widths, np.cumsum(sizes)[:2])
        return replace(start, trend=trend, heights=heights, walls=walls.reshape(start.walls.shape))

    def loss(scaled: Array) -> tuple[float, Array]:
        region = unpacked(scaled)
        values, up, within = region.of_terms(terms)
        at_nodes = values[count:] + log_weights
        log_mass = log_sum_exp(at_nodes)
        pull = np.concatenate([-np.ones(count), count * np.exp(at_nodes - log_mass)])
        across = (2 * (region.heights[:, None] * up * pull)[region.steps] * (1 - within)) @ terms
        gradient = np.concatenate([pull @ terms[:, : sizes[0]], up @ pull, across.ravel()])
        value = count * log_mass - values[:count].sum() + scaled @ scaled / 2
        return value, gradient * widths + scaled

    options = {"maxiter": ITERATIONS, "ftol": 1e-5}
    first = np.concatenate(parts) / widths
    found = scipy.optimize.minimize(loss, first, jac=True, method="L-BFGS-B", options=options)
    return found.fun, unpacked(found.x)
