"""Second moments of a whole training set, which need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.estimators.batch_loader import Block, TrainingSet

Pass = Callable[[], Iterable[Block]]  # each call reads the same rows again

PART_VALUES, PART_ROWS = 2_000_000, 4000  # worked on at once


def training_rows(data: TrainingSet) -> Iterator[Block]:
    """The rows that succeeded, without the validation's. Of a grouped suite, one a simulation."""
    if data.labels is not None:
        yield data.independent_sample
        return
    skip, shape = data.held_out, data.sample[1].shape[1:]
    for index in range(len(data.source)):
        latent, x = data.source[index]
        valid = np.flatnonzero(valid_rows(x))
        kept, skip = valid[skip:], max(skip - len(valid), 0)
        size = int(np.clip(PART_VALUES // np.prod(shape), 1, PART_ROWS))
        for start in range(0, len(kept), size):
            rows = kept[start : start + size]
            yield latent[rows], x[rows].reshape(-1, *shape)


def covariance(parts: Iterable[Array]) -> tuple[Array, int]:
    """Of the columns, and the number of rows. Their means must not dwarf their spreads."""
    rest = iter(parts)
    first = next(rest)
    rows, total, products = len(first), first.sum(0), first.T @ first
    for part in rest:
        rows += len(part)
        total += part.sum(0)
        products += part.T @ part
    products -= np.outer(total, total / rows)
    return products / rows, rows
