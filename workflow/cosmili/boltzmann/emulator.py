"""CAMB's spectrum as a table over redshift and wavenumber, which JAX works out for any cosmology.

The table is of ln Δ² less the linear growth, at wavenumbers that scale with the sound horizon. So
the acoustic peaks keep their places, and what is left varies slowly with the parameters.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.boltzmann.camb_run import LOG_K, NUMBERS, REDSHIFTS, split
from cosmili.boltzmann.design import rough_sigma8
from cosmili.boltzmann.options import FEEDBACK, Box, Power, with_usual_neutrinos
from cosmili.boltzmann.process import Process
from cosmili.boltzmann.ranges import is_served
from cosmili.boltzmann.stored import read_about
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.cosmology import background
from cosmili.cosmology.flat import Universe, of_values
from cosmili.cosmology.grids import FocusedGrid, lookup, spline_basis
from cosmili.cosmology.parameters import Values, with_sigma8

SOUND_HORIZON = 147.0  # Mpc: the table's wavenumbers, per Mpc, are those of a cosmology with this
WAVENUMBERS = FocusedGrid(3e-5, 500, focus=0.12, width=1.2, fine=0.04, coarse=0.45)
LOG_SPHERE = np.log(2 * np.pi**2)  # Δ² = k³ P / 2π²


class Emulator(NamedTuple):
    box: Box
    process: Process  # gives the logarithms of the NUMBERS, and then the components' amplitudes
    components: Array

    @classmethod
    def load(cls, power: Power) -> Self:
        if not power.path.is_file():
            raise InputError("simulator.power: its emulator is not fitted yet. Run the analysis.")
        with np.load(power.path) as stored:
            process = Process(*(stored[name] for name in Process._fields))
            return cls(read_about(power.path)["box"], process, stored["components"])

    def values(self, given: Values) -> dict[str, Any]:
        """Every cosmological quantity, under every name."""
        values, process = with_usual_neutrinos(given), self.process.first(len(NUMBERS))
        numbers = jnp.exp(process(inputs_of(values)[0])) * units_of(values)
        values = dict(zip(NUMBERS, numbers, strict=True)) | values
        return with_sigma8(values, values["sigma8"])

    def universe(self, given: Values) -> Universe:
        known, values = with_usual_neutrinos(given), self.values(given)
        amplitudes = self.process(inputs_of(known)[0])[len(NUMBERS) :]
        table = (amplitudes @ self.components).reshape(len(REDSHIFTS), -1)
        log_unit = jnp.log(values["h"] * values["r_d"] / SOUND_HORIZON)
        power = _interpolated(
            REDSHIFTS,
            table + 2 * jnp.log(rough_sigma8(known)),
            lambda log_k: WAVENUMBERS.position(log_k + log_unit),
        )
        return Universe(of_values(values), jnp.asarray(is_served(self.box, known)), power)


def inputs_of(values: Values) -> tuple[jax.Array, jax.Array]:
    """The quantities that the table is smoothest in, and the growth at its redshifts."""
    cosmo, matter = of_values(values), values["omega_c"] + values["omega_b"]
    growth = background.growth(cosmo, REDSHIFTS)
    # Dark energy acts through the growth, and through its share of the density at early times.
    early = background.matter_fraction(cosmo, 1 / np.array([7.0, 100.0]))
    inputs = [
        *map(jnp.log, (matter, values["Omega_m"], rough_sigma8(values))),
        values["omega_b"] / matter,
        values["Omega_nu"] / values["Omega_m"],
        values["n_s"],
        values["w0"],
        *(values[name] for name in FEEDBACK.values() if name in values),
        *jnp.log(growth[np.array([len(REDSHIFTS) // 2, -1])]),
        *early,
    ]
    return jnp.stack(inputs), growth


def units_of(values: Values) -> jax.Array:
    """The units in which the NUMBERS are fitted, so that they do not vary with the amplitude."""
    sigma8 = rough_sigma8(values)
    return jnp.stack([sigma8, sigma8**2, 1.0])


def camb_universe(given: Values, row: Array, redshifts: Array) -> Universe:
    """A universe with the spectrum that CAMB itself gave at these redshifts."""
    numbers, (log_power,) = split(row[None])
    values = with_sigma8(with_usual_neutrinos(given), numbers["sigma8"][0])
    cosmo = of_values(values)
    table = (
        log_power
        + 3 * LOG_K
        - LOG_SPHERE
        - 2 * jnp.log(background.growth(cosmo, redshifts))[:, None]
    )

    def position(log_k: jax.Array) -> jax.Array:
        return (log_k + jnp.log(values["h"]) - LOG_K[0]) / (LOG_K[1] - LOG_K[0])

    return Universe(cosmo, jnp.asarray(True), _interpolated(redshifts, table, position))


def _interpolated(
    redshifts: Array, table: jax.Array, position: Callable[[jax.Array], jax.Array]
) -> Callable[..., jax.Array]:
    """A universe's `power`, from a `table` of ln(Δ² / D²) over redshift and wavenumber.

    `position` gives the fractional index of ln k in h/Mpc. Beyond the last redshift only the growth
    goes on.
    """

    def power(multipoles: Array, z: Array, chi: jax.Array, growth: jax.Array) -> jax.Array:
        rows = spline_basis(np.log1p(redshifts))(np.log1p(np.minimum(z, redshifts[-1]))) @ table
        places = position(-jnp.log(chi)[:, None] + np.log(multipoles))
        # A loop of its own: fused with the lookups, no arithmetic around them would be vectorised.
        return jnp.exp(jax.lax.map(lambda each: lookup(*each), (rows, places))).T * growth**2

    return power
