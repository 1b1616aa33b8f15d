"""What one call of the user's code gives: an array or named parts, of one row or of a block."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import WHOLE, Layout, named_parts
from cosmili.simulators.own.masks import as_floats, is_unseen
from cosmili.statistics.recipe import Measurer, Recipe, Rows

Call = Callable[..., Any]


class Returned(NamedTuple):
    x: Array
    layout: Layout | None  # None if every row has failed


def joining(call: Call, unstored: Recipe | None, *, blocks: bool) -> Call:
    """Wraps `call` to join its parts, and reduce any `unstored`, in the process that made them."""
    return partial(_joined, call, Measurer(unstored or Recipe()), unstored is not None, blocks)


def _joined(call: Call, measurer: Measurer, reduces: bool, blocks: bool, *arguments: Any) -> Any:
    parts = named_parts(result := call(*arguments))
    if parts is None and (not reduces or result is None):
        return result
    dropped = measurer.recipe.dropped
    rows = {
        name: _rows_of(name, part, blocks=blocks, dropped=name in dropped)
        for name, part in (parts or {WHOLE: result}).items()
    }
    if len(counts := {len(each) for each in rows.values()}) > 1:
        raise InputError(f"the simulator's parts have {min(counts)} to {max(counts)} rows.")
    x, layout = measurer.of_simulations(rows)
    return Returned(x if blocks else x[0], layout)


def _rows_of(name: str, part: Any, *, blocks: bool, dropped: bool) -> Rows:
    rows = part if blocks else [part]
    if part is None or not np.iterable(rows) or any(map(np.iscomplexobj, rows)):
        each = " with a row for each row of theta" * blocks
        raise InputError(f"the part '{name}' must be an array of real numbers{each}.")
    floats = [np.atleast_1d(as_floats(row)) for row in rows]
    return [np.where(is_unseen(r), 0.0, r) for r in floats] if dropped else floats
