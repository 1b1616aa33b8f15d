"""The array type that crosses every interface, and its columns by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def named_columns(names: Sequence[str], rows: Array) -> dict[str, Array]:
    """The entries along the last axis by name, for rows of any leading shape."""
    return dict(zip(names, np.moveaxis(rows, -1, 0), strict=True))
