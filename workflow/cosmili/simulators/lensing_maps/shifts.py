"""The shift λ of each bin's lognormal distribution, whose least convergence is −λ."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates

from cosmili.cosmology.upstream import Cosmology, Planck15
from cosmili.simulators.lensing.tracers import Shear
from cosmili.simulators.lensing_maps.shift_table import COORDINATES, ShiftTable

# Hilbert, Hartlap and Schneider 2011 (arXiv:1105.3980), in the source redshift.
MILLENNIUM_FIT = np.polynomial.Polynomial([0, 0.008, 0.029, -0.0079, 0.00065])
MILLENNIUM_MATTER = 0.25
FARTHEST_FITTED = 4.0  # beyond it, the quartic turns up


class FittedShifts:
    """Shifts that are, at each redshift, the Millennium Run's share of the empty beam."""

    def __init__(self, shear: Shear) -> None:
        z = shear.cells.z
        millennium = Planck15(Omega_c=MILLENNIUM_MATTER, Omega_b=0.0)
        empty = jax.jit(lambda planes: shear.empty_beam(millennium, planes))(np.eye(len(z)))
        self._shear = shear
        self._depth = np.interp(np.minimum(z, FARTHEST_FITTED), z, MILLENNIUM_FIT(z) / empty)

    def __call__(self, cosmo: Cosmology, given: Mapping[str, jax.Array]) -> jax.Array:
        return self._shear.empty_beam(cosmo, self._shear.shares(given) * self._depth)


class TabulatedShifts:
    """Shifts from a table: linear between its nodes, and constant beyond them."""

    def __init__(self, table: ShiftTable) -> None:
        self._table = table

    def __call__(self, cosmo: Cosmology, given: Mapping[str, jax.Array]) -> jax.Array:
        position = [
            jnp.interp(getattr(cosmo, name), nodes, np.arange(len(nodes), dtype=float))
            for name, nodes in zip(COORDINATES, self._table.nodes, strict=True)
        ]
        return jax.vmap(
            lambda shifts: map_coordinates(shifts, position, order=1, mode="nearest"), in_axes=-1
        )(jnp.asarray(self._table.shifts))
