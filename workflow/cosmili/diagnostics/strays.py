"""Rows of an imported suite that look like crashed runs, though their values are finite."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.diagnostics.findings import Finding, Outcome, tail_index
from cosmili.diagnostics.wording import listed
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk

MIN_ROWS = 15
MAX_VALUES, MIN_VALUES_PER_ROW = 10**7, 20
# The shares of the rows that are still a few. More would be a regime of the model.
FEW_ALIKE, FEW_APART = 0.2, 0.05
# Counts agree by chance, but then other rows nearly do. These must differ in so many values.
MIN_DIFFERING, MIN_VARYING = 6, 3
MAX_COMPARED = 50  # sets of identical rows
# A gap is wide if it is this ratio, and so many times the tail index of the rows below it.
WIDE_GAP, TAIL_INDICES = 4.0, 10
ROWS_FOR_TAIL = 30  # with fewer that index is rough, and the gap must be wider
MAX_NAMED = 10


def check_strays(sets: Sequence[SimulationSet]) -> Outcome:
    """Of the parts of one imported suite. Rows are counted from 1, as in the user's files."""
    values = math.prod(sets[0].row_shape)
    kept = min(values, max(MAX_VALUES // sum(map(len, sets)), MIN_VALUES_PER_ROW))
    columns = np.random.default_rng(0).choice(values, kept, replace=False)
    pieces = (piece for each in sets for piece in _pieces(each, columns))
    numbers, theta, flat = map(np.concatenate, zip(*pieces, strict=True))
    numbers, once = np.unique(numbers.astype(int) + 1, return_index=True)  # small groups repeat
    alike, apart = find_strays(theta[once], flat[once])
    faults = [
        f"{_named(numbers[rows])} {one if rows.sum() == 1 else several}"
        for rows, one, several in (
            (alike, "is constant", "are constant or identical"),
            (apart, "lies far from all the rest", "lie far from all the rest"),
        )
        if rows.any()
    ]
    reason = (
        f"In your simulations' x, counting from 1, {', and '.join(faults)}. If such a run crashed, "
        "fill its row with NaN. As it is, it is trained on, which can widen or shift the posterior."
    )
    figures = {"stray_rows": numbers[alike | apart].tolist()}
    return Outcome(figures, [Finding("warn", reason)] if faults else [])


def find_strays(theta: Array, flat: Array) -> tuple[Array, Array]:
    """Which rows are constant or identical, and which others stand apart."""
    alike, apart = np.zeros((2, len(flat)), bool)
    if len(flat) >= MIN_ROWS:
        alike = _alike(theta, flat)
        for distances in _distances(flat[~alike]):
            apart[~alike] |= _beyond_a_gap(distances)
    return alike, apart


def _pieces(simulations: SimulationSet, columns: Array) -> Iterator[tuple[Array, Array, Array]]:
    size = rows_per_chunk(simulations.row_shape)
    for start in range(0, len(simulations), size):
        theta, x = simulations.pairs(start, start + size)
        numbers, valid = simulations.read("seed", start, start + size), valid_rows(x)
        yield numbers[valid], theta[valid], x.reshape(len(x), -1)[:, columns][valid]


def _alike(theta: Array, flat: Array) -> Array:
    found, varying = np.zeros(len(flat), bool), flat[:, np.ptp(flat, axis=0) > 0]
    if varying.shape[1] < MIN_VARYING:
        return found
    fingerprints = (varying * np.random.default_rng(0).random(varying.shape[1])).sum(axis=1)
    _, labels, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    constant = np.ptp(varying, axis=1) == 0
    suspects = np.unique(labels[constant | (counts[labels] > 1)])
    for label in suspects[np.argsort(-counts[suspects])][:MAX_COMPARED]:
        rows = labels == label
        first = int(rows.argmax())
        # A simulation that is listed twice has not crashed.
        if rows.mean() > FEW_ALIKE or not (constant[first] or np.ptp(theta[rows], axis=0).any()):
            continue
        differing = (varying != varying[first]).sum(axis=1)
        least = max(min(MIN_DIFFERING, varying.shape[1]), np.median(differing) / 2)
        if not differing[rows].any() and differing[~rows].min() >= least:
            found |= rows
    return found if found.mean() <= FEW_ALIKE else np.zeros_like(found)


def _distances(flat: Array) -> Iterator[Array]:
    """Of each row from the median one: in its typical value, and in its furthest."""
    if (linear := _scores(flat)).size:
        yield from (np.median(linear, axis=1), linear.max(axis=1))
    if (logarithmic := _scores(np.log(flat[:, (flat > 0).all(axis=0)]))).size:
        yield np.median(logarithmic, axis=1)  # in which a row that is far too small shows


def _scores(flat: Array) -> Array:
    """Values that are mostly the same have no spread to go by, and are left out."""
    departures = np.abs(flat - np.median(flat, axis=0))
    middle, spread = np.quantile(departures, [0.5, 0.75], axis=0)
    return departures[:, middle > 0] / spread[middle > 0]


def _beyond_a_gap(distances: Array) -> Array:
    ordered = np.sort(np.maximum(distances, 1))
    few = max(int(FEW_APART * len(ordered)), min(len(ordered) // 10, 3), 1)
    indices = TAIL_INDICES * max(ROWS_FOR_TAIL / len(ordered), 1)
    for count in range(few, 0, -1):
        gap = ordered[-count] / ordered[-count - 1]
        if gap > WIDE_GAP and np.log(gap) > indices * tail_index(ordered[:-count]):
            return distances >= ordered[-count]
    return np.zeros(len(distances), bool)


def _named(numbers: Array) -> str:
    more = [f"{len(numbers) - MAX_NAMED:,} more"] if len(numbers) > MAX_NAMED else []
    return f"row{'s' * (len(numbers) > 1)} {listed([*map(str, numbers[:MAX_NAMED]), *more])}"
