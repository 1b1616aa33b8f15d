"""A suite of simulations that the user already has."""

from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.prior import Prior
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.groups import find_groups, interleaved
from cosmili.problem.simulations import SuiteFiles
from cosmili.problem.theta_table import ThetaTable
from cosmili.readers.array_sources import RowFiles
from cosmili.readers.arrays import is_text, open_array, read_columns, select_column

MAX_HELD_OUT_SHARE, MIN_HELD_OUT_GROUPS = 0.2, 20
ROWS_TO_COMPARE, VALUES_TO_COMPARE, STACKED_SIGMAS = 64, 4096, 3.5


class Suite:
    def __init__(self, source: SuiteFiles, prior: Prior) -> None:
        self._source = source
        table, self._x = ThetaTable(source, prior), self._open_x()
        prior, free = table.free()
        self._prior, self.names = prior, prior.names  # a suite for pretraining may lack some
        of_row = self._theta_rows(len(free))
        self.theta = prior.with_fixed(free)[of_row]
        # Leaving out rows beyond the prior's bounds is what cutting the design to them means.
        self.rows = np.flatnonzero(prior.contains(self.theta))
        self._labels = find_groups(free, table.group_names())[of_row[self.rows]]
        self.simulations = len(np.unique(self._labels))  # within the prior
        self.row_shape = self.read_x(np.array([0])).shape[1:]

    @property
    def grouped(self) -> bool:
        return self.simulations < len(self.rows)

    def held_out(self, tests: DiagnosticsSettings) -> int:
        """How many simulations are kept for calibration. Groups are too dear for the usual 50."""
        usual = tests.held_out_of(self.simulations)
        if tests.held_out or not self.grouped:
            return usual
        return min(usual, max(int(MAX_HELD_OUT_SHARE * self.simulations), MIN_HELD_OUT_GROUPS))

    def split(
        self, tests: DiagnosticsSettings | None, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The held-out rows, one of each simulation so that they are independent, and the training
        rows, with a column for each of the other simulations. Without `tests`, none is held out."""
        table, held_out = self._shuffled(rng), self.held_out(tests) if tests else 0
        return table[0, :held_out], table[:, held_out:]

    def read_x(self, rows: Array) -> Array:
        if isinstance(self._source.x, RowFiles):
            return self._read_files([self._x[row] for row in rows], self._source.x.key)
        rising, places = np.unique(rows, return_inverse=True)  # HDF5 reads no others
        x = np.asarray(self._x[rising], dtype=float)[places]
        return x.reshape(len(rows), *x.shape[1:] or (1,))

    @property
    def reach(self) -> Array:
        """The lowest and the highest value of each free parameter."""
        free = self.theta[self.rows][:, self._prior.free_columns]
        return np.array([free.min(axis=0), free.max(axis=0)])

    def _shuffled(self, rng: np.random.Generator) -> Array:
        if self.grouped:
            return interleaved(self.rows, self._labels, rng)
        return rng.permutation(self.rows)[None]

    def _theta_rows(self, simulations: int) -> Array:
        """For each row of x, its row in a table of this length."""
        count = len(self._x) if isinstance(self._x, list) else (*self._x.shape, 1)[0]
        each, extra = divmod(count, simulations)
        if extra or not each:
            raise InputError(
                f"theta has {simulations} rows, but x has {count}, which is no whole multiple."
            )
        if each > 1 and self._is_stacked(simulations, each):
            return np.arange(count) % simulations
        return np.arange(count) // each

    def _is_stacked(self, simulations: int, each: int) -> bool:
        """Whether x runs through all the simulations again and again, as its likenesses show.

        Otherwise each simulation's rows stand together, which is the usual way.
        """
        first = each * np.unique(np.linspace(0, simulations - 1, ROWS_TO_COMPARE).astype(int))
        rows = np.concatenate([first, first + 1, (first + simulations) % (each * simulations)])
        flat = (self.read_x(row).ravel() for row in rows[:, None])  # singly, as fields are large
        x = np.array([values[:: len(values) // VALUES_TO_COMPARE + 1].copy() for values in flat])
        own, *others = np.split(x.argsort(0).argsort(0), 3)
        far, near = (np.abs(other - own).sum(1) for other in others)
        return bool((near < far).sum() - (near > far).sum() > STACKED_SIGMAS * np.sqrt(len(own)))

    def _open_x(self) -> Any:
        x = self._source.x
        if isinstance(x, RowFiles):
            return x.paths()
        path = x.file.path
        if is_text(path):
            return select_column(read_columns(path, None, "x"), None, path)
        return open_array(path, x.key, "x")

    def _read_files(self, paths: list[Any], key: str | None) -> Array:
        rows = []
        for path in [self._x[0], *paths]:
            values = select_column(read_columns(path, key, "x"), self._source.column, path)
            rows.append(np.atleast_1d(values.squeeze()))
            if rows[-1].shape != rows[0].shape:
                raise InputError(
                    f"{path} has shape {rows[-1].shape}, but the first has {rows[0].shape}."
                )
        return np.stack(rows[1:])
