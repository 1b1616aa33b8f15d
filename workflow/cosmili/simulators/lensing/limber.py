"""Angular power spectra of any two tracers in the Limber approximation:

    C_ij(ℓ) = ∫ dχ W_i(χ) W_j(χ) P((ℓ + ½) / χ, z) / χ²

The kernels W are rough but cheap, and P is smooth but costly. So the kernels are summed over fine
cells, against the spline through P at a few nodes. Both are laid out in ln(1 + z), which is
roughly proportional to distance.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology import background
from cosmili.cosmology.flat import Universe
from cosmili.cosmology.grids import FocusedGrid
from cosmili.cosmology.parameters import Values
from cosmili.readers.surveys.redshifts import RedshiftDistribution
from cosmili.simulators.lensing.settings import SpectraSettings
from cosmili.simulators.lensing.sources import Sources
from cosmili.simulators.lensing.tracers import Cells, Counts, Shear, Tracer

# Lenses lie about half way to the sources.
LENS_DISTANCE = 0.55


class Limber:
    """Spectra of `pairs`, without the spin factors of shear. The lens bins follow the sources."""

    def __init__(
        self,
        settings: SpectraSettings,
        sources: Sequence[RedshiftDistribution],
        lenses: Sequence[RedshiftDistribution],
        pairs: Array,
        ell: Array,
        resolution: float,
    ) -> None:
        self.pairs, self.ell, room = pairs, ell, settings.max_shift
        galaxies = Sources([*sources, *lenses], room)
        self._cells = cells = Cells(galaxies.cell_edges())
        self.tracers: list[Tracer] = []
        if sources:
            self.tracers.append(Shear(sources, cells, room, settings.alignment_pivot))
        if lenses:
            self.tracers.append(Counts(lenses, cells, room))
        depths = galaxies.shares(np.expm1(cells.edges)) @ cells.centres
        depths[len(sources) :] /= LENS_DISTANCE
        # The step at the focus follows the acoustic peaks even of a universe with hardly any dark
        # matter.
        grid = FocusedGrid(
            low=depths.mean() / 120,
            high=cells.edges[-1],
            focus=LENS_DISTANCE * depths.mean(),
            width=1.5,
            fine=0.055 / resolution,
            coarse=0.9 / resolution,
        )
        self._z = np.expm1(grid.nodes)
        # Before the first node, the integrand falls to zero with the distance.
        falling = np.minimum(cells.centres / grid.low, 1)
        self._spline = grid.basis(np.log(cells.centres)) * falling[:, None]

    def __call__(self, universe: Universe, given: Values) -> jax.Array:
        """The spectra, of shape (pairs, multipoles)."""
        cosmo, multipoles = universe.cosmo, self.ell + 0.5
        kernels = jnp.concatenate([tracer.kernels(cosmo, given) for tracer in self.tracers])
        _, thickness = self._cells.distances(cosmo)
        products = jnp.stack([kernels[i] * kernels[j] * thickness for i, j in self.pairs])
        chi, _ = background.distance(cosmo, self._z)
        power = universe.power(multipoles, self._z, chi, background.growth(cosmo, self._z))
        return (products @ self._spline * chi) @ power.T * (2 * np.pi**2 / multipoles**3)
