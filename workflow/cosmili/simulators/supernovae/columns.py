"""Which column of a supernova table holds what: by the config, or else by convention."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.core.sections import Section
from cosmili.readers.arrays import column_index, find_column, read_columns

# The usual names of columns, in order of preference. zHD is corrected for peculiar velocities.
REDSHIFTS = ("zHD", "zcmb", "z", "redshift")
HELIOCENTRIC = ("zHEL", "z_helio")
STANDARDISED = ("mu", "m_b_corr", "MU_SH0ES", "distance_modulus", "distmod")
APPARENT = ("mb", "mag", "magnitude")  # which may or may not be standardised
# The names of errors, with {} for the name of the magnitudes.
ERRORS = ("{}err_final", "{}_err_diag", "{}_err", "{}_error", "d{}", "sigma_{}", "e_{}")
UNQUALIFIED_ERRORS = ("error", "err", "sigma")


class Columns(Section):
    """Columns of the table, by name or counted from 1, where they have no usual name."""

    redshift: int | str | None = None
    """By default zHD, zcmb, z or redshift, or the first of a table without names."""
    heliocentric: int | str | None = None
    """The redshift in the luminosity distance's factor 1 + z. For `moduli`, by default zHEL."""
    magnitude: int | str | None = None
    """By default mu, m_b_corr or mb, or the second of two columns without names."""
    error: int | str | None = None
    """The magnitude's standard deviation. By default one named after it, such as MUERR or dmb."""


class SupernovaTable:
    """A table with the index of the column that has each role, or None.

    A table that is not the simulator's `own` follows the config only where it has a column of that
    name.
    """

    def __init__(self, path: Path, given: Columns, *, light_curves: bool, own: bool) -> None:
        self.path, self.table = path, read_columns(path, None, "x")
        self._given, self._light_curves, self._own = given, light_curves, own
        width = self.table.values.shape[1] if self.table.values.ndim == 2 else 0
        self._numeric = [index for index in range(width) if index not in self.table.labels]

    @cached_property
    def redshift(self) -> int | None:
        found = self._find(self._given.redshift, REDSHIFTS)
        if found is None and self._own and not self.table.header and self._numeric:
            return self._numeric[0]
        return found

    @cached_property
    def heliocentric(self) -> int | None:
        return self._find(self._given.heliocentric, () if self._light_curves else HELIOCENTRIC)

    @cached_property
    def magnitude(self) -> int | None:
        usual = APPARENT if self._light_curves else STANDARDISED
        if (found := self._find(self._given.magnitude, usual)) is not None:
            return found
        if not self.table.header:
            return self._numeric[1] if len(self._numeric) == 2 else None
        found, stretch = self._find(None, APPARENT), self._find(None, ["x1"])
        if found is not None and stretch is not None and self.table.values[:, stretch].any():
            raise InputError(
                f"{self.path}: {self.table.header[found]} is not corrected for stretch and colour. "
                "Give the table as `light_curves`, or name its standardised magnitudes as "
                "`columns: {magnitude: NAME}`."
            )
        return found

    @cached_property
    def error(self) -> int | None:
        names = list(UNQUALIFIED_ERRORS)
        if self.table.header and self.magnitude is not None:
            stem = self.table.header[self.magnitude].partition(" (")[0]
            names = [form.format(stem) for form in ERRORS] + names
        return self._find(self._given.error, names)

    def _find(self, given: int | str | None, usual: Sequence[str]) -> int | None:
        if given is not None and self._own:
            return column_index(self.table, given, self.path)
        names = [given, *usual] if isinstance(given, str) else usual
        found = (find_column(name, self.table.header) for name in names)
        return next((index for index in found if index is not None), None)
