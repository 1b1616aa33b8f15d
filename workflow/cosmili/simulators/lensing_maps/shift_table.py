"""A table of lognormal shifts over cosmologies, in the format of sbi_lens."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.arrays import is_text, open_array

Lookup = Literal["coordinates", "sbi_lens"]

COORDINATES = ("Omega_m", "sigma8", "w0")
COLUMNS = (*COORDINATES, "bin", "shift")


class ShiftTable(NamedTuple):
    nodes: list[Array]  # of each of the COORDINATES, rising
    shifts: Array  # with an axis for each of them, and then the bins


def read_shift_table(path: Path, bins: int, lookup: Lookup) -> ShiftTable:
    table = _checked(path, bins)
    axes = [_axis(table, column, path) for column in range(len(COORDINATES))]
    if len(set(axes)) < len(axes):
        raise InputError(f"{path}: {', '.join(COORDINATES)} must each have an axis of its own.")
    if lookup == "sbi_lens":
        return _as_sbi_lens(table)
    table = table.transpose(*axes, 3, 4)
    nodes = [table[:, 0, 0, 0, 0], table[0, :, 0, 0, 1], table[0, 0, :, 0, 2]]
    return ShiftTable([*map(np.sort, nodes)], table[np.ix_(*map(np.argsort, nodes))][..., -1])


def _as_sbi_lens(table: Array) -> ShiftTable:
    """The table as sbi_lens reads it: axes in the columns' order, and nodes at cell centres.

    In its own table the first axis is that of sigma8, so this exchanges Omega_m and sigma8.
    """
    nodes = []
    for column, count in enumerate(table.shape[: len(COORDINATES)]):
        edges = np.linspace(table[..., column].min(), table[..., column].max(), count + 1)
        nodes.append((edges[1:] + edges[:-1]) / 2)
    return ShiftTable(nodes, table[..., -1])


def _checked(path: Path, bins: int) -> Array:
    table = np.empty(0) if is_text(path) else np.asarray(open_array(path, None, "shifts"))
    if table.ndim != 5 or table.shape[-1] != len(COLUMNS) or table.dtype.names or not table.size:
        raise InputError(
            f"{path} is not a table of shifts. Give a .npy array with three axes of cosmologies, "
            f"one of bins, and the columns {', '.join(COLUMNS)}."
        )
    if table.shape[3] != bins:
        raise InputError(
            f"{path} holds shifts for {table.shape[3]} bin(s), but the survey has {bins}. A table "
            "is valid only for the bins and pixels that it was made for."
        )
    if not np.isfinite(table).all() or table[..., -1].min() <= 0:
        raise InputError(f"{path}: every value must be finite, and every shift above zero.")
    if np.any(np.diff(table[..., 3], axis=3) <= 0):
        raise InputError(f"{path}: the numbers of the bins must rise along the fourth axis.")
    return table.astype(float)


def _axis(table: Array, column: int, path: Path) -> int:
    """The axis of the table along which a coordinate changes."""
    values = table[..., column]
    axes = [axis for axis in range(values.ndim) if np.ptp(values, axis=axis).any()]
    if axes not in ([0], [1], [2]) or len(np.unique(values)) != values.shape[axes[0]]:
        raise InputError(
            f"{path}: {COORDINATES[column]} (column {column + 1}) must take two or more distinct "
            "values, along just one of the first three axes."
        )
    return axes[0]
