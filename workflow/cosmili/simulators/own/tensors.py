"""Calls to a torch function, in double precision wherever it can take that."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError

MIXED_TYPES = re.compile(r"dtype|scalar type|\b(double|float64)", re.IGNORECASE)
# A parameter that varies within a call of so many rows should span this many rounding steps.
MANY_ROWS, FEWEST_STEPS = 32, 100


class TensorCalls:
    """Calls a torch function in double precision, or in single once it has refused that.

    torch's default type is left alone, since it decides the values of a seeded network or matrix.
    """

    def __init__(self) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._double = True

    def __call__(self, function: Callable[..., torch.Tensor], *arrays: Array) -> Any:
        """The function's result as NumPy arrays. The first of `arrays` is theta."""
        if self._double:
            try:
                return self._call(function, arrays, torch.float64)
            except (RuntimeError, TypeError, ValueError) as error:
                # Such as from a network whose weights are in single precision.
                if not MIXED_TYPES.search(str(error)):
                    raise
                self._double = False
        _refuse_rounding(arrays[0])
        return self._call(function, arrays, torch.float32)

    def _call(
        self, function: Callable[..., torch.Tensor], arrays: tuple[Array, ...], dtype: torch.dtype
    ) -> Any:
        tensors = (torch.tensor(array, dtype=dtype, device=self._device) for array in arrays)
        return _as_arrays(function(*tensors))


def _as_arrays(result: Any) -> Any:
    if isinstance(result, Mapping):
        return {name: _as_arrays(part) for name, part in result.items()}
    if isinstance(result, list | tuple):
        return (list if isinstance(result, list) else tuple)(map(_as_arrays, result))
    return result.numpy(force=True)


def _refuse_rounding(theta: Array) -> None:
    limits, size, spread = np.finfo(np.float32), np.abs(theta).max(0), np.ptp(theta, axis=0)
    lost = (size > limits.max) | ((size > 0) & (size < limits.tiny))
    if len(theta) >= MANY_ROWS:
        lost |= (spread > 0) & (spread < FEWEST_STEPS * limits.eps * size)
    if lost.any():
        column = int(np.argmax(lost))
        raise InputError(
            f"the torch function takes only single precision, which cannot hold parameter "
            f"{column + 1} ({theta[0, column]:.12g}). Convert its tensors and networks with "
            ".double(), or give that parameter in other units or as an offset."
        )
