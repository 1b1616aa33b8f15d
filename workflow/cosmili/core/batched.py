"""A JAX function of one row, compiled for many, on the device that the job has."""

import math
import os
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import jax
import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.footprint import exchanged_values, peak_bytes, working_values
from cosmili.core.shard_blocks import current_shard

# A GPU needs this many times the CPU's rows in flight to be kept busy.
GPU_BLOCK_FACTOR = 64
# A shard asks for at most this many values at once, so a larger block would be padding.
CALL_VALUES = 2**21
# The limit on any one array that a block works out on the way. Such an array alone fills a GPU.
WORKING_VALUES = 2**25
# Of a GPU's memory, a block may take this share. The rest is for FFTs' workspaces and for torch.
MEMORY_SHARE = 0.25
ASSUMED_MEMORY = 8 * 2**30  # if JAX's allocator does not tell


class _Bounds(NamedTuple):
    usual: int  # the block for calls of unknown size
    most: int  # on a GPU, the rows that both it and a call can hold


def batched(function: Callable[..., jax.Array], block: int) -> Callable[..., Array]:
    """Compiles a JAX function of one row into one of NumPy arrays with any number of rows.

    The rows go through in padded blocks of one size, so that it compiles once and a row's result
    does not depend on the other rows. Choose `block` so that a block's intermediate arrays stay in
    a CPU's cache. Large rows get smaller blocks. On a GPU, blocks are fitted to the shard.
    """
    compiled = jax.jit(jax.vmap(function), compiler_options=_compiler_options())
    if on_gpu := jax.default_backend() != "cpu":
        block *= GPU_BLOCK_FACTOR

    @cache
    def bounds_for(*rows: tuple[tuple[int, ...], np.dtype]) -> _Bounds:
        shapes = [jax.ShapeDtypeStruct((block, *shape), dtype) for shape, dtype in rows]
        program = compiled.trace(*shapes).jaxpr.jaxpr
        call = most = max(CALL_VALUES // exchanged_values(program, block), 1)
        if on_gpu:
            most = min(int(MEMORY_SHARE * device_memory() / peak_bytes(program, block)) or 1, call)
        usual = min(WORKING_VALUES // working_values(program, block) or 1, block, most)
        return _Bounds(math.ceil(call / math.ceil(call / usual)), most)  # to fill a call evenly

    def in_blocks(*arrays: Array) -> Array:
        count, bounds = len(arrays[0]), bounds_for(*((a.shape[1:], a.dtype) for a in arrays))
        size = shard.take(bounds.most) if on_gpu and (shard := current_shard()) else bounds.usual
        blocks = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
        return np.concatenate([compiled(*(a[rows] for a in arrays)) for rows in blocks])[:count]

    return in_blocks


def device_memory() -> int:
    """The bytes that JAX may use, not those now free: a block must not vary between runs."""
    return (jax.devices()[0].memory_stats() or {}).get("bytes_limit") or ASSUMED_MEMORY


def _compiler_options() -> dict[str, int]:
    """Turns off a GPU's autotuning, which takes most of the compile time and gains little here."""
    option = "xla_gpu_autotune_level"
    chosen = option in os.environ.get("XLA_FLAGS", "")
    return {option: 0} if jax.default_backend() == "gpu" and not chosen else {}
