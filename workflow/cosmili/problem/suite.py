"""A suite of simulations that the user already has."""

from collections.abc import Sequence

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.parts import Layout
from cosmili.core.prior import Prior
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.groups import find_groups, interleaved
from cosmili.problem.simulations import SuiteFiles
from cosmili.problem.suite_data import SuitePart, part_sources
from cosmili.problem.theta_table import ThetaTable
from cosmili.readers.array_sources import column_of
from cosmili.statistics.recipe import Measurer, Recipe, Rows

MAX_HELD_OUT_SHARE, MIN_HELD_OUT_GROUPS = 0.2, 20
ROWS_TO_COMPARE, VALUES_TO_COMPARE, STACKED_SIGMAS = 64, 4096, 3.5


class Suite:
    def __init__(self, source: SuiteFiles, prior: Prior, unstored: Sequence[str] = ()) -> None:
        table, self._unstored = ThetaTable(source, prior), unstored
        sources = part_sources(source)
        self._parts = {
            name: SuitePart(each, column_of(source.column, name, sources), ragged=name in unstored)
            for name, each in sources.items()
        }
        prior, free = table.free()
        self._prior, self.names = prior, prior.names  # a suite for pretraining may lack some
        of_row = self._theta_rows(len(free))
        self.theta = prior.with_fixed(free)[of_row]
        # Leaving out rows beyond the prior's bounds is what cutting the design to them means.
        self.rows = np.flatnonzero(prior.contains(self.theta))
        self._labels = find_groups(free, table.group_names())[of_row[self.rows]]
        self.simulations = len(np.unique(self._labels))  # within the prior
        # The layout is that of the parts as they are in the files.
        self.layout = Layout(
            {name: rows[0].shape for name, rows in self.read(np.array([0])).items()}
        )

    @property
    def grouped(self) -> bool:
        return self.simulations < len(self.rows)

    def held_out(self, tests: DiagnosticsSettings) -> int:
        """How many simulations are kept for calibration. A suite of groups can spare fewer."""
        usual = tests.held_out_of(self.simulations)
        if tests.held_out or not self.grouped:
            return usual
        return min(usual, max(int(MAX_HELD_OUT_SHARE * self.simulations), MIN_HELD_OUT_GROUPS))

    def split(
        self, tests: DiagnosticsSettings | None, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The rows that are held out, and those for training. Without `tests`, none is held out.

        The held-out rows are one from each of their simulations, so that they are independent. The
        training rows have a column for each of the other simulations.
        """
        table, held_out = self._shuffled(rng), self.held_out(tests) if tests else 0
        return table[0, :held_out], table[:, held_out:]

    def read(self, rows: Array) -> dict[str, Rows]:
        return {name: part.read(rows) for name, part in self._parts.items()}

    def first_rows(self, unstored: Recipe | None, count: int) -> tuple[Array, Layout]:
        """The first `count` rows that did not fail, as they would be stored, and their layout."""
        measurer, found, known = Measurer(unstored or Recipe()), list[Array](), None
        for start in range(0, len(self.rows), count):
            x, layout = measurer.of_simulations(self.read(self.rows[start : start + count]))
            if valid_rows(x).any():
                found, known = [*found, *x[valid_rows(x)]], layout
            if len(found) >= count:
                break
        if known is None:
            raise InputError("simulations: every row of x holds NaN or inf.")
        return np.array(found[:count]), known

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
        counts = {name: len(part) for name, part in self._parts.items()}
        if min(counts.values()) < (count := max(counts.values())):
            listed = ", ".join(f"{name} has {rows}" for name, rows in counts.items())
            raise InputError(f"the parts of x must have the same rows, but {listed}.")
        each, extra = divmod(count, simulations)
        if extra or not each:
            raise InputError(
                f"theta has {simulations} rows, but x has {count}, which is no whole multiple."
            )
        if each > 1 and self._is_stacked(simulations, each):
            return np.arange(count) % simulations
        return np.arange(count) // each

    def _is_stacked(self, simulations: int, each: int) -> bool:
        """Whether x cycles through all the simulations, judged by which of its rows are alike.

        Otherwise each simulation's rows stand together, which is the usual way.
        """
        first = each * np.unique(np.linspace(0, simulations - 1, ROWS_TO_COMPARE).astype(int))
        rows = np.concatenate([first, first + 1, (first + simulations) % (each * simulations)])
        x = np.array([self._some_values(row) for row in rows])  # singly, as fields are large
        own, *others = np.split(x.argsort(0).argsort(0), 3)
        far, near = (np.abs(other - own).sum(1) for other in others)
        return bool((near < far).sum() - (near > far).sum() > STACKED_SIGMAS * np.sqrt(len(own)))

    def _some_values(self, row: int) -> Array:
        found = []
        for name, (values,) in self.read(np.array([row])).items():
            step = values.size // VALUES_TO_COMPARE + 1
            overall = [values.size, np.square(values).sum()]  # of a part that may vary in length
            found.append(overall if name in self._unstored else values.ravel()[::step])
        return np.concatenate(found)
