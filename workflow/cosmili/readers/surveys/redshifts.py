"""Redshift distributions of source galaxies."""

from dataclasses import dataclass

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError

FARTHEST = 15.0


@dataclass(frozen=True)
class Smail:
    """n(z) ∝ z^a exp(−(z / z0)^b)"""

    a: float
    b: float
    z0: float


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A density at the points `z`, in any normalisation. `origin` names it in messages."""

    z: Array
    density: Array
    origin: str

    def __post_init__(self) -> None:
        if not np.isfinite([self.z, self.density]).all():
            raise InputError(f"{self.origin}: n(z) holds NaN or infinity. Replace it by a number.")
        if len(self.z) < 2 or np.any(np.diff(self.z) <= 0) or self.z[0] < 0:
            raise InputError(
                f"{self.origin}: n(z) needs two or more redshifts that rise from zero or above. "
                "Give one row for each redshift, in order."
            )
        if np.trapezoid(self.density, self.z) <= 0:
            raise InputError(f"{self.origin}: n(z) holds no galaxies. Give a positive density.")
        if np.any(self.density[self.z > FARTHEST]):
            raise InputError(
                f"{self.origin}: n(z) has galaxies beyond z = {FARTHEST:g}. Check that the first "
                "column is the redshift."
            )

    def at(self, z: Array) -> Array:
        """The density at `z`: linear between the points, and zero from half a step beyond them."""
        first, last = 1.5 * self.z[[0, -1]] - 0.5 * self.z[[1, -2]]
        return np.interp(z, np.r_[first, self.z, last], np.r_[0, self.density, 0])


@dataclass(frozen=True)
class PhotometricBin:
    """The galaxies of `parent` whose measured redshifts lie between two of its quantiles."""

    parent: Smail | Tabulated
    quantiles: tuple[float, float]
    scatter: float  # of the measured redshift, over 1 + z


RedshiftDistribution = Smail | Tabulated | PhotometricBin
