"""How the pieces of a shard and the blocks of a GPU are fitted to each other.

A compiled function pads every call to whole blocks. So it takes its block from the size of the
shard that is being simulated, and the shard then asks for whole blocks. Any number of wrappers may
lie between the two, which is why they meet in a context.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Two blocks may be almost empty: the first, and the last. With 18 more, that is under a tenth.
LEAST_BLOCKS = 18
# Joined to other probes' data, a block's rows may make a piece this many times the usual size.
MOST_OVERSIZE = 8


class ShardBlocks:
    def __init__(self, rows: int) -> None:
        self._rows, self._process = rows, os.getpid()
        self._taken: set[int] = set()

    @contextmanager
    def simulating(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def take(self, most: int) -> int:
        """Chooses and notes a block of at most `most` rows: a power of two, so that all nest."""
        block = 1 << (max(min(most, self._rows // LEAST_BLOCKS), 1).bit_length() - 1)
        self._taken.add(block)
        return block


_current: ContextVar[ShardBlocks | None] = ContextVar("shard", default=None)


def current_shard() -> ShardBlocks | None:
    """The shard being simulated, or None. A forked worker has none, as it gets single rows."""
    shard = _current.get()
    return shard if shard and shard._process == os.getpid() else None


def piece_rows(wanted: float, most: int, unit: int) -> int:
    """How many rows to simulate next: up to `wanted` and `most`, in whole units and blocks.

    It is never less than one unit or block.
    """
    if shard := current_shard():
        unit = math.lcm(unit, *(block for block in shard._taken if block <= MOST_OVERSIZE * most))
    return max(int(min(wanted, most)) // unit, 1) * unit
