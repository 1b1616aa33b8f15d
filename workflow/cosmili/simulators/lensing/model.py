"""The forward model of one row of parameters, and the simulator compiled from it."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.cosmology.flat import Universe
from cosmili.simulators.compiled import CompiledSimulator
from cosmili.simulators.gaussian_noise import FixedNoise
from cosmili.simulators.lensing.assembly import assemble
from cosmili.simulators.lensing.limber import Limber
from cosmili.simulators.lensing.matter import universes
from cosmili.simulators.lensing.noise import ModeCountingNoise
from cosmili.simulators.lensing.parameters import check_names
from cosmili.simulators.lensing.settings import LensingSettings
from cosmili.simulators.lensing.statistics import Projection

BLOCK = 32  # rows whose tables of the matter spectrum fit in a CPU's second-level cache


class LensingModel:
    def __init__(self, settings: LensingSettings, names: Sequence[str]) -> None:
        survey, kept = assemble(settings)
        check_names(names, survey.bin_counts, settings.power)
        self._names, self._universe = list(names), universes(settings)
        entries = survey.in_one_series()
        self._noise: FixedNoise | ModeCountingNoise
        if survey.covariance is None:
            # The variance of a kept entry depends on spectra that may have been cut.
            self._kept = kept
            self._noise = ModeCountingNoise(entries, kept, survey.shape_noise, settings.f_sky)
        else:
            entries, self._kept = [entries[row] for row in kept], np.arange(len(kept))
            self._noise = FixedNoise(survey.covariance[np.ix_(kept, kept)])
        pairs, self._pair = np.unique([e.pair for e in entries], axis=0, return_inverse=True)
        resolution = settings.resolution
        projection = Projection(
            entries, settings.apodisation or settings.angles, resolution.multipoles
        )
        self._matrix = projection.matrix
        self._limber = Limber(
            settings, survey.bins, survey.lenses, pairs, projection.ell, resolution.redshifts
        )

    def mean(self, theta: jax.Array, universe: Universe | None = None) -> jax.Array:
        """The data vector without noise, by default with its own matter spectrum."""
        return self._signal(theta, universe)[self._kept]

    def draw(self, theta: jax.Array, key: jax.Array) -> jax.Array:
        signal = self._signal(theta)
        return signal[self._kept] + self._noise.draw(signal, key)

    def log_likelihood(self, theta: jax.Array, x: jax.Array) -> jax.Array:
        signal = self._signal(theta)
        return self._noise.log_density(signal, x - signal[self._kept])

    def distance_from(self, theta: jax.Array, universe: Universe) -> jax.Array:
        """The χ² between its noiseless data and those that this other matter spectrum gives."""
        signal = self._signal(theta, universe)
        error = (self._signal(theta) - signal)[self._kept]
        return 2 * (
            self._noise.log_density(signal, 0 * error) - self._noise.log_density(signal, error)
        )

    def compile(self) -> CompiledSimulator:
        return CompiledSimulator(self.draw, self.log_likelihood, block=BLOCK)

    def _signal(self, theta: jax.Array, universe: Universe | None = None) -> jax.Array:
        given = dict(zip(self._names, theta, strict=True))
        universe = universe or self._universe(given)
        signal = jnp.sum(self._matrix * self._limber(universe, given)[self._pair], axis=1)
        return jnp.where(universe.valid, signal, jnp.nan)
