"""Data that single precision has rounded away."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError

FEWEST_STEPS = 16


def refuse_rounding(x: Array) -> None:
    """Refuses rows from all over the prior that differ only in their last digits.

    One value that is constant but for rounding, such as a total, is no fault.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        single, spread = x.astype(np.float32), np.ptp(x, axis=0)
        steps = spread / np.spacing(np.abs(single).max(0)).astype(float)
    varying = spread > 0
    if (single == x).all() and varying.any() and (steps[varying] < FEWEST_STEPS).all():
        column = int(np.argmax(varying))
        raise InputError(
            f"the simulator's data are lost in single precision: value {column + 1} is about "
            f"{x[0, column]:.8g}, and changes only in its last digit. Compute and return them in "
            "double precision, or subtract the offset and change the units."
        )
