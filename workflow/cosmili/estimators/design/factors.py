"""The density of parameters that depend on each other, with its form chosen by cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators.design.axes import Axis
from cosmili.estimators.design.regions import regions
from cosmili.estimators.design.shapes import Blend, Even, Shape, clouds, in_cube
from cosmili.sampling.weights import normalised

Family = Callable[[Array], Iterator[Shape]]  # its fits to some points, from the simplest on

FAMILIES: list[Family] = [
    *(partial(regions, degree=degree) for degree in (0, 2)),
    *(partial(clouds, warped=warped) for warped in (False, True)),
]
FOLDS, MAX_POINTS = 4, 4000
# A fit must gain so many nats on a simpler one, over all the points. A family has so many tries.
MIN_GAIN, PATIENCE = 2.0, 2
PLAUSIBLE = 1.5  # another family's best is a rival unless it loses by so many standard errors
# The simulations end where their density is this share of that at their sparsest few.
SPARSEST, MIN_SPARSEST, THINNING = 0.005, 10, 0.6


@dataclass(frozen=True)
class Factor:
    """Its methods take all the latent coordinates, of shape (n, d)."""

    columns: list[int]
    axes: list[Axis]
    shape: Shape
    floor: float = -np.inf  # the log density on the unit cube below which there is no simulation
    rivals: tuple[Shape, ...] = ()  # of other forms, which the points do not rule out

    def unit(self, latent: Array) -> Array:
        pairs = zip(self.axes, self.columns, strict=True)
        return np.column_stack([axis.to_unit(latent[:, column]) for axis, column in pairs])

    def log_density(self, latent: Array, floored: bool = False) -> Array:
        unit, pairs = self.unit(latent), zip(self.axes, self.columns, strict=True)
        inside, density = in_cube(unit), np.full(len(unit), -np.inf)
        own = self.shape.log_density(unit[inside])
        density[inside] = np.maximum(own, self.floor) if floored else own
        density[inside] += sum(axis.log_slope(latent[inside, column]) for axis, column in pairs)
        return density

    def is_gap(self, latent: Array) -> Array:
        """Whether each point is within the simulations' ranges, and yet where there are none."""
        unit = self.unit(latent)
        gap = in_cube(unit)
        gap[gap] = self.shape.log_density(unit[gap]) < self.floor
        return gap

    def error(self, latent: Array, values: Array) -> Array:
        """That of the means of `values` (n, k) at points that were divided by this density: a
        jackknife over the folds, or the largest move that a rival would make."""
        if not isinstance(self.shape, Blend):
            return np.zeros(values.shape[1])
        unit, folds = self.unit(latent).clip(0, 1), len(self.shape.parts)
        shapes = self.shape, *self.shape.parts, *self.rivals
        each = np.maximum([shape.log_density(unit) for shape in shapes], self.floor)
        means = np.array([normalised(each[0] - other) @ values for other in each])
        jackknife = np.sqrt(folds - 1) * means[1 : 1 + folds].std(axis=0)
        return np.max([jackknife, *np.abs(means[1 + folds :] - means[0])], axis=0)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Of its own columns."""
        pairs = zip(self.axes, self.shape.draw(count, rng).T, strict=True)
        return np.column_stack([axis.to_latent(unit) for axis, unit in pairs])


def fit_factor(latent: Array, columns: list[int], axes: list[Axis]) -> Factor:
    even = Factor(columns, axes, Even(len(columns)))
    if len(columns) == 1 and axes[0].is_even(latent[:, columns[0]]):
        return even
    unit = even.unit(np.random.default_rng(0).permutation(latent)[:MAX_POINTS]).clip(0, 1)
    best = Trial((), np.zeros(len(unit)))  # the even density
    trials = [trial for family in FAMILIES if (trial := _best_of(family, unit))]
    for trial in trials:
        best = trial if trial.beats(best) else best
    if not best.fits:
        return even
    # The very fits that were tested: a new one to all the points might find another optimum.
    shape = Blend(best.fits)
    place = min(max(int(SPARSEST * len(unit)), MIN_SPARSEST), len(unit) // 4)
    floor = np.sort(shape.log_density(unit))[place] + np.log(THINNING)
    rivals = (Blend(t.fits) for t in trials if t is not best and not best.beats(t, PLAUSIBLE))
    return Factor(columns, axes, shape, floor, tuple(rivals))


@dataclass(frozen=True)
class Trial:
    fits: tuple[Shape, ...]  # each without one fold
    scores: Array  # the log density of every point, by the fit that did not see it

    def beats(self, other: "Trial", errors: float = 0) -> bool:
        gains = self.scores - other.scores
        return bool(gains.sum() > max(MIN_GAIN, errors * gains.std() * np.sqrt(len(gains))))


def _best_of(family: Family, unit: Array) -> Trial | None:
    folds = [np.arange(len(unit)) % FOLDS == fold for fold in range(FOLDS)]
    best, misses = None, 0
    for fits in zip(*(family(unit[~fold]) for fold in folds), strict=False):
        pairs = zip(fits, folds, strict=True)
        trial = Trial(fits, np.concatenate([fit.log_density(unit[fold]) for fit, fold in pairs]))
        best, misses = (trial, 0) if best is None or trial.beats(best) else (best, misses + 1)
        if misses == PATIENCE:
            break
    return best
