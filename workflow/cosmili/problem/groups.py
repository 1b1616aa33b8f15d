"""Which rows of a suite come from one simulation, and so share its cosmic variance."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cosmili.core.arrays import Array

# Rounded values coincide this many times as often, for each column, as evenly spread ones would.
PEAKEDNESS = 4.0
MIN_SHARED_VALUES, MAX_SHARED_COLUMNS = 13, 20
# Values count as rounded if this share of the rows lies on an even lattice, and groups as real if
# that share of them has one size.
ON_LATTICE, REGULAR = 0.4, 0.8
# Groups are brought to this quantile of their sizes, so a much repeated fiducial does not set it.
SIZE_QUANTILE = 0.75


def find_groups(theta: Array, names: Array | None = None) -> Array:
    """A label for each row of free parameters. Rows share one if they share theta or a name."""
    labels = _labels(theta)
    if not (_is_regular(labels) or _beyond_rounding(theta)):
        labels = np.arange(len(theta))
    if names is not None:
        return _joined(labels, np.unique(names, return_inverse=True)[1])
    # Nuisance parameters may be drawn for each row. The others tell the simulation, and if several
    # sets of them repeat, it is the one whose rows stand together.
    first = np.sort(np.unique(labels, return_index=True)[1])
    found = [_labels(theta[:, columns]) for columns in _shared_columns(theta[first])]
    best = max(found, key=lambda each: ((np.diff(each) == 0).sum(), each.max()), default=None)
    return labels if best is None else best


def interleaved(rows: Array, labels: Array, rng: np.random.Generator) -> Array:
    """The rows as a table with a column for each group, both in random order.

    A simulation must weigh the same however many rows it has, so small groups repeat theirs and
    large ones lose some.
    """
    group = np.unique(labels, return_inverse=True)[1]
    group = rng.permutation(group.max() + 1)[group]
    sizes, order = np.bincount(group), np.lexsort([rng.random(len(rows)), group])
    depth = np.arange(np.quantile(sizes, SIZE_QUANTILE, method="higher"))
    return rows[order][np.cumsum(sizes) - sizes + depth[:, None] % sizes]


def _labels(values: Array) -> Array:
    return np.unique(values, axis=0, return_inverse=True)[1].ravel()


def _is_regular(labels: Array) -> bool:
    counts = np.bincount(np.bincount(labels))
    return bool(counts[2:].max(initial=0) >= REGULAR * counts.sum())


def _beyond_rounding(values: Array) -> bool:
    """Whether more rows are equal than few digits would explain."""
    rows, sizes = len(values), np.bincount(_labels(values))
    if values.shape[1] > 1:
        chance = np.prod([PEAKEDNESS / len(np.unique(column)) for column in values.T])
        return bool(sizes @ (sizes - 1) > chance * rows * (rows - 1))
    gaps = np.diff(np.unique(values))
    even = np.isclose(gaps[1:], gaps[:-1], rtol=0.1, atol=0)
    return bool(len(sizes) <= rows / 2 and sizes[1:-1] @ even < ON_LATTICE * rows)


def _shared_columns(theta: Array) -> Iterator[list[int]]:
    """The pairs of parameters that repeat together or, failing those, single ones that repeat."""
    counts = np.array([len(np.unique(column)) for column in theta.T])
    repeated = np.flatnonzero((counts >= MIN_SHARED_VALUES) & (counts <= len(theta) / 2))
    for size in (2, 1):
        sets = map(list, combinations(repeated[:MAX_SHARED_COLUMNS].tolist(), size))
        found = [
            columns
            for columns in sets
            if _labels(theta[:, columns]).max() < len(theta) / 2
            and _beyond_rounding(theta[:, columns])
        ]
        if found:
            yield from found
            return


def _joined(first: Array, second: Array) -> Array:
    """Labels that merge the groups of both: rows linked through either get the same one."""
    from scipy.sparse import coo_array, csgraph

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first]
