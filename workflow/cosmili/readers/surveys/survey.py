"""What is measured, of which galaxies, and how well."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.readers.surveys.redshifts import RedshiftDistribution

Statistic = Literal[
    "cl", "bandpower", "xi+", "xi-", "cosebis", "cl_gs", "cl_gg", "gammat", "wtheta"
]
Tracer = Literal["shear", "counts"]
Pair = tuple[int, int]

# The tracers of each statistic that is not of shear with shear.
WITH_COUNTS: dict[Statistic, tuple[Tracer, Tracer]] = {
    "cl_gs": ("counts", "shear"),
    "cl_gg": ("counts", "counts"),
    "gammat": ("counts", "shear"),
    "wtheta": ("counts", "counts"),
}
# The statistics that each value of the config's `statistic` stands for.
FAMILIES: dict[str, tuple[Statistic, ...]] = {
    "cl": ("cl", "cl_gs", "cl_gg"),
    "bandpower": ("bandpower",),
    "xi": ("xi+", "xi-", "gammat", "wtheta"),
    "cosebis": ("cosebis",),
}
# What is read of a file unless more is asked for.
USUAL: tuple[Statistic, ...] = ("cl", "bandpower", "xi+", "xi-")


def tracers_of(statistic: Statistic) -> tuple[Tracer, Tracer]:
    return WITH_COUNTS.get(statistic, ("shear", "shear"))


def ordered_pair(statistic: Statistic, first: int, second: int) -> Pair:
    """The pair in its usual order: the lens bin first or, of two of one kind, the lower."""
    alike = len(set(tracers_of(statistic))) == 1
    return (second, first) if alike and second < first else (first, second)


@dataclass(frozen=True, eq=False)
class Window:
    """A window function: an entry is the sum of `weights` times the statistic at `scales`."""

    scales: Array
    weights: Array


@dataclass(frozen=True)
class Entry:
    """One value of the data vector. Scales are multipoles, arcminutes, or the modes of COSEBIs."""

    statistic: Statistic
    pair: Pair  # bins, counted from zero
    scale: float
    edges: tuple[float, float] | None = None
    window: Window | None = None

    def __str__(self) -> str:
        return f"{self.statistic} of bins {self.pair[0] + 1}-{self.pair[1] + 1} at {self.scale:.4g}"

    def without_pair(self) -> Self:
        return replace(self, pair=(0, 0))

    @property
    def tracers(self) -> tuple[Tracer, Tracer]:
        return tracers_of(self.statistic)

    @property
    def extent(self) -> tuple[float, float]:
        if self.window:
            return float(self.window.scales.min()), float(self.window.scales.max())
        return self.edges or (self.scale, self.scale)

    def samples(self) -> tuple[Array, Array]:
        """The scales that it averages over, and their weights: the number of modes or of pairs."""
        if self.window:
            return self.window.scales, self.window.weights
        if not self.edges:
            return np.array([self.scale]), np.ones(1)
        nodes, weights = np.polynomial.legendre.leggauss(32)
        scales = np.interp(nodes, (-1, 1), self.edges)
        weights = weights * (scales + 0.5 if self.statistic in FAMILIES["cl"] else scales)
        return scales, weights / weights.sum()


@dataclass(frozen=True)
class Survey:
    bins: list[RedshiftDistribution]  # of the sources
    entries: list[Entry]
    covariance: Array | None = None
    values: Array = field(default_factory=lambda: np.empty(0))  # those that a file holds
    shape_noise: Array = field(default_factory=lambda: np.empty(0))  # of sources, then of lenses
    # For people: the part of the file behind each statistic, and behind "n(z)" and "covariance".
    origins: dict[str, str] = field(default_factory=dict)
    unused_nz: tuple[str, ...] = ()  # extensions that could supply missing bins
    lenses: list[RedshiftDistribution] = field(default_factory=list)

    @property
    def bin_counts(self) -> dict[str, int]:
        return {k: len(bins) for k, bins in (("source", self.bins), ("lens", self.lenses)) if bins}

    def in_one_series(self) -> list[Entry]:
        """The entries, with the lens bins numbered on from the last source bin."""
        first = {"shear": 0, "counts": len(self.bins)}
        return [
            replace(e, pair=(first[e.tracers[0]] + e.pair[0], first[e.tracers[1]] + e.pair[1]))
            for e in self.entries
        ]
