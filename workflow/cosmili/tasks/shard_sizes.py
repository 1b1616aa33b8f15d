"""How many simulations go into one job, where neither the config nor a plan says."""

import math

from cosmili.simulators.options import SimulatorOptions

CHEAP_SHARD_SIZE, CHEAP_SHARDS, MAX_SHARD_SIZE = 10_000, 20, 1_000_000
SHARD_PIXELS, MOST_MAP_SHARDS = 10**9, 200  # a minute's work for a built-in


def default_shard_size(
    simulator: SimulatorOptions, count: int, if_costly: int, *, few_shards: bool
) -> int:
    """Large for a cheap simulator or with `few_shards`, and otherwise at most `if_costly`."""
    large = min(max(CHEAP_SHARD_SIZE, count // CHEAP_SHARDS), MAX_SHARD_SIZE)
    if part := simulator.map_part:
        large = min(large, max(SHARD_PIXELS // math.prod(part.shape), count // MOST_MAP_SHARDS, 1))
    return large if few_shards or simulator.cheap else min(max(if_costly, 1), large)
