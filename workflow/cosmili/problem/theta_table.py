"""The table of a suite's parameters: which column is which, and whether each suits its prior."""

from dataclasses import replace

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.core.prior import Prior
from cosmili.problem.simulations import CheapImported, SuiteFiles
from cosmili.readers.arrays import column_index, find_column, read_columns, select_column

MAX_DISCRETE_VALUES = 12
FIXED_TOLERANCE = 1e-3  # relative: a table may give fewer digits than the config


class ThetaTable:
    def __init__(self, source: SuiteFiles, prior: Prior) -> None:
        self._source, self._prior, self._path = source, prior, source.theta.file.verified()
        table = read_columns(self._path, source.theta.key, "theta")
        self._table = replace(table, values=table.values.reshape(len(table.values), -1))
        self._may_lack = isinstance(source, CheapImported)
        for name in source.columns:
            if name not in prior.names:
                raise InputError(
                    f"columns: '{name}' is no parameter. {suggestion(name, prior.names)}"
                )

    def free(self) -> tuple[Prior, Array]:
        """The prior of the parameters that the table has, and the values of the free ones."""
        prior = self._prior
        found = self._by_name() if self._table.header or self._source.columns else self._in_order()
        for name, values in found.items():
            if not np.isfinite(values).all():
                row = np.argmin(np.isfinite(values)) + 1
                raise InputError(f"{self._path}: {name} is not finite in row {row}.")
        if self._may_lack:  # the costly rows correct whatever else is amiss
            prior = self._of_varying(found)
        else:
            fixed = prior.with_fixed(np.zeros(prior.dimensions))
            for name, values in found.items():
                if name in prior.free_names:
                    self._check_free(name, values)
                else:
                    self._check_fixed(name, values, fixed[prior.names.index(name)])
        return prior, np.column_stack([found[name] for name in prior.free_names])

    def group_names(self) -> Array | None:
        """The cells of the column that `group` names, which may be text."""
        if (group := self._source.group) is None:
            return None
        index = column_index(self._table, group, self._path)
        return np.array(self._table.text.get(index, self._table.values[:, index]))

    def _by_name(self) -> dict[str, Array]:
        header, named, found = self._table.header, self._source.columns, {}
        for name in self._prior.names:
            wanted = named.get(name, name)
            if isinstance(wanted, int) or find_column(wanted, header) is not None:
                found[name] = select_column(self._table, wanted, self._path)
            elif name in named or (name in self._prior.free_names and not self._may_lack):
                raise self._missing(f"column '{wanted}'", name)
        return found

    def _of_varying(self, found: dict[str, Array]) -> Prior:
        marginals = zip(self._prior.free_names, self._prior.marginals, strict=True)
        varying = [(name, each) for name, each in marginals if np.ptp(found.get(name, 0))]
        if not varying:
            raise self._missing("column in which a parameter varies", self._prior.free_names[0])
        return Prior(dict(varying))

    def _missing(self, what: str, name: str) -> InputError:
        has = ", ".join(self._table.header) or f"{self._table.values.shape[1]} without names"
        return InputError(
            f"theta has no {what}, only {has}. Give the right one's name, or its number from 1, "
            f"as {self._source.key}.columns: {{{name}: COLUMN}}."
        )

    def _in_order(self) -> dict[str, Array]:
        values, prior = select_column(self._table, None, self._path), self._prior
        if (groups := self.group_names()) is not None and values.shape[1] != prior.dimensions:
            values = values[:, [not np.array_equal(column, groups) for column in values.T]]
        for names in prior.free_names, prior.names:
            if values.shape[1] == len(names):
                return dict(zip(names, values.T, strict=True))
        raise InputError(
            f"{self._path} has {values.shape[1]} columns without names for {prior.dimensions} "
            "parameters. Add a header line, or give each one's number from 1, as "
            f"{self._source.key}.columns: {{{prior.free_names[0]}: 1}}."
        )

    def _check_free(self, name: str, values: Array) -> None:
        distinct = np.unique(values)
        if len(distinct) == 1:
            raise InputError(
                f"{self._path}: {name} never varies. Make it `fixed`, or use another set."
            )
        if len(distinct) <= min(MAX_DISCRETE_VALUES, len(values) / 2):
            raise InputError(
                f"{self._path}: {name} is discrete: it takes only the {len(distinct)} values "
                f"{', '.join(f'{value:g}' for value in distinct)}, so nothing is known between "
                "them. Remove it from parameters to marginalise over those, or keep the rows of "
                "one value and make it `fixed`."
            )

    def _check_fixed(self, name: str, values: Array, fixed: float) -> None:
        low, high = values.min(), values.max()
        if np.allclose([low, high], fixed, rtol=FIXED_TOLERANCE, atol=0):
            return
        where = f"{self._path}: {name} is fixed at {fixed:g} in the config, but"
        if low == high:
            raise InputError(f"{where} is {low:g} in the simulations. Fix it at that value.")
        raise InputError(
            f"{where} varies from {low:g} to {high:g} in the simulations. Give it their "
            "distribution under parameters and fix it under new_prior, or remove it from "
            "parameters to marginalise over it."
        )
