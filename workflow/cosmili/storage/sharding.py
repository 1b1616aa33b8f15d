"""Which rows go into which shard, given the shards that are already finished."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from cosmili.core.errors import InputError

MAX_SHARDS = 20_000
SHARD_PATTERN = r"b(\d+)-n(\d+)-(\d+)-(\d+)"


class ShardRows(NamedTuple):
    """Rows `start` to `stop` of the design of `count` points that is entry `batch` of a list."""

    batch: int
    count: int  # type: ignore[assignment]
    start: int
    stop: int

    def __str__(self) -> str:
        digits = len(str(self.count))
        return f"b{self.batch:02}-n{self.count}-{self.start:0{digits}}-{self.stop:0{digits}}"

    @property
    def size(self) -> int:
        return self.stop - self.start

    @classmethod
    def parse(cls, name: str) -> Self | None:
        found = re.fullmatch(SHARD_PATTERN, name)
        return cls(*map(int, found.groups())) if found else None


def plan_shards(
    counts: Sequence[int],
    size: int,
    finished: Iterable[str],
    *,
    nested: bool = False,
    key: str = "simulations",
) -> list[ShardRows]:
    """Shards that hold every row once: the finished ones, whatever their size, and new ones.

    In a `nested` design no row depends on the count, and the last shard may reach past it. `key` is
    the section of the config that sets the size.
    """
    if sum(-(-count // size) for count in counts) > MAX_SHARDS:
        raise InputError(
            f"{key}.shard_size: {size} makes over {MAX_SHARDS:,} jobs. "
            f"Raise it to {2 * sum(counts) // MAX_SHARDS + 1} or more."
        )
    existing = sorted(
        filter(None, map(ShardRows.parse, finished)), key=lambda s: (s.start, -s.stop)
    )
    plan = []
    for batch, count in enumerate(counts):
        row = 0
        end = ShardRows(batch, count, count, count)
        usable = [s for s in existing if s.batch == batch and (nested or s.count == count)]
        for shard in [*(s for s in usable if s.start < count), end]:
            if shard.start >= row:
                starts = range(row, shard.start, size)
                plan += [ShardRows(batch, count, at, min(at + size, shard.start)) for at in starts]
                plan += [] if shard is end else [shard]
                row = shard.stop
    return plan
