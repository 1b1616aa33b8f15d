"""Tables of supernovae: light-curve fits as JLA publishes them, or standardised magnitudes."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.arrays import column_name, select_column
from cosmili.readers.files import DataFile
from cosmili.readers.surveys.covariance import checked_covariance, read_covariance
from cosmili.simulators.supernovae.columns import Columns, SupernovaTable
from cosmili.simulators.supernovae.moduli import fiducial_moduli

# α and β are held at these in the noise, so that the likelihood stays Gaussian in the nuisances.
NOISE_ALPHA, NOISE_BETA = 0.1257, 2.644
LOG_HOST_MASS_STEP = 10
# A covariance whose variances are below this share of the table's is of the systematics alone.
SYSTEMATICS_ONLY = 0.25
# One supernova's redshifts in different frames differ by less than this.
SAME_REDSHIFT = 0.01


@dataclass(frozen=True)
class Catalogue:
    z: Array
    heliocentric: Array
    magnitudes: Array | None
    responses: dict[str, Array]  # the change in each magnitude for a unit of each nuisance
    covariance: Array
    kept: Array  # for each row of the table, whether it is among these
    description: str

    def zero_point(self, magnitudes: Array) -> tuple[float, float]:
        """The magnitudes' offset from the moduli of H0 = 70, and roughly its error.

        It is taken from the nearer half, which depends least on the cosmology.
        """
        near = self.z <= np.median(self.z)
        offset = np.median((magnitudes - fiducial_moduli(self.z))[near])
        variance = np.median(np.diag(self.covariance)[near]) / near.sum()
        return float(offset), float(np.sqrt(variance))

    def check_order(self, observed: SupernovaTable) -> None:
        if observed.redshift is None:
            return
        z = observed.table.values[:, observed.redshift]
        z = z[self.kept] if z.shape == self.kept.shape else z
        if z.shape == self.z.shape and (wrong := np.abs(z - self.z) > SAME_REDSHIFT).any():
            raise InputError(
                f"{observed.path} has a supernova at z = {z[wrong][0]:g} where the simulator's "
                f"table has {self.z[wrong][0]:g}. Give the same supernovae, in the same order."
            )


@lru_cache(maxsize=2)  # many checks ask for it, and a covariance has millions of entries
def read_catalogue(
    file: DataFile,
    columns: Columns,
    covariance: DataFile | None,
    *,
    light_curves: bool,
    min_redshift: float,
    add_errors: bool | None,
) -> Catalogue:
    found = SupernovaTable(file.path, columns, light_curves=light_curves, own=True)
    table, z = found.table, _redshifts(found, found.redshift)
    heliocentric = z if found.heliocentric is None else _redshifts(found, found.heliocentric)
    if not (kept := z > min_redshift).any():
        raise InputError(f"min_redshift: it leaves none of the supernovae in {file.path}.")
    roles = {"z": found.redshift, "heliocentric z": found.heliocentric}
    responses = _responses(found) if light_curves else {"M": np.ones_like(z)}
    matrix = np.zeros((kept.sum(), kept.sum()))
    if covariance:
        matrix = read_covariance(covariance.path, len(z), np.flatnonzero(kept))[np.ix_(kept, kept)]
    uses_errors = add_errors or not covariance
    if uses_errors:
        variance = _light_curve_variance(found) if light_curves else _variance(found, kept)
        matrix = matrix + np.diag(variance[kept])
        roles["errors"] = None if light_curves else found.error
    elif covariance and add_errors is None and found.error is not None:
        _check_complete(np.diag(matrix), table.values[kept, found.error], covariance.path)
    taken = [f"{role} from {column_name(table, i)}" for role, i in roles.items() if i is not None]
    taken += ["x1, color and 3rdvar" + " with JLA's errors" * uses_errors] * light_curves
    rows = f"{len(z):,} rows" if kept.all() else f"{kept.sum():,} of {len(z):,} rows"
    magnitudes = None if found.magnitude is None else table.values[kept, found.magnitude]
    return Catalogue(
        z[kept],
        heliocentric[kept],
        magnitudes if magnitudes is not None and np.isfinite(magnitudes).all() else None,
        {name: response[kept] for name, response in responses.items()},
        checked_covariance(matrix),
        kept,
        f"{', '.join(taken)}; {rows}",
    )


def _redshifts(found: SupernovaTable, index: int | None) -> Array:
    z = None if index is None else found.table.column(index)
    if z is None or not ((z > 0) & (z < 10)).all():
        raise InputError(
            f"{found.path} needs a column of redshifts above 0 and below 10. Head it z, or name "
            "it as `columns: {redshift: NAME}`."
        )
    return z


def _responses(found: SupernovaTable) -> dict[str, Array]:
    stretch, colour, mass = _light_curve_columns(found, "x1", "color", "3rdvar")
    heavy = 1.0 * (mass > LOG_HOST_MASS_STEP)
    return {"M_B": np.ones_like(mass), "alpha": -stretch, "beta": colour, "delta_M": heavy}


def _light_curve_variance(found: SupernovaTable) -> Array:
    m, s, c = _light_curve_columns(found, "dmb", "dx1", "dcolor")
    ms, mc, sc = _light_curve_columns(found, "cov_m_s", "cov_m_c", "cov_s_c")
    a, b = NOISE_ALPHA, NOISE_BETA
    return m**2 + (a * s) ** 2 + (b * c) ** 2 + 2 * (a * ms - b * mc - a * b * sc)


def _light_curve_columns(found: SupernovaTable, *names: str) -> list[Array]:
    try:
        return [select_column(found.table, name, found.path) for name in names]
    except InputError as error:
        raise InputError(f"{error} A table unlike JLA's goes under `moduli`.") from None


def _variance(found: SupernovaTable, kept: Array) -> Array:
    if found.error is None or not ((errors := found.table.column(found.error))[kept] > 0).all():
        raise InputError(
            f"{found.path} has no column of errors above zero. Give the `covariance`, or name "
            "them as `columns: {magnitude: NAME, error: NAME}`."
        )
    return errors**2


def _check_complete(variances: Array, errors: Array, path: Path) -> None:
    if np.median(variances) < SYSTEMATICS_ONLY * np.median(errors**2):
        raise InputError(
            f"the variances in {path} are far below the table's. If it holds only systematic "
            "errors, as DES's does, set `add_errors: true`, and otherwise false."
        )
