"""The lensing simulator, as the workflow sees it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cosmili.core.arrays import Array
from cosmili.core.jax_setup import configure_jax
from cosmili.readers.files import DataFile, awaits_download
from cosmili.readers.surveys.files import is_survey_file, read_survey
from cosmili.readers.surveys.observation import read_values
from cosmili.readers.surveys.survey import Entry, Survey
from cosmili.simulators.base import Simulator
from cosmili.simulators.lensing.assembly import BIN_KEYS, assemble, implied_edges
from cosmili.simulators.lensing.bins import table_readings
from cosmili.simulators.lensing.parameters import check_names
from cosmili.simulators.lensing.settings import LensingSettings
from cosmili.simulators.lensing.spectra_options import SpectraOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cosmili.simulators.lensing.model import LensingModel

BAND_POWER_CITATION = "Joachimi et al. 2021, arXiv:2007.01844"
COSEBIS_CITATION = "Schneider, Eifler & Krause 2010, arXiv:1002.2136"
# The papers to cite for a survey, by the folder of its download.
SURVEY_CITATIONS = {
    "kids1000": (
        "Asgari et al. 2021, arXiv:2007.15633",
        "Giblin et al., arXiv:2007.01845",
        "Hildebrandt et al., arXiv:2007.15635",
        "Heymans et al., arXiv:2007.15632",
    ),
    "des-y3-kids1000": (
        "DES and KiDS Collaborations 2023, arXiv:2305.17173",
        "Amon et al., arXiv:2105.13543",
        "Secco et al., arXiv:2105.13544",
    ),
    "kids-legacy": (
        "Wright et al. 2025, arXiv:2503.19439, 2503.19440 and 2503.19441",
        "Stölzner et al. 2025, arXiv:2503.19442",
        "Reischke et al. 2025, arXiv:2410.06962",
    ),
    "des-y1": ("DES Collaboration, arXiv:1708.01530", "Troxel et al. 2018, arXiv:1708.01538"),
}


class LensingOptions(LensingSettings, SpectraOptions):
    """Two-point statistics of shear and galaxy counts. Scales are multipoles or arcminutes."""

    @property
    def bin_kinds(self) -> list[str]:
        return [BIN_KEYS[tracer][2] for tracer in self.tracers]

    @property
    def description(self) -> str:
        names = {"shear": "cosmic shear", "counts": "galaxy counts"}
        tracers = " and ".join(names[tracer] for tracer in self.tracers)
        return f"two-point statistics of {tracers}, in the Limber approximation"

    @property
    def citations(self) -> tuple[str, ...]:
        download = (self.survey and self.survey.download) or ""
        statistic = [BAND_POWER_CITATION] * bool(self.apodisation) + [COSEBIS_CITATION] * bool(
            self.angles
        )
        return *super().citations, *statistic, *SURVEY_CITATIONS.get(download.partition("/")[0], ())

    def check(self, names: Sequence[str]) -> tuple[int, ...] | None:
        if awaits_download(self):
            check_names(names, dict.fromkeys(self.bin_kinds), self.power)
            return None
        survey, kept = assemble(self)
        check_names(names, survey.bin_counts, self.power)
        return (len(kept),)

    def revised_files(self, names: Sequence[str]) -> Iterator[str]:
        # No download has such bins, and one may not be there yet to look at.
        if self.edges or not self.survey or self.survey.download or self.statistic == "cl":
            return
        if implied_edges(read_survey(self.survey.path, self.extensions, self.to_read).entries):
            yield "survey"

    def readings(self) -> Iterator[tuple[DataFile, str]]:
        survey, kept = assemble(self)
        if self.survey:
            replaced = {"n(z)": self.bins, "lens n(z)": self.lenses, "covariance": self.covariance}
            parts = [
                f"{p}: {survey.origins[p]}"
                for p, given in replaced.items()
                if not given and p in survey.origins
            ]
            cuts = [f"the cuts keep {len(kept):,}"] * bool(self.cuts or self.modes)
            yield self.survey, "; ".join([_counted(survey.entries, survey), *cuts, *parts])
        yield from table_readings([*(self.bins or []), *(self.lenses or [])])
        if self.covariance:
            yield self.covariance, f"the covariance of {len(kept):,} values"

    def model(self, names: Sequence[str]) -> "LensingModel":
        configure_jax()
        from cosmili.simulators.lensing.model import LensingModel

        return LensingModel(self, names)

    def build(self, names: Sequence[str]) -> Simulator:
        return self.model(names).compile()

    def noise_covariance(self) -> Array | None:
        survey, kept = assemble(self)
        return None if survey.covariance is None else survey.covariance[kept][:, kept]

    def read_observation(self, path: Path) -> Array | None:
        """The data vector that a survey file holds, or None for any other file."""
        if not is_survey_file(path):
            return None
        return read_values(self._measured(path), self._kept_entries(), path)

    def describe_observation(self, path: Path) -> str:
        return _counted(self._kept_entries(), self._measured(path))

    def cut(self, values: Array) -> Array:
        """Apply the scale cuts to a vector of the full length, and leave any other alone."""
        survey, kept = assemble(self)
        return values[kept] if values.shape == (len(survey.entries),) else values

    def predictions_figure(
        self, x: Array, bands: Mapping[str, Array], colour: Mapping[str, str]
    ) -> "Figure | None":
        from cosmili.plotting.predictions import Comparison
        from cosmili.simulators.lensing.figure import pairs_figure

        return pairs_figure(self._kept_entries(), Comparison(x, bands, colour))

    def _kept_entries(self) -> list[Entry]:
        survey, kept = assemble(self)
        return [survey.entries[row] for row in kept]

    def _measured(self, path: Path) -> Survey:
        return read_survey(path, self.extensions.without("nz", "lens_nz"), self.to_read)


def _counted(entries: list[Entry], survey: Survey) -> str:
    counts = Counter(entry.statistic for entry in entries)
    return ", ".join(f"{n:,} of {name} from {survey.origins[name]}" for name, n in counts.items())
