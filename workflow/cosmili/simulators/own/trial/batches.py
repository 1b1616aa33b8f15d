"""Rows that depend on the rest of their batch, by a draw that they share or a mean over it."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.simulators.base import Simulator
from cosmili.simulators.own.trial.bench import Bench, Row

REPEATS, COMPANIONS, FEWEST_BATCHES, MOST_BATCHES = 8, 2, 4, 24
SLOWEST_ROW_SECONDS, MOST_VALUES = 1, 1000
SUSPECT, FALSE_ALARM = 0.2, 1e-7
# A share of a value's range. A solver that takes the same steps for all its rows stays within this.
TOLERANCE = 1e-3


def refuse_shared_effects(bench: Bench, simulator: Simulator, like: Row) -> None:
    """Repeats one theta in batches with other companions, which should make no difference."""
    batches = []
    for _ in range(MOST_BATCHES if bench.row_seconds < SLOWEST_ROW_SECONDS else 0):
        x = bench.run(simulator, *map(bench.row, [like] * REPEATS + [bench.row()] * COMPANIONS))
        if np.isfinite(x[:REPEATS]).all():
            # A weak offset of all values shows best in their mean.
            batches.append(np.c_[x[:, :: x.shape[1] // MOST_VALUES + 1], x.mean(axis=1)])
        chance = _chance(np.array(batches)) if len(batches) >= FEWEST_BATCHES else SUSPECT
        if chance > SUSPECT:
            return
        if chance < FALSE_ALARM:
            raise InputError(
                "a row of the simulator depends on the other rows of its batch, so error bars "
                "would be wrong. Give every random draw a row for each row of theta, as in "
                "size=(len(theta), 1), and take sums and means within a row, as with axis=1."
            )


def _chance(batches: Array) -> float:
    """The p-value of the value whose repeats differ most between batches, times their number."""
    from scipy import stats

    repeats, span = batches[:, :REPEATS], np.nanmax(batches, (0, 1)) - np.nanmin(batches, (0, 1))
    differs = np.ptp(repeats.mean(axis=1), axis=0) > TOLERANCE * span
    if not differs.any():
        return 1.0
    return float(stats.kruskal(*repeats[..., differs]).pvalue.min() * differs.sum())
