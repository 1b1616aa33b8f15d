"""A galaxy survey, seen from the centre of the box."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.cosmology.flat import cosmology
from cosmili.simulators.compiled import CompiledSimulator
from cosmili.simulators.fields.evolution import SINGLE, evolve, linear_modes
from cosmili.simulators.fields.particle_mesh import contrast
from cosmili.simulators.fields.power import Binning, on_shells, shell_power
from cosmili.simulators.fields.selection import visible_share
from cosmili.simulators.fields.settings import GalaxySurveySettings


class GalaxySurvey:
    """The forward model. Its row of inputs is P(k) at the support, then the parameters `others`."""

    def __init__(self, settings: GalaxySurveySettings, others: Sequence[str]) -> None:
        self._settings, self._others, self._support = settings, others, settings.support()
        self._binning = Binning(settings.grid, settings.shell_bins(), settings.smooth_on_shells())
        self._per_cell = settings.density * (settings.box / settings.mesh) ** 3

    def compile(self) -> CompiledSimulator:
        return CompiledSimulator(self.draw, block=1)

    def draw(self, row: jax.Array, key: jax.Array) -> jax.Array:
        return self.summarise(self.counts(row, key))

    def summarise(self, counts: jax.Array) -> jax.Array:
        """The binned power. The mask is not deconvolved: simulations carry it, as the data do."""
        summed = shell_power(counts / self._per_cell, self._settings.grid)
        return self._binning(summed[self._binning.shells])

    def counts(self, row: jax.Array, key: jax.Array) -> jax.Array:
        """Counts of mean N̄ R (1 + b δ) and variance σ² N̄ R.

        They are Gaussian, so that they vary smoothly with the inputs at a fixed seed.
        """
        settings, (phases, noise) = self._settings, jax.random.split(key)
        position, velocity = self.particles(row, phases)
        if settings.redshift_space:
            sight = position - 0.5  # not wrapped, or it would jump as a particle leaves the box
            position += sight * ((sight * velocity).sum(0) / ((sight**2).sum(0) + 1e-12))
        delta = contrast(position * settings.mesh - 0.5, settings.mesh)
        expected = self._per_cell * self.response()
        scatter = settings.noise * jax.random.normal(noise, delta.shape, SINGLE)
        bias = jnp.asarray(self._value("bias", row), SINGLE)
        return expected * (1 + bias * delta) + jnp.sqrt(expected) * scatter

    def particles(self, row: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        settings, k, lattice = self._settings, self._support.wavenumbers, self._settings.lattice
        modes = linear_modes(on_shells(row[: len(k)], k, lattice.wavenumbers), key, lattice)
        cosmo, _ = cosmology({"Omega_m": self._value("Omega_m", row)}, omega_nu=0)
        return evolve(modes, cosmo, lattice, settings.force_cells, settings.steps)

    def response(self) -> jax.Array:
        """R, the mask times the radial selection, at the centres of the cells."""
        settings = self._settings
        halves = 2 * np.arange(settings.mesh, dtype=np.int32) + 1 - settings.mesh
        x, y, z = jax.lax.optimization_barrier(jnp.ix_(*3 * [jnp.asarray(halves**2)]))
        distance = np.sqrt(np.arange(3 * settings.mesh**2)) * settings.box / (2 * settings.mesh)
        share = visible_share(distance, settings.selection, self._support.reference["Omega_m"])
        outside_plane = z >= np.sin(np.radians(settings.mask_latitude)) ** 2 * (x + y + z)
        return jnp.asarray(share / share[0], SINGLE)[x + y + z] * outside_plane

    def _value(self, name: str, row: jax.Array) -> jax.Array:
        given = dict(zip(self._others, row[len(self._support.wavenumbers) :], strict=True))
        return given.get(name, jnp.asarray(self._support.usual[name]))
