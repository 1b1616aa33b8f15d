"""Batches for training: from the device, from disk, or fresh from the simulator."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cosmili.core.allocation import (
    BASE_MEMORY,
    BATCH_BYTES,
    HELD_BYTES,
    SAMPLE_BYTES,
    SAMPLE_VALUES,
    memory_to_hold,
)
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.estimators.groups import ValidationFirst
from cosmili.estimators.layers import as_tensor, device_memory

Block = tuple[Array, Array]  # latent (n, d) and x (n, ...)
Batch = tuple[Tensor, Tensor]

MIN_ROWS = 4
MAX_VALIDATION_ROWS = 10_000
# The limit on the first rows, from which preprocessing and starting weights are learned.
SAMPLE_ROWS = 100_000
FRESH_VALUES = 4_000_000  # asked of the simulator at once
MAX_BATCH_ROWS, MAX_BATCH_VALUES = 1024, 2**18
# On a GPU a batch may have more values, up to this share of its memory. Of all of it, and not of
# what is free, so that other jobs on the card change no schedule.
BATCH_SHARE = 1 / 16


def _successes(block: Block) -> Block:
    """The rows that did not fail, with scalar data as vectors of one value."""
    latent, x = block
    valid = valid_rows(x)
    return latent[valid], x[valid].reshape(valid.sum(), *x.shape[1:] or (1,))


class TrainingSet:
    """The simulations, and what one pass over them shows. The first are held out for validation."""

    def __init__(
        self,
        source: Sequence[Block],
        validation_fraction: float,
        memory_bytes: int | None = None,
        simulate: Callable[[int], Block] | None = None,
        labels: Array | None = None,
    ) -> None:
        """With `labels`, as `ValidationFirst` takes them, whole simulations are held out."""
        self.room = math.inf if memory_bytes is None else max(memory_bytes - BASE_MEMORY, 0)
        most_values = min(SAMPLE_VALUES, self.room / SAMPLE_BYTES)
        if labels is not None:
            most_rows = np.clip(
                most_values / math.prod(source[0][1].shape[1:]) / 2, 2, MAX_VALIDATION_ROWS
            )
            source = ValidationFirst(source, labels, validation_fraction, int(most_rows))
        self.source, self.simulate = source, simulate
        self.rows = self.failed = values = 0
        sample, outcomes = [], []
        for index in range(len(source)):
            latent, x = block = source[index]
            valid = valid_rows(x)
            if self.rows + self.failed < 2 * SAMPLE_ROWS:
                outcomes.append((latent, valid))
            if self.rows < SAMPLE_ROWS and (values < most_values or self.rows < MIN_ROWS):
                sample.append(_successes(block))
                values += sample[-1][1].size
            self.rows += int(valid.sum())
            self.failed += int((~valid).sum())
        if self.rows < MIN_ROWS:
            fix = (
                "Check the simulator and the prior." if self.failed else "Raise simulations.count."
            )
            raise InputError(
                f"training needs at least {MIN_ROWS} simulations without NaN or inf, but has "
                f"{self.rows} of {self.rows + self.failed}. {fix}"
            )
        self.sample = _joined(sample)  # the first rows that succeeded
        self.outcomes = _joined(outcomes)  # the first latent rows, and whether each succeeded
        wanted = max(round(validation_fraction * self.rows), 2)
        self.held_out = min(wanted, MAX_VALIDATION_ROWS, len(self.sample[0]) // 2)
        # The simulation of each row of `sample` and of `outcomes`, if rows share them.
        self.labels: Array | None = None
        self.outcome_labels: Array | None = None
        if isinstance(source, ValidationFirst):
            self.outcome_labels = np.concatenate(source.labels[: len(outcomes)])
            self.labels = self.outcome_labels[self.outcomes[1]][: len(self.sample[0])]
            self.sample = self.sample[0][: len(self.labels)], self.sample[1][: len(self.labels)]
            self.held_out = max(len(sample[0][0]), 2)

    def independent(self, start: int = 0) -> Array | slice:
        """One row of each simulation in the sample, from `start` on.

        Linear fits and tests of significance count rows, and would take siblings for evidence.
        """
        if self.labels is None:
            return slice(start, None)
        return start + np.unique(self.labels[start:], return_index=True)[1]

    @property
    def independent_sample(self) -> Block:
        rows = self.independent()
        return self.sample[0][rows], self.sample[1][rows]


def sets_that_fit(source: Sequence[Block], memory_bytes: int | None) -> int:
    """How many training sets like this a job can hold at once, and at least one."""
    values = len(source) * sum(array.size for array in source[0])
    room = memory_to_hold(SAMPLE_VALUES) if memory_bytes is None else memory_bytes - BASE_MEMORY
    return max(room // memory_to_hold(values), 1)


class BatchLoader:
    """A training set as a network takes it: `prepare(x, rng)` gives y on the device."""

    def __init__(
        self,
        data: TrainingSet,
        prepare: Callable[[Array, np.random.Generator], Tensor],
        prepared: Batch | None = None,
    ) -> None:
        """`prepared` has the first rows as tensors: those of the sample, or all."""
        self.data, self.prepare = data, prepare
        self.held_out, self.rows = data.held_out, data.rows - data.held_out
        latent, y = prepared or self._tensors(data.sample, np.random.default_rng(0))
        self.device, sampled = y.device, len(data.sample[0])
        self.validation = latent[: self.held_out], y[: self.held_out]
        self.sample = latent[self.held_out : sampled], y[self.held_out : sampled]
        rows = data.independent(self.held_out)
        self.independent_sample = latent[:sampled][rows], y[:sampled][rows]
        room, card = device_memory() or (data.room, 0)
        values = max(MAX_BATCH_VALUES, BATCH_SHARE * card / BATCH_BYTES)
        quick = np.clip(values // y[0].numel(), 32, MAX_BATCH_ROWS)
        self.largest_batch = int(np.clip(room / (BATCH_BYTES * y[0].numel()), 2, quick))
        self.held: Batch | None = None
        if len(y) == data.rows:
            self.held = latent[self.held_out :], y[self.held_out :]
        elif HELD_BYTES * self.rows * (latent[0].numel() + y[0].numel()) <= room:
            self.held = _concatenated(self._read(np.arange(len(data.source))))

    def mapped(self, function: Callable[[Tensor], Tensor]) -> "BatchLoader":
        """The same rows with function(y) for y. Those that are held are not prepared again."""
        latent, y = _concatenated([self.validation, self.held or self.sample])
        return BatchLoader(
            self.data, lambda x, rng: function(self.prepare(x, rng)), (latent, function(y))
        )

    @property
    def repeats(self) -> bool:
        """Whether every epoch has the held rows, so that the sizes of its batches are known."""
        return self.held is not None and self.data.simulate is None

    def epoch(
        self, number: int, batch_size: int, rng: np.random.Generator, rows: int | None = None
    ) -> Iterator[Batch]:
        """Of a set that `repeats`, it takes only so many `rows`, and others each time."""
        for latent, y in self._chunks(number, rng):
            order = torch.from_numpy(rng.permutation(len(y))[:rows]).to(self.device)
            yield from batches((latent[order], y[order]), batch_size)

    def _chunks(self, epoch: int, rng: np.random.Generator) -> Iterator[Batch]:
        if self.data.simulate and epoch > 0:
            count = math.ceil(FRESH_VALUES / self.data.sample[1][0].size)
            for start in range(0, self.rows, count):
                block = self.data.simulate(min(count, self.rows - start))
                yield self._tensors(_successes(block), rng)
        elif self.held:
            yield self.held
        else:
            yield from self._read(rng.permutation(len(self.data.source)))

    def _read(self, order: Array) -> Iterator[Batch]:
        """The blocks without their validation rows. Those that have any come first, in order."""
        skip, first = self.held_out, 0
        while skip:
            latent, y = self._block(first)
            yield latent[skip:], y[skip:]
            skip, first = max(skip - len(y), 0), first + 1
        yield from map(self._block, order[order >= first].tolist())

    def _block(self, index: int) -> Batch:
        return self._tensors(_successes(self.data.source[index]), np.random.default_rng(index))

    def _tensors(self, block: Block, rng: np.random.Generator) -> Batch:
        latent, x = block
        return as_tensor(latent), self.prepare(x, rng) if len(x) else self.validation[1][:0]


def batches(chunk: Batch, size: int) -> Iterator[Batch]:
    """Parts of nearly equal size."""
    latent, y = chunk
    if count := math.ceil(len(y) / size):
        yield from zip(latent.tensor_split(count), y.tensor_split(count), strict=True)


def _concatenated(chunks: Iterable[Batch]) -> Batch:
    latents, ys = zip(*chunks, strict=True)
    return torch.cat(latents), torch.cat(ys)


def _joined(blocks: list[Block]) -> Block:
    return np.concatenate([b[0] for b in blocks]), np.concatenate([b[1] for b in blocks])
