"""Noise that repeats between rows.

Discrete data repeat by chance, so a suspicion costs more rows before it stops anything.
"""

import time
from collections.abc import Sequence

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.simulators.base import Simulator
from cosmili.simulators.own.trial.bench import Bench, Row
from cosmili.usercode.randomness import Use

ROUNDS, DISTINCT_ROUNDS = 8, 6
# Of the noisy values, fewer than this share may agree by chance in a large array of counts.
SUSPECT_SHARE = 0.1
# A clock that ticks within this gives enough different seeds.
TICK_SECONDS = 0.005


def repeated_noise(bench: Bench, cause: str) -> InputError:
    return InputError(
        f"the simulator's noise repeats between rows, so every error bar would be wrong: {cause}. "
        f"{bench.options.seeding_advice} If this is meant, as for a fixed design, mask or phases, "
        "give the simulator `fixed_noise: true`."
    )


def refuse_fixed_seeds(bench: Bench, uses: set[Use], *, some_noiseless: bool) -> None:
    """Refuses a seed that is the same in every row. `uses` are those that all rows shared."""
    # Resetting a global generator is harmless, unless something draws from it.
    drawn = some_noiseless or any(use.kind == "global draw" for use in uses)
    for use in sorted(uses):
        if use.kind == "seed" or (use.kind == "reseed" and drawn):
            raise repeated_noise(bench, f"{use.place} uses the same seed in every row")


def refuse_if_seed_is_ignored(bench: Bench, simulator: Simulator, sign: str) -> None:
    """Refuses a simulator that gives no noise, in spite of a `sign` that it should have some."""
    found = []
    for _ in range(2 * ROUNDS):
        first = bench.run(simulator, row := bench.row())
        if np.isfinite(first).all():
            if not np.array_equal(first, bench.run(simulator, bench.row(row))):
                return
            found.append(first.tobytes())
        if len(set(found)) >= DISTINCT_ROUNDS:
            raise repeated_noise(bench, f"{sign}, yet other seeds give the very same data")


def refuse_if_constant(bench: Bench, simulator: Simulator, x: Array) -> None:
    """Refuses data that never change, if the first rows `x` are all alike.

    Whole numbers are let through, as they may well be the same over most of the prior.
    """
    if (x != x[0]).any() or not (x % 1).any():
        return
    if all((bench.run(simulator, bench.row()) == x[0]).all() for _ in range(2 * ROUNDS)):
        raise InputError(
            "the simulator gives the very same data for all parameters and seeds. Does it read an "
            "output file that an earlier row has left? Write that anew for every row."
        )


def refuse_twins(
    bench: Bench,
    simulator: Simulator,
    rows: Sequence[Row],
    noisy: Array,
    cause: str,
    *,
    apart: bool,
) -> None:
    """Refuses noise that repeats between two rows that differ in their seeds alone.

    `noisy` marks the values that should differ. If `apart`, the two run in separate calls.
    """
    misses, values = np.zeros(noisy.size, dtype=int), list[Array]()
    for attempt in range(4 * ROUNDS):
        row = bench.row(rows[attempt] if attempt < len(rows) else None)
        if apart:
            first = bench.run(simulator, row)
            time.sleep(TICK_SECONDS)
            x = np.vstack([first, bench.run(simulator, bench.row(row))])
        else:
            x = bench.run(simulator, row, bench.row(row))
        if not np.isfinite(x).all():
            continue
        misses += x[0] != x[1]
        values.append(x[0])
        # Two rows that are seeded in whole seconds now and then start either side of a tick.
        suspect = noisy & (misses <= 1 + (len(values) > 3))
        if len(values) == ROUNDS:
            distinct = 1 + (np.diff(np.sort(values, axis=0), axis=0) != 0).sum(0)
            suspect &= distinct >= DISTINCT_ROUNDS
        if suspect.sum() < max(SUSPECT_SHARE * noisy.sum(), 1):
            return
        if len(values) == ROUNDS:
            raise repeated_noise(bench, cause)
