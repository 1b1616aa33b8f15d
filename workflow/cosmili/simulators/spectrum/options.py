"""The config's keys for the simulators that take a power spectrum, the user's included."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.sections import Positive, Section
from cosmili.readers.files import DataFile
from cosmili.readers.tables import read_table
from cosmili.simulators.spectrum.support import PLANCK, VECTOR, Support

MAX_WAVENUMBERS = 1000


class Reference(Section):
    """The cosmology of the smooth spectrum, and of parameters that are not listed: Planck 2015."""

    h: Positive = PLANCK["h"]
    """The Hubble constant, over 100 km/s/Mpc."""
    Omega_b: Positive = PLANCK["Omega_b"]
    """The density of baryons, over the critical one."""
    Omega_m: Positive = PLANCK["Omega_m"]
    """The density of all matter, over the critical one."""
    n_s: float = PLANCK["n_s"]
    """The slope of the primordial spectrum."""
    sigma8: Positive = PLANCK["sigma8"]
    """The rms of the linear density in spheres of 8 Mpc/h."""

    @model_validator(mode="after")
    def _physical(self) -> Self:
        if not self.Omega_b < self.Omega_m <= 1:
            raise InputError("Omega_m must be above Omega_b, and at most 1.")
        return self


class OwnSpectrum(Section):
    """Your simulator gets the linear P(k) in (Mpc/h)³ in place of the cosmological parameters."""

    wavenumbers: list[float] | DataFile
    """Where, in h/Mpc: a list, or a text file of them."""
    box: Positive = 1000
    """The cube root of the survey's volume, in Mpc/h. SELFI's prior depends on it."""
    reference: Reference = Reference()
    also: list[Literal["h", "Omega_b", "Omega_m", "n_s", "sigma8"]] = []
    """Cosmological parameters that your simulator gets as well, with the other parameters."""

    def support(self) -> Support:
        return Support(self._values(), self.box, dict(self.reference), self.also)

    def _values(self) -> Array:
        given = self.wavenumbers
        k = np.squeeze(
            read_table(given.verified()).values if isinstance(given, DataFile) else given
        )
        if k.ndim != 1 or not 2 <= len(k) <= MAX_WAVENUMBERS:
            raise InputError(f"spectrum.wavenumbers: give one list of 2 to {MAX_WAVENUMBERS:,}.")
        if not (k[0] >= 1e-5 and (np.diff(k) > 0).all() and k[-1] <= 1e3):
            raise InputError("spectrum.wavenumbers: they must rise, within 1e-5 to 1000 h/Mpc.")
        return k


def check_spectrum_names(support: Support, names: Sequence[str]) -> None:
    if not support.is_given(names):
        return
    if [name for name in names if name.startswith(f"{VECTOR}_")] != support.names:
        raise InputError(f"parameters.{VECTOR}: its size must be {len(support.names)}.")
    if idle := [name for name in names if name in PLANCK and name not in support.also]:
        raise InputError(
            f"parameters.{idle[0]}: it has no effect when {VECTOR} is a parameter. Remove either."
        )
