"""Angular power spectra of shear and alignments in the Limber approximation:

    C_ij(ℓ) = ∫ dχ W_i(χ) W_j(χ) P((ℓ + ½) / χ, z) / χ²

The kernels W are rough but cheap, and P is smooth but costly. So the kernels are summed over fine
cells, against the spline through P at a few nodes. Both are laid out in ln(1 + z), which is
roughly proportional to distance.
"""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology import background
from cosmili.cosmology.grids import FocusedGrid
from cosmili.cosmology.halofit import halofit
from cosmili.cosmology.linear_power import LinearSpectrum
from cosmili.cosmology.upstream import Cosmology, constants
from cosmili.simulators.lensing.parameters import per_bin
from cosmili.simulators.lensing.sources import Sources


class Limber:
    """Spectra of the pairs of bins in `pairs`, without the spin factor of shear."""

    def __init__(
        self, sources: Sources, pairs: Array, ell: Array, alignment_pivot: float, resolution: float
    ) -> None:
        self.sources, self.pairs, self.ell = sources, pairs, ell
        self.alignment_pivot = alignment_pivot
        edges = sources.cell_edges()
        cells = ((np.sqrt(edges[1:]) + np.sqrt(edges[:-1])) / 2) ** 2
        typical = np.mean(sources.shares(np.expm1(edges)) @ cells)
        # Lenses lie about half way to the sources. The step there follows the acoustic peaks even
        # of a universe with hardly any dark matter.
        grid = FocusedGrid(
            low=typical / 120,
            high=edges[-1],
            focus=0.55 * typical,
            width=1.5,
            fine=0.055 / resolution,
            coarse=0.9 / resolution,
        )
        self.z_edges, self.z_cells, self.z_nodes = map(np.expm1, (edges, cells, grid.nodes))
        self.widths = np.diff(edges)
        # Before the first node, the integrand falls to zero with the distance.
        self.spline = grid.basis(np.log(cells)) * np.minimum(cells / grid.low, 1)[:, None]

    def __call__(self, cosmo: Cosmology, given: Mapping[str, jax.Array]) -> jax.Array:
        """An array of shape (pairs, multipoles)."""
        z = np.concatenate([self.z_nodes, self.z_cells])
        at_nodes, at_cells = slice(len(self.z_nodes)), slice(len(self.z_nodes), None)
        chi, slope = background.distance(cosmo, z)
        growth = background.growth(cosmo, z if "A_IA" in given else self.z_nodes)
        thickness = slope[at_cells] * self.widths

        shares = self.shares(given)
        kernels = self._lensing(cosmo, shares, chi[at_cells], thickness)
        if "A_IA" in given:
            kernels += shares * (self._alignment(cosmo, given) / (growth[at_cells] * thickness))
        if (bias := self.per_bin("m", given)) is not None:
            kernels *= 1 + bias[:, None]
        products = jnp.stack([kernels[i] * kernels[j] * thickness for i, j in self.pairs])

        chi, multipoles = chi[at_nodes], self.ell + 0.5
        matter = background.matter_fraction(cosmo, 1 / (1 + self.z_nodes))
        variance = (cosmo.sigma8 * growth[at_nodes]) ** 2
        power = halofit(LinearSpectrum.of(cosmo), multipoles, chi, variance, matter, cosmo.w0)
        return (products @ self.spline * chi) @ power.T * (2 * np.pi**2 / multipoles**3)

    def empty_beam(self, cosmo: Cosmology, shares: jax.Array) -> jax.Array:
        """Minus the convergence along a line of sight without matter, for each row of `shares`."""
        chi, slope = background.distance(cosmo, self.z_cells)
        thickness = slope * self.widths
        return self._lensing(cosmo, shares, chi, thickness) @ thickness

    def mean_alignment(self, cosmo: Cosmology, given: Mapping[str, jax.Array]) -> jax.Array:
        """The response of each bin's shapes to a uniform overdensity of 1."""
        growth = background.growth(cosmo, self.z_cells)
        return self.shares(given) @ (self._alignment(cosmo, given) / growth)

    def shares(self, given: Mapping[str, jax.Array]) -> jax.Array:
        """Of each bin's galaxies, in each cell."""
        if (shifts := self.per_bin("dz", given)) is None:
            return jnp.asarray(self.sources.shares(self.z_edges))
        return self.sources.shifted_shares(self.z_edges, shifts)

    def _lensing(
        self, cosmo: Cosmology, shares: jax.Array, chi: jax.Array, thickness: jax.Array
    ) -> jax.Array:
        """W = 3/2 Ω_m (H₀/c)² (1 + z) χ ∫ dz′ n(z′) (1 − χ/χ′), over the sources behind χ."""
        behind, inverse = jax.lax.cumsum(jnp.stack([shares, shares / chi]), axis=2, reverse=True)
        own = shares * thickness / 12  # the Euler-Maclaurin term of the sums' lower limit
        strength = 1.5 * cosmo.Omega_m / constants.rh**2
        return strength * (1 + self.z_cells) * (chi * (behind - chi * inverse) + own)

    def _alignment(self, cosmo: Cosmology, given: Mapping[str, jax.Array]) -> jax.Array:
        """D(z) times the response of shapes to density, in the nonlinear alignment model."""
        log_ratio = np.log((1 + self.z_cells) / (1 + self.alignment_pivot))
        amplitude = given["A_IA"] * jnp.exp(given.get("eta_IA", 0.0) * log_ratio)
        return -amplitude * constants.C_1 * constants.rhocrit * cosmo.Omega_m

    def per_bin(self, stem: str, given: Mapping[str, jax.Array]) -> jax.Array | None:
        names = per_bin(stem, len(self.sources))
        if not given.keys() & names:
            return None
        return jnp.array([given.get(name, 0.0) for name in names])
