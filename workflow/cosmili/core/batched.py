"""A JAX function of one row, compiled for many, on the device that the job has."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params

from cosmili.core.arrays import Array

# A GPU needs this many times the CPU's rows in flight to be kept busy.
GPU_BLOCK_FACTOR = 64
# A shard asks for at most this many values at once, so a larger block would be padding.
CALL_VALUES = 2**21
# The limit on any one array that a block works out on the way. Such an array alone fills a GPU.
WORKING_VALUES = 2**25


def batched(
    function: Callable[..., jax.Array], block: int, gpu_block: int | None = None
) -> Callable[..., Array]:
    """A function of one row, for NumPy arrays of any number of rows.

    They go through in padded blocks of one size, so that it compiles once and a row's result does
    not depend on its company. Choose `block` so that a block's intermediate arrays stay in a CPU's
    cache. Large rows get smaller blocks.
    """
    compiled = jax.jit(jax.vmap(function), compiler_options=_compiler_options())
    if jax.default_backend() != "cpu":
        block = gpu_block or block * GPU_BLOCK_FACTOR

    @cache
    def block_for(*rows: tuple[tuple[int, ...], np.dtype]) -> int:
        shapes = [jax.ShapeDtypeStruct((block, *shape), dtype) for shape, dtype in rows]
        return _fitting_rows(compiled.trace(*shapes).jaxpr.jaxpr, block)

    def in_blocks(*arrays: Array) -> Array:
        count, size = len(arrays[0]), block_for(*((a.shape[1:], a.dtype) for a in arrays))
        blocks = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
        return np.concatenate([compiled(*(a[rows] for a in arrays)) for rows in blocks])[:count]

    return in_blocks


def _compiler_options() -> dict[str, int]:
    """Timing rival kernels is most of the work of compiling for a GPU, and gains little here."""
    option = "xla_gpu_autotune_level"
    chosen = option in os.environ.get("XLA_FLAGS", "")
    return {option: 0} if jax.default_backend() == "gpu" and not chosen else {}


def _fitting_rows(program: Jaxpr, block: int) -> int:
    """At most the `block` rows that it was traced for, such that blocks fill a call evenly."""

    def values_per_row(variables: Iterable[Any]) -> int:
        shapes = [getattr(variable.aval, "shape", ()) for variable in variables]
        return max([1, *(math.prod(shape) // block for shape in shapes if block in shape)])

    call = max(CALL_VALUES // values_per_row([*program.invars, *program.outvars]), 1)
    most = min(max(WORKING_VALUES // values_per_row(_intermediates(program)), 1), block)
    return math.ceil(call / math.ceil(call / most))


def _intermediates(program: Jaxpr) -> Iterator[Any]:
    for equation in program.eqns:
        yield from equation.outvars
        for inner in jaxprs_in_params(equation.params):
            yield from _intermediates(inner)
