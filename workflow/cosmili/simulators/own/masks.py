"""Masked values are left out, by being zero in every simulation and in the data."""

from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.parts import Layout
from cosmili.simulators.base import Simulator, known_layout, latest_errors

# HEALPix's value for a masked pixel. Every kind of mask that the user's code returns becomes it.
UNSEEN = -1.6375e30


def as_floats(result: Any) -> Array:
    """The result as floats, with UNSEEN where it is masked. NumPy would show the hidden values."""
    if isinstance(result, np.ma.MaskedArray):
        return np.ma.filled(result.astype(float), UNSEEN)
    if isinstance(result, list | tuple) and any(not np.isscalar(part) for part in result):
        result = [as_floats(part) for part in result]
    return np.array(result, dtype=float)


def is_unseen(x: Array) -> Array:
    """Where the values are UNSEEN, within healpy's tolerance for single precision."""
    return (x < UNSEEN * (1 - 1e-5)) & (x > UNSEEN * (1 + 1e-5))


def masked_like(data: Array, mask: Array) -> Array:
    """Observed data, whole or as their unmasked values alone, as a simulation would be stored."""
    if mask.any() and data.size == (~mask).sum():
        data, kept = np.zeros(mask.size), data
        data[~mask] = kept.ravel()
    if data.size != mask.size:
        return data
    data = np.where(mask.reshape(data.shape), 0.0, data)
    if (unseen := np.flatnonzero(is_unseen(data))).size:
        raise InputError(
            f"value {unseen[0] + 1} is masked ({UNSEEN:g}), but the simulator does not mask it. "
            "Apply the data's mask in the simulator."
        )
    return data


class MaskedSimulator:
    """Sets masked values to zero. Unless `mask` is given, it is the first successful row's."""

    def __init__(self, inner: Simulator, mask: Array | None) -> None:
        self._inner, self.mask = inner, mask
        self.errors: dict[int, str] = {}

    @property
    def layout(self) -> Layout | None:
        return known_layout(self._inner)

    def simulate(self, theta: Array, seeds: Array) -> Array:
        x = np.require(self._inner.simulate(theta, seeds), requirements="W")
        unseen = is_unseen(x).reshape(len(x), -1)
        empty = np.flatnonzero(unseen.all(1)).tolist()
        self.errors = latest_errors(self._inner) | dict.fromkeys(empty, "all its values are masked")
        x[empty] = np.nan
        masks = unseen[valid_rows(x)]
        if len(masks) and self.mask is None:
            self.mask = masks[0]
        # Another size is refused where the rows are stored.
        if self.mask is not None and self.mask.size == unseen.shape[1]:
            if (changing := np.flatnonzero((masks != self.mask).any(0))).size:
                raise InputError(
                    f"the simulator masks value {changing[0] + 1} in some rows and not in others, "
                    "and only a fixed mask can be left out. Fill the masked values yourself, and "
                    "the data's in the same way, or return NaN where a simulation fails."
                )
            x[unseen.reshape(x.shape)] = 0
        return x

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        if self.mask is not None and self.mask.any():
            x = np.where(self.mask.reshape(x.shape[1:]), UNSEEN, x)
        return self._inner.log_likelihood(theta, x)


def mask_of(simulator: Simulator) -> Array | None:
    return getattr(simulator, "mask", None)
