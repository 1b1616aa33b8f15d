"""Applying preprocessing steps where the network is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosmili.core.arrays import Array
from cosmili.estimators.layers import as_tensor, default_device
from cosmili.estimators.steps import Step

VALUES_AT_ONCE = 2**22  # which bounds the copies in double precision


def applied(steps: Sequence[Step], x: Array) -> Tensor:
    """Worked out in double precision, and only then rounded to the network's."""
    placed = [replace(step, **{k: _placed(v) for k, v in vars(step).items()}) for step in steps]
    rows, pieces = max(VALUES_AT_ONCE // max(x[:1].size, 1), 1), []
    for start in range(0, max(len(x), 1), rows):
        values = _placed(x[start : start + rows].astype(float, copy=False))
        for step in placed:
            values = step(values)
        pieces.append(as_tensor(values))
    return torch.cat(pieces) if pieces[1:] else pieces[0]


def _placed(array: Array) -> Any:
    """On a CPU it stays an array, since NumPy's asinh can be ten times as fast as torch's."""
    device = default_device()
    return (
        array if device.type == "cpu" else torch.from_numpy(np.array(array, order="C")).to(device)
    )
