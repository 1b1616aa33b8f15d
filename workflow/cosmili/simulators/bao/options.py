"""Options of the BAO simulator."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import ConfigDict, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.jax_setup import configure_jax
from cosmili.cosmology.distances import check_expansion_names, expansion_names
from cosmili.readers.files import DataFile, awaits_download
from cosmili.readers.surveys.covariance import checked_covariance, read_covariance
from cosmili.simulators.bao.measurements import Measurements, holds_measurements, read_measurements
from cosmili.simulators.base import Simulator
from cosmili.simulators.options import SimulatorOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DESI = {
    "measurements": {"download": "desi/dr2/desi_gaussian_bao_ALL_GCcomb_mean.txt"},
    "covariance": {"download": "desi/dr2/desi_gaussian_bao_ALL_GCcomb_cov.txt"},
}
DESI_CITATION = "DESI Collaboration 2025, arXiv:2503.14738 and 2503.14739"
USUAL_HRD = 100.0


class BaoOptions(SimulatorOptions):
    """Baryon acoustic oscillations in a flat w0-wa universe. By default those of DESI DR2."""

    model_config = ConfigDict(json_schema_extra={"required": ["name"]})

    name: Literal["bao"]
    measurements: DataFile
    """A table with a redshift, a value and a quantity, such as DM_over_rs, in each row."""
    covariance: DataFile
    """That of the values, in their order."""

    @model_validator(mode="before")
    @classmethod
    def _desi_by_default(cls, given: Any) -> Any:
        return given | DESI if isinstance(given, dict) and not given.keys() & DESI else given

    @property
    def description(self) -> str:
        return "the distances of baryon acoustic oscillations in a flat universe"

    @property
    def citations(self) -> tuple[str, ...]:
        return (DESI_CITATION,) if self.measurements.download else ()

    def takes(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name == "hrd" or name in expansion_names(names)]

    def check(self, names: Sequence[str]) -> tuple[int, ...] | None:
        check_expansion_names(names, ["hrd"], "BAO has none")
        if "hrd" not in names:
            raise InputError(
                "parameters.hrd: BAO needs it. It is h times the sound horizon, in Mpc. Add "
                "`hrd: {uniform: [80, 120]}`, or an expression under `simulator.parameters`."
            )
        if awaits_download(self):
            return None
        return (len(self.noise_covariance()),)

    def check_prior(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        low, high = ranges["hrd"]
        if low > 10 * USUAL_HRD or high < USUAL_HRD / 10:
            raise InputError(
                f"parameters.hrd: it runs from {low:.4g} to {high:.4g}, but h times the sound "
                f"horizon is about {USUAL_HRD:g} Mpc. Check its unit."
            )

    def readings(self) -> Iterator[tuple[DataFile, str]]:
        yield self.measurements, str(measured := self._measured())
        yield self.covariance, f"the covariance of {len(measured.z)} values"

    def build(self, names: Sequence[str]) -> Simulator:
        configure_jax()
        from cosmili.simulators.bao.model import bao_simulator

        return bao_simulator(self._measured(), self.noise_covariance(), names)

    def noise_covariance(self) -> Array:
        size = len(self._measured().z)
        with naming("simulator.covariance"):
            return checked_covariance(
                read_covariance(self.covariance.verified(), size, np.arange(size))
            )

    def read_observation(self, path: Path) -> Array | None:
        if not holds_measurements(path):
            return None
        return read_measurements(path).values_like(self._measured(), path)

    def describe_observation(self, path: Path) -> str:
        return str(self._measured())

    def predictions_figure(
        self, x: Array, bands: Mapping[str, Array], colour: Mapping[str, str]
    ) -> "Figure | None":
        from cosmili.plotting.predictions import Comparison
        from cosmili.simulators.bao.figure import distances_figure

        return distances_figure(self._measured(), Comparison(x, bands, colour))

    def _measured(self) -> Measurements:
        with naming("simulator.measurements"):
            return read_measurements(self.measurements.verified())
