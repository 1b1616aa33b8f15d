"""The data of a suite: one array or several named parts, in one file or in one for each row."""

from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import WHOLE
from cosmili.problem.simulations import SuiteFiles
from cosmili.readers.array_sources import ArrayFile, RowFiles
from cosmili.readers.arrays import is_text, named_arrays, open_array, read_columns, select_column
from cosmili.statistics.recipe import Rows


def part_sources(suite: SuiteFiles) -> dict[str, ArrayFile | RowFiles]:
    """The source of each part. Each array of a file is one, unless one is chosen or called x."""
    if isinstance(x := suite.x, dict):
        return x
    path = x.paths()[0] if isinstance(x, RowFiles) else x.file.path
    names = [] if x.key else named_arrays(path)
    if len(names) < 2 or WHOLE in map(str.lower, names):
        return {WHOLE: x}
    theta = (suite.theta.key or "theta").lower() if suite.theta.file.path == path else None
    return {name: x.model_copy(update={"key": name}) for name in names if name.lower() != theta}


class SuitePart:
    def __init__(
        self, source: ArrayFile | RowFiles, column: int | str | None, ragged: bool
    ) -> None:
        """If it is `ragged`, the files of its rows may differ in length."""
        self._source, self._column, self._ragged = source, column, ragged
        self._x = self._open()

    def __len__(self) -> int:
        return len(self._x) if isinstance(self._x, list) else (*self._x.shape, 1)[0]

    def read(self, rows: Array) -> Rows:
        if isinstance(self._source, RowFiles):
            return self._read_files([self._x[row] for row in rows])
        rising, places = np.unique(rows, return_inverse=True)  # HDF5 reads no others
        x = np.asarray(self._x[rising], dtype=float)[places]
        return x.reshape(len(rows), *x.shape[1:] or (1,))

    def _open(self) -> Any:
        if isinstance(source := self._source, RowFiles):
            return source.paths()
        if is_text(path := source.file.path):
            return select_column(read_columns(path, None, WHOLE), None, path)
        return open_array(path, source.key, WHOLE)

    def _read_files(self, paths: list[Path]) -> Rows:
        tables = [self._read_file(path) for path in [self._x[0], *paths]]
        if self._ragged:  # in which a catalogue of one object keeps its axes
            return [each[:, 0] if each.shape[1:] == (1,) else each for each in tables[1:]]
        first, *rows = (np.atleast_1d(each.squeeze()) for each in tables)
        for path, row in zip(paths, rows, strict=True):
            if row.shape != first.shape:
                raise InputError(
                    f"{path} has shape {row.shape}, but the first has {first.shape}. If they are "
                    "catalogues, list their part under `unstored`, and give a statistic of it."
                )
        return np.stack(rows)

    def _read_file(self, path: Path) -> Array:
        table = read_columns(path, self._source.key, WHOLE)
        return np.atleast_1d(select_column(table, self._column, path))
