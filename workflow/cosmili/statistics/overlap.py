"""Whether two observations hold some of the same data."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from cosmili.core.arrays import Array

# Single values may agree by chance, but this many in a row are the same measurements.
TELLING_RUN = 4


def share_data(first: Iterable[Array], second: Iterable[Array]) -> bool:
    """Whether a part of one is a part of the other, whole or under other scale cuts."""
    pairs = product(map(np.ravel, first), map(np.ravel, second))
    return any(np.array_equal(a, b, equal_nan=True) or _share_a_run(a, b) for a, b in pairs)


def _share_a_run(first: Array, second: Array) -> bool:
    (ours, our_places), (theirs, their_places) = _unrepeated(first), _unrepeated(second)
    _, i, j = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    order = np.argsort(our_places[i])
    steps = (np.diff(our_places[i][order]) == 1) & (np.diff(their_places[j][order]) == 1)
    breaks = np.flatnonzero(np.r_[True, ~steps, True])
    return bool(np.diff(breaks).max() >= TELLING_RUN)


def _unrepeated(values: Array) -> tuple[Array, Array]:
    """The values that occur once, and their places. Counts and masked zeros agree by chance."""
    distinct, places, counts = np.unique(values, return_index=True, return_counts=True)
    return distinct[counts == 1], places[counts == 1]
