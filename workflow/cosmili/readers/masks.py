"""The mask of a map or a box."""

from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.arrays import read_columns, select_column


def read_mask(path: Path, channels: int, sides: tuple[int, ...]) -> Array:
    """The observed share of each pixel, of shape (channels, *sides). NaN counts as none."""
    mask = select_column(read_columns(path, None, "mask"), None, path).squeeze()
    mask = np.where(np.isnan(mask), 0.0, mask)
    if mask.shape == (*sides, channels) != (channels, *sides):
        mask = np.moveaxis(mask, -1, 0)
    if mask.shape not in (sides, (channels, *sides)):
        each = f", or {(channels, *sides)} with one for each channel" * (channels > 1)
        raise InputError(f"mask: {path} has the shape {mask.shape}, but needs {sides}{each}.")
    if mask.min() < 0 or mask.max() > 1:
        raise InputError(
            f"mask: {path} has values from {mask.min():g} to {mask.max():g}. Give 1 where a pixel "
            "was observed, 0 where it was not, or the share of it that was."
        )
    mask = np.broadcast_to(mask, (channels, *sides))
    if not mask.reshape(channels, -1).any(axis=1).all():
        raise InputError(f"mask: {path} leaves no pixel. Give 1 where a pixel was observed.")
    return mask
