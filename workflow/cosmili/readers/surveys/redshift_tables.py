"""n(z) from text tables, whose redshifts may be the centres or the edges of cells."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.arrays import column_name
from cosmili.readers.surveys.redshifts import Tabulated
from cosmili.readers.tables import Table, read_table

Placement = Literal["centres", "lower-edges", "upper-edges"]

REDSHIFT = re.compile(r"redshift|z(_?(mid|low?|min|max|hi(gh)?))?", re.IGNORECASE)
HEADINGS: dict[Placement, str] = {
    "centres": r"mid|cent",
    "lower-edges": r"start|low|left|min|lo$",
    "upper-edges": r"end|high|right|max|up|hi$",
}


def read_redshift_table(path: Path, placement: Placement | None = None) -> list[Tabulated]:
    """One distribution for each column that follows the redshifts."""
    table = _numbers(path)
    columns, given = table.values.T, _redshift_columns(table.values.T)
    if len(columns) <= given or len(table.values) < 2:
        raise InputError(
            f"{path} holds no n(z). Give rows of a redshift and then a density for each bin."
        )
    if given > 1:
        z = (columns[0] + columns[given - 1]) / 2
    else:
        z = _centres(columns[0], placement or _placement(columns[0], table, path))
    if np.any(np.all(np.abs(columns[given:] - z) <= np.gradient(z), axis=1)):
        raise InputError(
            f"{path}: a column of n(z) looks like redshifts. Put them first, as low, mid and high."
        )
    return [
        Tabulated(z, density, f"{path}, column {number}")
        for number, density in enumerate(columns[given:], start=given + 1)
    ]


def describe_redshift_table(path: Path, placement: Placement | None) -> str:
    table = _numbers(path)
    given, (rows, width) = _redshift_columns(table.values.T), table.values.shape
    if given > 1:
        redshifts = f"the edges of cells from columns 1 and {given}"
    else:
        kind = placement or _placement(table.values[:, 0], table, path)
        redshifts = f"the {kind.replace('-', ' ')} of cells from column 1"
    whole = read_table(path, text_columns=True)
    left_out = "".join(f"; no numbers in {column_name(whole, index)}" for index in whole.labels)
    return f"{redshifts}, {width - given} bin(s) from the following, {rows:,} rows{left_out}"


def _numbers(path: Path) -> Table:
    table = read_table(path, text_columns=True)
    table = table.without(table.labels)
    named = [bool(REDSHIFT.fullmatch(name)) for name in table.header]
    if any(named) and not named[0]:
        name = table.header[named.index(True)]
        raise InputError(f"{path}: the redshifts must come first. Move '{name}' there.")
    return table


def _redshift_columns(columns: Array) -> int:
    """How many columns give the redshift: 3 for (low, mid, high), 2 for (low, high), or 1.

    The first two forms show by each cell ending where the next starts.
    """
    for count in (3, 2):
        if len(columns) >= count and np.allclose(columns[0, 1:], columns[count - 1, :-1], 0, 1e-4):
            return count
    return 1


def _placement(z: Array, table: Table, path: Path) -> Placement:
    heading = table.header[0].lower() if table.header else ""
    named = [name for name, pattern in HEADINGS.items() if re.search(pattern, heading)]
    half_a_step_from_zero = np.isclose(z[0], (z[1] - z[0]) / 2, rtol=0.05)
    if half_a_step_from_zero and (len(named) != 1 or named == ["centres"]):
        return "centres"
    # Stored simulations may rest on the first value, where the heading was once passed over.
    if len(named) == 1 and not (half_a_step_from_zero and table.new_header):
        return named[0]
    raise InputError(
        f"{path}: its redshifts could be the centres or the edges of cells, which differ by "
        f"{abs(z[1] - z[0]) / 2:.2g}. Beside `table`, set `redshifts` to centres (also for samples "
        "of a curve), lower-edges or upper-edges."
    )


def _centres(z: Array, placement: Placement) -> Array:
    steps = np.diff(z)
    if placement == "lower-edges":
        return z + np.r_[steps, steps[-1]] / 2
    if placement == "upper-edges":
        return z - np.r_[steps[0], steps] / 2
    return z
