"""The simulator of convergence maps, as the workflow sees it."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, get_args

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax
from cosmili.core.parts import Layout
from cosmili.readers.files import DataFile, awaits_download
from cosmili.simulators.base import Simulator
from cosmili.simulators.lensing.bins import source_bins, table_readings, within_key
from cosmili.simulators.lensing.parameters import check_names
from cosmili.simulators.lensing.spectra_options import SpectraOptions
from cosmili.simulators.lensing_maps.settings import LensingMapsSettings
from cosmili.simulators.lensing_maps.shift_table import read_shift_table
from cosmili.simulators.options import MapPart
from cosmili.statistics.fields import Symmetry

if TYPE_CHECKING:
    from cosmili.simulators.lensing_maps.model import LensingMapsModel

FIT_CITATION = "Hilbert, Hartlap & Schneider 2011, arXiv:1105.3980"
SBI_LENS_CITATION = "sbi_lens, github.com/DifferentiableUniverseInitiative/sbi_lens"
# For each pixel: the constant transforms while they are made, and the roots of each pair of bins.
PIXEL_BYTES, PAIR_BYTES = 400, 16
MOST_ZEROS = 0.01  # of the observed pixels, since shape noise leaves none


class LensingMapsOptions(LensingMapsSettings, SpectraOptions):
    """Lognormal convergence maps in tomographic bins, with shape noise."""

    @property
    def map_part(self) -> MapPart:
        symmetries = () if self.mask else get_args(Symmetry)
        return MapPart("map", self.shape, self.side, self.mask, symmetries)

    @property
    def description(self) -> str:
        return "lognormal convergence maps with shape noise"

    @property
    def citations(self) -> tuple[str, ...]:
        if not self.lognormal_shifts:
            return (*super().citations, FIT_CITATION)
        return super().citations + (SBI_LENS_CITATION,) * bool(self.lognormal_shifts.download)

    @property
    def has_likelihood(self) -> bool:
        return False

    def needs(self) -> dict[str, int]:
        extra = self.pixels**2 * (PIXEL_BYTES + PAIR_BYTES * self.shape[0] ** 2) // 10**6
        return {"mem_mb": 2000 + extra} if extra > 500 else {}

    def check(self, names: Sequence[str]) -> tuple[int, ...]:
        if not awaits_download(self.bins):
            source_bins(self.bins, needs_noise=True)
        check_names(names, {"source": self.shape[0]}, self.power)
        if self.mask and not self.mask.pending:
            self.observed()
        if (table := self.lognormal_shifts) and not table.pending:
            with within_key("lognormal_shifts"):
                read_shift_table(table.verified(), self.shape[0], self.shift_lookup)
        return self.shape

    def check_observation(self, x: Array, names: Sequence[str]) -> None:
        if (zeros := np.mean(x.reshape(self.shape)[self.observed() > 0] == 0)) > MOST_ZEROS:
            raise InputError(
                f"{zeros:.0%} of its observed pixels are exactly 0, which shape noise rules out. "
                "If they are masked, set them to 0 in `simulator.mask`."
            )

    def readings(self) -> Iterator[tuple[DataFile, str]]:
        yield from table_readings(self.bins)
        if self.mask:
            yield self.mask, f"a mask that leaves {self.observed().mean():.1%} of the area"
        if self.lognormal_shifts:
            how = (
                "as sbi_lens reads it" if self.shift_lookup == "sbi_lens" else "by its coordinates"
            )
            yield self.lognormal_shifts, f"a table of shifts for {self.shape[0]} bin(s), {how}"

    def model(self, names: Sequence[str]) -> "LensingMapsModel":
        configure_jax()
        from cosmili.simulators.lensing_maps.model import LensingMapsModel

        return LensingMapsModel(self, names)

    def build(self, names: Sequence[str]) -> Simulator:
        simulator = self.model(names).compile()
        simulator.layout = Layout({self.map_part.name: self.shape})
        return simulator

    def cut(self, values: Array) -> Array:
        """A map with its bins first and its masked pixels zero, whatever they held."""
        bins, *sides = self.shape
        if values.shape == (*sides, bins) != self.shape:
            values = np.moveaxis(values, -1, 0)
        if values.squeeze().shape not in (self.shape[bins == 1 :], (math.prod(self.shape),)):
            return values
        return np.where(self.observed().reshape(values.shape) > 0, values, 0)
