"""What galaxies trace: each kind gives a kernel W(χ) for each of its bins."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology import background
from cosmili.cosmology.parameters import Values
from cosmili.cosmology.upstream import Cosmology, constants
from cosmili.readers.surveys.redshifts import RedshiftDistribution
from cosmili.simulators.lensing.parameters import per_bin
from cosmili.simulators.lensing.sources import Sources


class Cells(NamedTuple):
    """Thin shells along the line of sight."""

    edges: Array  # in ln(1 + z)

    @property
    def centres(self) -> Array:
        return ((np.sqrt(self.edges[1:]) + np.sqrt(self.edges[:-1])) / 2) ** 2

    @property
    def z(self) -> Array:
        return np.expm1(self.centres)

    def distances(self, cosmo: Cosmology) -> tuple[jax.Array, jax.Array]:
        """The comoving distance χ of each shell, and its thickness."""
        chi, slope = background.distance(cosmo, self.z)
        return chi, slope * np.diff(self.edges)


class Tracer:
    shift = "dz"  # the stem of the parameters that shift its bins

    def __init__(
        self, bins: Sequence[RedshiftDistribution], cells: Cells, max_shift: float
    ) -> None:
        self.sources, self.cells = Sources(bins, max_shift), cells

    def kernels(self, cosmo: Cosmology, given: Values) -> jax.Array:
        """W for each bin and cell."""
        raise NotImplementedError

    def shares(self, given: Values) -> jax.Array:
        """The share of each bin's galaxies in each cell."""
        edges = np.expm1(self.cells.edges)
        if (shifts := self.per_bin(self.shift, given)) is None:
            return jnp.asarray(self.sources.shares(edges))
        return self.sources.shifted_shares(edges, shifts)

    def per_bin(self, stem: str, given: Values) -> jax.Array | None:
        """Each bin's parameter STEM_N, or else the shared STEM. None if no bin has either."""
        names = per_bin(stem, len(self.sources))
        if not given.keys() & {stem, *names}:
            return None
        return jnp.array([given.get(name, given.get(stem, 0.0)) for name in names])


class Counts(Tracer):
    """The density of galaxies with a linear bias b: W = b n(χ)."""

    shift = "dz_lens"

    def kernels(self, cosmo: Cosmology, given: Values) -> jax.Array:
        bias = self.per_bin("b", given)
        assert bias is not None
        return bias[:, None] * self.shares(given) / self.cells.distances(cosmo)[1]


class Shear(Tracer):
    """The shapes of galaxies: lensing and intrinsic alignments, times 1 + m."""

    def __init__(
        self, bins: Sequence[RedshiftDistribution], cells: Cells, max_shift: float, pivot: float
    ) -> None:
        super().__init__(bins, cells, max_shift)
        self._log_ratio = np.log((1 + cells.z) / (1 + pivot))

    def kernels(self, cosmo: Cosmology, given: Values) -> jax.Array:
        shares = self.shares(given)
        kernels = self._lensing(cosmo, shares)
        if (response := self.alignment(cosmo, given)) is not None:
            kernels += shares * response / self.cells.distances(cosmo)[1]
        if (bias := self.per_bin("m", given)) is not None:
            kernels *= 1 + bias[:, None]
        return kernels

    def alignment(self, cosmo: Cosmology, given: Values) -> jax.Array | None:
        """The response of shapes to density in each bin and cell: the nonlinear alignment model."""
        if (amplitudes := self.per_bin("A_IA", given)) is None:
            return None
        evolution = jnp.exp(given.get("eta_IA", 0.0) * self._log_ratio)
        strength = constants.C_1 * constants.rhocrit * cosmo.Omega_m
        return jnp.outer(amplitudes, -strength * evolution / background.growth(cosmo, self.cells.z))

    def empty_beam(self, cosmo: Cosmology, shares: jax.Array) -> jax.Array:
        """Minus the convergence along a line of sight without matter, for each row of `shares`."""
        return self._lensing(cosmo, shares) @ self.cells.distances(cosmo)[1]

    def _lensing(self, cosmo: Cosmology, shares: jax.Array) -> jax.Array:
        """W = 3/2 Ω_m (H₀/c)² (1 + z) χ ∫ dz′ n(z′) (1 − χ/χ′), over the sources behind χ."""
        chi, thickness = self.cells.distances(cosmo)
        behind, inverse = jax.lax.cumsum(jnp.stack([shares, shares / chi]), axis=2, reverse=True)
        own = shares * thickness / 12  # the Euler-Maclaurin term of the sums' lower limit
        strength = 1.5 * cosmo.Omega_m / constants.rh**2
        return strength * (1 + self.cells.z) * (chi * (behind - chi * inverse) + own)
