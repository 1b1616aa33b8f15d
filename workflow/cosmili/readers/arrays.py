"""Arrays in .npy, .npz, HDF5, zarr, FITS or text files. Nothing is ever unpickled."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.readers.tables import Table, read_table

BINARY_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".hdf", ".zarr", ".fits")


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in BINARY_SUFFIXES and not path.is_dir()


def open_array(path: Path, key: str | None, default_key: str) -> Any:
    """The array named `key`, or `default_key`, or the only one. Large ones are read when sliced."""
    if path.suffix.lower() == ".fits":
        key, default_key = key and key.upper(), default_key.upper()
    with _reading(path):
        found = _open(path)
        array = found if hasattr(found, "shape") else _choose(found, key, default_key, path)
    if hasattr(array, "keys"):
        example = f"{path.name}:{key or default_key}/{next(iter(array.keys()), 'NAME')}"
        raise InputError(f"{path}: that is a group. Name an array in it, such as {example}.")
    if not hasattr(array, "shape") or not (array.dtype.names or array.dtype.kind in "biuf"):
        raise InputError(f"{path}: {key or 'its content'} is not an array of real numbers.")
    return array


def named_arrays(path: Path) -> list[str]:
    """The names of the arrays in a file, or none if it is text or one bare array."""
    if is_text(path):
        return []
    with _reading(path):
        found = _open(path)
        return [] if hasattr(found, "shape") else list(found.keys())


def _open(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return np.load(path, mmap_mode="r")
    if suffix == ".fits":
        return _extensions(path)
    if path.is_dir():
        import zarr

        return zarr.open(path, mode="r")
    import h5py

    return h5py.File(path)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} does not hold a plain array of numbers ({error}).") from None


def _extensions(path: Path) -> dict[str, Array]:
    """The FITS extensions that hold data, by name, or by number if that is missing or shared."""
    from astropy.io import fits
    from astropy.table import Table as Records

    with fits.open(path, memmap=False) as hdus:
        names = [hdu.name.upper() for hdu in hdus]
        return {
            name if name and names.count(name) == 1 else str(number): (
                hdu.data if hdu.is_image else np.asarray(Records(hdu.data))
            )
            for number, (name, hdu) in enumerate(zip(names, hdus, strict=True))
            if hdu.data is not None
        }


def _choose(group: Mapping[str, Any], key: str | None, default_key: str, path: Path) -> Any:
    names = list(group.keys())
    key = key or (names[0] if len(names) == 1 else default_key)
    if key not in group:
        raise InputError(
            f"{path} has no array '{key}'. Write {path.name}:NAME. {suggestion(key, names)}"
        )
    return group[key]


def read_columns(path: Path, key: str | None, default_key: str) -> Table:
    """A file of any format as a table. Take numbers from it with `select_column`.

    Columns of text keep their places, so that column numbers are those in the file.
    """
    if is_text(path):
        return read_table(path, text_columns=True)
    array = np.asarray(open_array(path, key, default_key))
    if not array.dtype.names:
        return Table(array.astype(float), [])
    names = list(array.dtype.names)
    if len({array[name].shape for name in names}) > 1:
        raise InputError(f"{path}: its columns differ in shape. Save the one you need by itself.")
    text = {
        index: array[name].astype(str).ravel().tolist()
        for index, name in enumerate(names)
        if array[name].dtype.kind not in "biuf"
    }
    faults = {index: f"{path}: the column '{names[index]}' holds text." for index in text}
    missing = np.full(array[names[0]].shape, np.nan)
    columns = [missing if index in text else array[name] for index, name in enumerate(names)]
    return Table(np.stack(columns, axis=-1).astype(float), names, faults, text)


def find_column(name: str, header: list[str]) -> int | None:
    """The index of the column of this name, or None.

    An exact match goes first. Otherwise case, punctuation and a unit are ignored.
    """

    def plain(text: str) -> str:
        """Lower-case letters and digits, and the marks that tell xi+ from xi- and z1.0 from z10."""
        return "".join(re.findall(r"[^\W_]|\+|-(?![^\W_])|(?<=\d)\.(?=\d)", text.lower()))

    def without_unit(text: str) -> str:
        return plain(re.sub(r"\s+[(\[].*", "", text))

    for normalise, wanted in ((str, name), (plain, plain(name)), (without_unit, plain(name))):
        found = [i for i, column in enumerate(header) if normalise(column) == wanted]
        if len(found) > 1:
            raise InputError(
                f"{len(found)} columns could be '{name}'. Rename or remove the others."
            )
        if found:
            return found[0]
    return None


def column_index(table: Table, column: int | str, path: Path) -> int:
    """The index of a column that is given by its name, or by its number counted from 1."""
    index = column - 1 if isinstance(column, int) else find_column(column, table.header)
    width = table.values.shape[1] if table.values.ndim == 2 else 0
    if index is None or not 0 <= index < width:
        choices = ", ".join(table.header) or (
            f"{width} without names, as no line above them has {width}. Give a number"
        )
        raise InputError(f"{path} has no column {column!r}. Its columns: {choices}.")
    return index


def select_column(table: Table, column: int | str | None, path: Path) -> Array:
    """One column or, for None, all but those that are empty or hold names."""
    if column is None:
        return table.without(table.labels).values
    return table.column(column_index(table, column, path))


def column_name(table: Table, index: int) -> str:
    name = table.header[index] if table.header else ""
    return f"column {index + 1}" + (f" ({name})" if name else "")


def describe_selection(table: Table, column: int | str | None, path: Path) -> str:
    """What `select_column` takes, in words."""
    rows = f"{len(np.atleast_1d(table.values)):,} row(s)"
    if column is not None:
        return f"{column_name(table, column_index(table, column, path))}, {rows}"
    shape = select_column(table, None, path).shape
    if len(shape) != 2:
        return f"{' x '.join(map(str, shape or [1]))} values"
    left_out = ", ".join(column_name(table, index) for index in table.labels)
    return f"{rows} of {shape[1]:,} column(s)" + (left_out and f"; no numbers in {left_out}")
