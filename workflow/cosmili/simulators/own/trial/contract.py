"""The whole trial: it stops at a fault, and otherwise tells what later jobs must allow for."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import HOPELESS_ROWS
from cosmili.simulators.base import Simulator, known_layout
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.masks import mask_of
from cosmili.simulators.own.trial import noise
from cosmili.simulators.own.trial.batches import refuse_shared_effects
from cosmili.simulators.own.trial.bench import Bench, Row
from cosmili.simulators.own.trial.files import FileWatch
from cosmili.simulators.own.trial.independence import Reference, disturbance
from cosmili.simulators.own.trial.precision import refuse_rounding
from cosmili.usercode.command_line import CommandLine
from cosmili.usercode.randomness import Use, recording, uses_in_text

# Rows that are quicker than this are taken to be small enough for two to fit in any job.
QUICK_SECONDS = 5


class Findings(NamedTuple):
    habits: Habits
    notes: list[str]


def check_contract(bench: Bench, *, rows_overlap: bool) -> Findings:
    """Runs the trial. `rows_overlap` is false if no two rows will ever run at the same time."""
    options, folder = bench.options, bench.options.working_folder.resolve()
    watch = FileWatch(folder, options.code)
    with recording() as latest_uses:
        first = bench.fresh()
        if len(rows := _rows_that_succeed(bench, first)) < 2:
            return Findings(_habits_of(first), ["too few rows succeeded to test it"])
        # Run the two again without the failures before them, which may have left something behind.
        if bench.rows_run > 2:
            first = bench.fresh()
            rows = [(row, bench.run(first, row)[0]) for row, _ in rows]
        pair, x = [row for row, _ in rows], np.array([data for _, data in rows])
        uses, again = [latest_uses()], []
        watch.rewritten()
        for row in pair:
            again.append(bench.run(first, bench.row(row))[0])
            uses.append(latest_uses())
        rewritten = watch.rewritten()
    if not np.isfinite(x).all():
        return Findings(_habits_of(first), ["too few rows succeeded to test it"])
    scratch = sorted(str(p.relative_to(folder)) for p in rewritten if p.is_relative_to(folder))
    bench.habits = _habits_of(first, *scratch)
    refuse_rounding(np.array([*x, *(row for row in again if np.isfinite(row).all())]))
    noise.refuse_if_constant(bench, first, np.array([*x, *again]))
    noisy = np.any([new != old for new, old in zip(again, x, strict=True)], axis=0)
    noisy = _check_seeding(bench, first, pair, x, noisy, uses)
    del first
    repeatable = options.library == "jax" or _check_independence(
        bench, pair, x, noisy, watch if rewritten else None, rows_overlap=rows_overlap
    )
    return Findings(bench.habits, _notes(bench.habits, noisy, x, repeatable=repeatable))


def _habits_of(simulator: Simulator, *scratch: str) -> Habits:
    return Habits(mask_of(simulator), scratch, known_layout(simulator))


def _rows_that_succeed(bench: Bench, simulator: Simulator) -> list[tuple[Row, Array]]:
    found: list[tuple[Row, Array]] = []
    while len(found) < 2 and bench.rows_run < HOPELESS_ROWS * (1 + len(found)):
        if np.isfinite(x := bench.run(simulator, row := bench.row())[0]).all():
            found.append((row, x))
    return found


def _check_seeding(
    bench: Bench,
    simulator: Simulator,
    pair: list[Row],
    x: Array,
    noisy: Array,
    uses: list[set[Use]],
) -> Array:
    """Refuses fixed or ignored seeds. Returns which values are `noisy`, as far as is known."""
    options, code = bench.options, bench.options.code
    if options.fixed_noise:
        return noisy
    if _noiseless(x, noisy).any() and bench.row_seconds < 1 and options.library != "jax":
        time.sleep(1)  # in case it is seeded in whole seconds
        later = bench.run(simulator, bench.row(pair[0]))[0]
        noisy = noisy | (np.isfinite(later) & (later != x[0]))
    noiseless = bool(_noiseless(x, noisy).any())
    if isinstance(code, CommandLine):
        common = uses_in_text(source.path for source in code.sources)
        # Its text does not show whether a line runs, and counts agree by chance.
        if not _noiseless(x, noisy, whole_numbers=False).any():
            common = {use for use in common if use.kind != "seed"}
    elif options.library == "jax":  # whose Python runs once, so that any draw of NumPy's is frozen
        common = {use._replace(kind="seed") for use in uses[0] if use.kind != "reseed"}
    else:
        common = set.intersection(*uses)
    noise.refuse_fixed_seeds(bench, common, some_noiseless=noiseless)
    signs = [f"{use.place} draws random numbers" for use in sorted(common) if "draw" in use.kind]
    if isinstance(code, CommandLine) and any("{seed" in each for each in code.arguments):
        signs.insert(0, "the command is given a seed")
    if signs and not noisy.any():
        noise.refuse_if_seed_is_ignored(bench, simulator, signs[0])
    return noisy


def _noiseless(x: Array, noisy: Array, *, whole_numbers: bool = True) -> Array:
    """Which values differ between the two rows of `x`, and yet have shown no noise."""
    return ~noisy & (x[0] != x[1]) & (whole_numbers | (x[0] % 1 != 0))


def _check_independence(
    bench: Bench,
    pair: list[Row],
    x: Array,
    noisy: Array,
    watch: FileWatch | None,
    *,
    rows_overlap: bool,
) -> bool:
    """Refuses rows that affect one another. Returns whether a row's seed repeats its data.

    There is a `watch` if rows rewrite files.
    """
    options, reference = bench.options, Reference(bench, pair, x)
    fits = bench.has_cores_for_two or bench.row_seconds < QUICK_SECONDS or watch is not None
    together = rows_overlap and fits and not options.library
    simulator = bench.fresh(1 + together)
    repeatable = reference.repeats_in(simulator)
    shared: set[Path] = set()
    if watch and together:  # what is still rewritten, now that the working folders are private
        for row in pair:
            bench.run(simulator, row)
            shared = watch.rewritten()
    if not repeatable and any(path.is_file() for path in shared):
        raise disturbance(shared)  # which no comparison could show
    if together and repeatable:
        reference.refuse_disturbance(simulator, shared)
    if options.fixed_noise:
        return repeatable
    if not (noisy.any() or repeatable):
        noise.refuse_if_seed_is_ignored(bench, bench.fresh(), "each process gives other data")
    if noisy.any() and (not repeatable or isinstance(options.code, CommandLine)):
        cause = "one row after another gets the same, as when a clock seeds it in whole seconds"
        noise.refuse_twins(bench, bench.fresh(), pair, noisy, cause, apart=True)
    if options.block_rows > 1:
        simulator = bench.fresh(blocks=True)
        if noisy.any():
            cause = "the rows of one call get the same. Draw it with a row for each row of theta"
            noise.refuse_twins(bench, simulator, pair, noisy, cause, apart=False)
        refuse_shared_effects(bench, simulator, pair[0])
    return repeatable


def _notes(habits: Habits, noisy: Array, x: Array, *, repeatable: bool) -> list[str]:
    notes = []
    if not repeatable:
        notes.append("its seed does not fix its data, so a run cannot be repeated exactly")
    if noiseless := int(_noiseless(x, noisy, whole_numbers=False).sum()):
        notes.append(f"{noiseless:,} of its {noisy.size:,} values showed no noise")
    if habits.mask is not None and habits.mask.any():
        notes.append(f"{habits.mask.sum():,} of its {noisy.size:,} values are masked, and left out")
    if habits.scratch:
        name = "scratch files" if habits.scratch == (".",) else max(habits.scratch, key=len)
        notes.append(f"every row writes {name}, so each runs in a private copy of its folder")
    return notes
