"""The maps of one row of parameters, and the simulator compiled from them."""

from collections.abc import Sequence
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.cosmology.flat import Universe
from cosmili.readers.surveys.survey import Entry
from cosmili.simulators.compiled import CompiledSimulator
from cosmili.simulators.lensing.bins import source_bins
from cosmili.simulators.lensing.limber import Limber
from cosmili.simulators.lensing.matter import universes
from cosmili.simulators.lensing.parameters import check_names
from cosmili.simulators.lensing.statistics import Projection
from cosmili.simulators.lensing.tracers import Shear
from cosmili.simulators.lensing_maps.lognormal import LognormalFields, multipole_range
from cosmili.simulators.lensing_maps.settings import LensingMapsSettings
from cosmili.simulators.lensing_maps.shift_table import read_shift_table
from cosmili.simulators.lensing_maps.shifts import FittedShifts, TabulatedShifts
from cosmili.simulators.lensing_maps.white_noise import white_noise

BLOCK_VALUES = 2**17  # about what a CPU's second-level cache can work on


class LensingMapsModel:
    def __init__(self, settings: LensingMapsSettings, names: Sequence[str]) -> None:
        bins, shape_noise = source_bins(settings.bins, needs_noise=True)
        check_names(names, {"source": len(bins)}, settings.power)
        self._names, self._universe, self._shape = list(names), universes(settings), settings.shape
        side, pixels = settings.side, settings.pixels

        band = multipole_range(side, pixels)
        # Twice the usual multipoles, or the spline would be 0.5% off in the corners of the grid.
        self.projection = Projection([Entry("cl", (0, 0), band[0], band)], None, resolution=2)
        self.fields = LognormalFields(len(bins), side, pixels, self.projection.spectrum)
        self._limber = Limber(settings, bins, [], self.fields.pairs, self.projection.ell, 1)
        self._shear = cast(Shear, self._limber.tracers[0])
        self._shifts: FittedShifts | TabulatedShifts
        if table := settings.lognormal_shifts:
            shifts = read_shift_table(table.verified(), len(bins), settings.shift_lookup)
            self._shifts = TabulatedShifts(shifts)
        else:
            self._shifts = FittedShifts(self._shear)

        observed = settings.observed() if settings.mask else np.ones((1, 1, 1))
        self._seen = observed > 0
        area = np.where(self._seen, observed, 1) * (side / pixels) ** 2
        self._noise = np.sqrt(shape_noise[:, None, None] / area).astype(np.float32)
        self._side, self._shape_noise, self._observed = side, shape_noise, observed.mean()

    def spectra_and_shifts(self, theta: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Limber's integrals at `projection.ell`, and each bin's λ, or NaN if unphysical."""
        given = dict(zip(self._names, theta, strict=True))
        universe, shear = self._universe(given), self._shear
        spectra, shifts = self._limber(universe, given), self._shifts(universe.cosmo, given)
        if (response := shear.alignment(universe.cosmo, given)) is not None:
            # Alignments add variance, which a field that is bounded by lensing alone cannot hold.
            shifts = jnp.hypot(shifts, jnp.sum(shear.shares(given) * response, axis=1))
        # As the spectra hold the shear bias too, it multiplies the whole map.
        if (bias := shear.per_bin("m", given)) is not None:
            shifts *= 1 + bias
        return spectra, jnp.where(universe.valid & jnp.isfinite(spectra).all(), shifts, jnp.nan)

    def distance_from(self, theta: jax.Array, universe: Universe) -> jax.Array:
        """The χ² between its spectra and those of this other matter spectrum, for Gaussian maps."""
        given, (bins, pixels, _) = dict(zip(self._names, theta, strict=True)), self._shape
        rings = np.arange(1, pixels // 2 + 1)
        at_rings = self.projection.spectrum(2 * np.pi / self._side * rings)

        def matrices(universe: Universe) -> jax.Array:
            spectra, (i, j) = at_rings @ self._limber(universe, given).T, self.fields.pairs.T
            return (
                jnp.zeros((len(rings), bins, bins))
                .at[:, i, j]
                .set(spectra)
                .at[:, j, i]
                .set(spectra)
            )

        exact, ours = matrices(universe), matrices(self._universe(given))
        error = jnp.linalg.solve(exact + np.diag(self._shape_noise), ours - exact)
        return self._observed * np.pi * rings @ jnp.einsum("rij,rji->r", error, error)

    def convergence(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        """The convergence maps, without noise or mask."""
        return self.fields.transform(white_noise(key, self._shape), *self.spectra_and_shifts(theta))

    def draw(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        sky, shapes = jax.random.split(key)
        noise = self._noise * white_noise(shapes, self._shape)
        return jnp.where(self._seen, self.convergence(theta, sky) + noise, 0)

    def compile(self) -> CompiledSimulator:
        return CompiledSimulator(self.draw, block=max(BLOCK_VALUES // int(np.prod(self._shape)), 1))
