"""Tables of BAO measurements, as DESI and Cobaya publish them: redshift, value and quantity."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.arrays import is_text
from cosmili.readers.tables import Table, read_table

QUANTITIES = ("DM", "DH", "DV", "DA")
QUANTITY = re.compile(r"d_?([mhva])[_ ]*(?:over|/)[_ ]*r_?(?:s|d|drag)", re.IGNORECASE)
REDSHIFT = re.compile(r"\W*(z|z_?eff|redshift)\W*", re.IGNORECASE)
VALUE = re.compile(r"\W*(value|mean|measurement|distance)\W*", re.IGNORECASE)
FARTHEST = 10.0


class Measurements(NamedTuple):
    z: Array
    quantities: list[str]  # each is over the sound horizon
    values: Array

    def __str__(self) -> str:
        counts = [
            f"{self.quantities.count(q)} of {q}/rd" for q in QUANTITIES if q in self.quantities
        ]
        return f"{', '.join(counts)}, from z = {self.z.min():g} to {self.z.max():g}"

    def values_like(self, other: "Measurements", path: Path) -> Array:
        """The values, in the order of the other table's measurements."""
        own = list(zip(self.quantities, self.z.round(4), strict=True))
        wanted = list(zip(other.quantities, other.z.round(4), strict=True))
        if own == wanted:
            return self.values
        for quantity, z in wanted:
            if (count := own.count((quantity, z))) != 1:
                raise InputError(
                    f"{path} holds {count} values of {quantity}/rd at z = {z:g}, where the "
                    "simulator has one. Name the same file as `simulator.measurements`."
                )
        return self.values[[own.index(each) for each in wanted]]


def holds_measurements(path: Path) -> bool:
    return is_text(path) and bool(_quantity_columns(read_table(path, text_columns=True)))


def read_measurements(path: Path) -> Measurements:
    table = read_table(path, text_columns=True)
    named = _quantity_columns(table)
    numbers = [index for index in range(table.values.shape[1]) if index not in table.labels]
    names = {index: table.header[index] for index in numbers if table.header}
    redshifts, values = (
        [i for i in names if kind.fullmatch(names[i])] for kind in (REDSHIFT, VALUE)
    )
    if len(redshifts) == 1 and len(numbers) == 2:
        values = [index for index in numbers if index not in redshifts]
    if len(redshifts) == len(values) == 1:
        numbers = redshifts + values
    if len(named) != 1 or len(numbers) != 2:
        raise InputError(
            f"{path}: each row needs a redshift, a value and a quantity, as in `0.51 13.59 "
            "DM_over_rs`. If there are other numbers, name those two `z` and `value` in a header."
        )
    z, distances = map(table.column, numbers)
    quantities = [_quantity(cell, path) for cell in table.text[named[0]]]
    sound = (z > 0) & (z < FARTHEST) & (distances > z / 2) & np.isfinite(distances)
    if not sound.all():
        raise InputError(
            f"{path}, measurement {sound.argmin() + 1}: the redshifts must lie from 0 to "
            f"{FARTHEST:g}, and come before the distances, which are in units of the sound horizon."
        )
    return Measurements(z, quantities, distances)


def _quantity_columns(table: Table) -> list[int]:
    return [i for i in table.labels if any(map(QUANTITY.fullmatch, table.text[i]))]


def _quantity(cell: str, path: Path) -> str:
    if match := QUANTITY.fullmatch(cell):
        return f"D{match[1].upper()}"
    known = ", ".join(f"{each}_over_rs" for each in QUANTITIES)
    raise InputError(f"{path}: the quantity '{cell}' is not one of {known}.")
