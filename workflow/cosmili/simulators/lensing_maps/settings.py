"""The keys of the simulator of convergence maps in a config."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.sections import Count
from cosmili.readers.files import DataFile
from cosmili.readers.masks import read_mask
from cosmili.simulators.lensing.settings import TUTORIAL_BIN, SourceBins, SpectraSettings
from cosmili.simulators.lensing_maps.shift_table import Lookup
from cosmili.statistics.fields import MAX_CHANNELS, MIN_SIDE


class LensingMapsSettings(SpectraSettings):
    name: Literal["lensing_maps"]
    bins: list[SourceBins] = Field([TUTORIAL_BIN], min_length=1)
    """Source galaxies. By default one Smail bin of 30 per arcmin²."""
    degrees: Annotated[float, Field(ge=0.1, le=90)] = 10.0
    """The side of the map, which is flat and periodic."""
    pixels: Annotated[Count, Field(ge=MIN_SIDE, le=2048)] = 256
    """Pixels along a side."""
    mask: DataFile | None = None
    """The observed share of each pixel, from 0 to 1, for all bins or for each."""
    lognormal_shifts: DataFile | None = None
    """A table of each bin's shift over Omega_m, sigma8 and w0. By default a fit in redshift."""
    shift_lookup: Lookup = "coordinates"
    """By the table's own coordinates, or as sbi_lens reads it, which its maps need."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.shift_lookup != "coordinates" and not self.lognormal_shifts:
            raise InputError("`shift_lookup` needs a table. Give it as `lognormal_shifts`.")
        if (count := self.shape[0]) > MAX_CHANNELS:
            raise InputError(f"there are {count} bins. Give at most {MAX_CHANNELS}.")
        return self

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the maps. It needs no file, since each bin has a density in the config."""
        bins = sum(group.split or np.size(group.density or 0) for group in self.bins)
        return bins, self.pixels, self.pixels

    @property
    def side(self) -> float:
        return math.radians(self.degrees)

    def observed(self) -> Array:
        """The observed share of each pixel of each bin."""
        if not self.mask:
            return np.broadcast_to(1.0, self.shape)
        try:
            return read_mask(self.mask.verified(), self.shape[0], self.shape[1:])
        except InputError as error:
            raise InputError(f"simulator.mask: {str(error).removeprefix('mask: ')}") from None
