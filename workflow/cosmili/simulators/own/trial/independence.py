"""Rows that disturb one another, one after the other or at once.

A simulator that seeds itself from the clock differs every time, so a difference counts only if
it comes and goes with its cause.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.simulators.base import Simulator
from cosmili.simulators.own.guarded import ShapeError
from cosmili.simulators.own.trial.bench import Bench, Row

CONFIRMATIONS = 5
# A share of a value's range. A solver that starts from the last row's solution stays within this.
TOLERANCE = 1e-4
# If rows were seen to share a file, quick ones run for this long to give a collision its chance.
RACE_SECONDS, RACE_ROWS = 0.5, 200


class Reference:
    """Two rows, and their data `x` when they were the first two of one process."""

    def __init__(self, bench: Bench, rows: Sequence[Row], x: Array) -> None:
        self._bench, self._rows, self._x = bench, rows, x
        self._tolerance = TOLERANCE * np.ptp(x, axis=0) + 1e-12 * np.abs(x).max(0)

    def repeats_in(self, simulator: Simulator) -> bool:
        """Whether a fresh `simulator` repeats the second row, without the first before it."""
        bench, (first, second) = self._bench, self._rows
        alone = bench.run(simulator, second)
        if self._same(alone, self._x[1]):
            return True
        for _ in range(CONFIRMATIONS):
            if not self._same(bench.run(bench.fresh(), second), alone):
                return False
            if not self._same(bench.run(bench.fresh(), first, second), self._x):
                return False
        raise InputError(
            "a row of the simulator depends on the rows that ran before it in the same process. "
            "If it keeps a generator of its own, every worker and shard repeats the same noise. "
            f"{bench.options.seeding_advice} Otherwise, look for an array or a cache that outlives "
            "a call, and copy it before changing it."
        )

    def refuse_disturbance(self, simulator: Simulator, shared: set[Path]) -> None:
        """Refuses rows that give other data when `simulator` runs two of them at once.

        Rows were seen to rewrite the paths `shared`.
        """
        bench, disturbed = self._bench, 0
        count = min(int(RACE_SECONDS / bench.row_seconds), RACE_ROWS) if shared else 0
        order = [0, 1, *bench.rng.integers(2, size=count)]
        rows = [self._rows[i] for i in order]
        for attempt in range(2 * CONFIRMATIONS):
            try:
                disturbed += not self._same(bench.run(simulator, *rows), self._x[order])
            except ShapeError:  # as from a file that was half written
                raise disturbance(shared) from None
            if not disturbed and attempt >= 2 * bool(shared):
                return
            if disturbed and not self._same(bench.run(bench.fresh(), *rows), self._x[order]):
                return
            if disturbed >= (2 if shared else CONFIRMATIONS):
                raise disturbance(shared)
        if shared:
            raise disturbance(shared)

    def _same(self, x: Array, other: Array) -> bool:
        return bool((np.abs(x - other) <= self._tolerance).all())


def disturbance(shared: set[Path]) -> InputError:
    files = sorted(shared, key=lambda path: (path.is_dir(), path))
    where = f"each writes to {files[0]}" if files else "they share a scratch file or an array"
    return InputError(
        f"rows of the simulator that run at once disturb one another: {where}. Give each row a "
        "temporary folder, or use a path relative to the working folder, which is then made "
        "private. Or run one at a time, with simulator.resources.threads equal to threads_per_row "
        "and jobs.simulate.at_once: 1."
    )
