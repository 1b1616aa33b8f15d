"""The prior: draws, a log density, and a bijection of its support to the real line.

`theta` has one column for every parameter, fixed ones included. `latent` has one for every free
parameter: Φ⁻¹(F(θ)), with F the parameter's own distribution function. Independent parameters are
standard normal there, so networks and samplers see neither bounds nor units.
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial

import numpy as np
import scipy  # loads `special` on first use, which many jobs never reach

from cosmili.core.arrays import Array
from cosmili.core.constraints import margins, satisfied
from cosmili.core.expressions import names_used
from cosmili.core.marginals import Logarithmic, Marginal, Normal, Uniform, log_standard_normal
from cosmili.core.prior_blocks import CorrelatedBlock, FittedBlock

SPANNING_ROWS = 4096
# The share of the prior that its constraints leave is found from so many draws, or values.
COUNTED_ROWS, COUNTED_VALUES = 2**18, 2**23


class Prior:
    """Every method takes arrays with any leading shape and the parameters along the last axis."""

    def __init__(
        self,
        columns: dict[str, Marginal | float],
        correlations: Sequence[tuple[Sequence[str], Array]] = (),
        constraints: Sequence[str] = (),
    ) -> None:
        """`columns` gives each parameter's distribution, or its value if it is fixed."""
        free = {name: c for name, c in columns.items() if isinstance(c, Marginal)}
        self.names, self.constraints = list(columns), list(constraints)
        self.free_names = list(free)
        self.free_columns = [self.names.index(name) for name in free]
        self.marginals = list(free.values())
        self.dimensions = len(free)
        self.low = np.array([marginal.low for marginal in self.marginals], dtype=float)
        self.high = np.array([marginal.high for marginal in self.marginals], dtype=float)
        self._fixed = np.array([np.nan if name in free else c for name, c in columns.items()])
        normals = {name: c for name, c in free.items() if isinstance(c, Normal)}
        self.blocks: list[CorrelatedBlock | FittedBlock] = [
            CorrelatedBlock(
                [self.free_names.index(name) for name in names],
                [normals[name] for name in names],
                np.asarray(matrix, dtype=float),
            )
            for names, matrix in correlations
        ]

    def with_blocks(self, blocks: Sequence[CorrelatedBlock | FittedBlock]) -> "Prior":
        prior = copy(self)
        prior.blocks = [*self.blocks, *blocks]
        return prior

    @property
    def tied(self) -> list[list[int]]:
        """The groups of free parameters that depend on each other."""
        used = set().union(*map(names_used, self.constraints))
        cut = [index for index, name in enumerate(self.free_names) if name in used]
        return [block.indices for block in self.blocks] + [cut] * bool(cut)

    @cached_property
    def log_mass(self) -> float:
        """The log of the share of the uncut prior that satisfies the constraints."""
        if not self.constraints:
            return 0.0
        rng, count = np.random.default_rng(0), min(COUNTED_ROWS, COUNTED_VALUES // len(self.names))
        theta = self._uncut(rng.random((count, self.dimensions)), self._redraws(rng))
        with np.errstate(divide="ignore"):
            return float(np.log(self.satisfies(theta).mean()))

    def satisfies(self, theta: Array) -> Array:
        return satisfied(self.constraints, self.names, theta)

    def margins(self, theta: Array) -> dict[str, Array]:
        return margins(self.constraints, self.names, theta)

    def with_fixed(self, free: Array) -> Array:
        """Rows of theta from the values of the free parameters."""
        theta = np.tile(self._fixed, (*free.shape[:-1], 1))
        theta[..., self.free_columns] = free
        return theta

    def from_latent(self, latent: Array) -> Array:
        free = self._each("from_latent", np.asarray(latent, dtype=float))
        return self.with_fixed(np.clip(free, self.low, self.high))

    def to_latent(self, theta: Array) -> Array:
        return self._each("to_latent", np.asarray(theta, dtype=float)[..., self.free_columns])

    def natural(self, theta: Array) -> Array:
        """The free parameters, as logarithms where their priors are stated in those."""
        free = theta[..., self.free_columns]
        with np.errstate(divide="ignore"):
            return np.log(
                free, out=free, where=[isinstance(m, Logarithmic) for m in self.marginals]
            )

    def normal_covariance(self) -> Array:
        """The covariance of the free parameters, if all are normal and have no bounds."""
        correlation = np.eye(self.dimensions)
        for block in self.blocks:
            assert isinstance(block, CorrelatedBlock)
            correlation[np.ix_(block.indices, block.indices)] = block.correlation
        sds = [marginal.sd for marginal in self.marginals if isinstance(marginal, Normal)]
        return correlation * np.outer(sds, sds)

    def contains(self, theta: Array) -> Array:
        free = theta[..., self.free_columns]
        return np.all((free >= self.low) & (free <= self.high), axis=-1) & self.satisfies(theta)

    def reach(self, count: int) -> tuple[Array, Array]:
        """The lowest and highest value of each free parameter to expect among `count` draws.

        A uniform or log-uniform parameter reaches its bounds.
        """
        extreme = np.full(self.dimensions, scipy.special.ndtri(1 / (count + 1)))
        flat = [isinstance(getattr(m, "base", m), Uniform) for m in self.marginals]
        low, high = self._each("from_latent", np.stack([extreme, -extreme]))
        return np.where(flat, self.low, low), np.where(flat, self.high, high)

    def span(self, count: int) -> Array:
        """Rows of theta all over `reach(count)`, many of them on its edges and in its corners."""
        unit = np.random.default_rng(0).uniform(-0.5, 1.5, (SPANNING_ROWS, self.dimensions))
        low, high = self.reach(count)
        return self.with_fixed(np.clip(low + unit * (high - low), low, high))

    def log_density(self, theta: Array) -> Array:
        free = theta[..., self.free_columns]
        density = self._each("log_density", free).sum(axis=-1) + self._log_dependence(free)
        return np.where(self.contains(theta) & ~np.isnan(density), density - self.log_mass, -np.inf)

    def latent_log_density(self, latent: Array) -> Array:
        density = log_standard_normal(latent).sum(axis=-1)
        if self.blocks:
            density += self._log_dependence(self._each("from_latent", latent))
        if self.constraints:
            inside = self.satisfies(self.from_latent(latent))
            return np.where(inside, density - self.log_mass, -np.inf)
        return density

    def from_unit(self, unit: Array, redraw: Callable[[Array, int], Array]) -> Array:
        """Map rows of the unit cube, of shape (n, dimensions), to rows of theta.

        A truncated correlated Gaussian has no such map, nor has a prior with constraints. So rows
        are rejected until they fall within: `redraw(rows, attempt)` gives new uniform points.
        """
        theta, first = self._uncut(unit, redraw), 0
        rows = np.flatnonzero(~self.satisfies(theta))
        while rows.size:
            # Each pass has attempts of its own, so that no row depends on which others are redrawn.
            first += 2**32
            theta[rows] = self._uncut(redraw(rows, first), partial(_later, redraw, rows, first + 1))
            rows = rows[~self.satisfies(theta[rows])]
        return theta

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.from_unit(rng.random((count, self.dimensions)), self._redraws(rng))

    def _redraws(self, rng: np.random.Generator) -> Callable[[Array, int], Array]:
        return lambda rows, attempt: rng.random((len(rows), self.dimensions))

    def _uncut(self, unit: Array, redraw: Callable[[Array, int], Array]) -> Array:
        free = np.clip(self._each("from_latent", scipy.special.ndtri(unit)), self.low, self.high)
        for block in self.blocks:
            values = block.from_unit(unit[:, block.indices])
            rows, attempt = np.flatnonzero(~block.contains(values)), 0
            while rows.size:
                values[rows] = block.from_unit(redraw(rows, attempt)[:, block.indices])
                rows, attempt = rows[~block.contains(values[rows])], attempt + 1
            free[:, block.indices] = values
        return self.with_fixed(free)

    def _each(self, method: str, values: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            columns = [getattr(m, method)(values[..., i]) for i, m in enumerate(self.marginals)]
        return np.stack(columns, axis=-1)

    def _log_dependence(self, free: Array) -> Array | float:
        return sum(block.log_dependence(free[..., block.indices]) for block in self.blocks)


def _later(
    redraw: Callable[[Array, int], Array], rows: Array, first: int, again: Array, attempt: int
) -> Array:
    return redraw(rows[again], first + attempt)
