"""The simulators of density fields, as the workflow sees them: a Gaussian one, and a survey."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.core.jax_setup import configure_jax
from cosmili.core.sections import NonNegative
from cosmili.simulators.base import Simulator
from cosmili.simulators.fields.settings import BoxSettings, GalaxySurveySettings
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.spectrum.options import check_spectrum_names
from cosmili.simulators.spectrum.support import PLANCK, VECTOR, SpectrumSimulator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PARTICLE_BYTES, CELL_BYTES = 150, 30
FIELD_CITATIONS = (
    "Leclercq et al. 2019, arXiv:1902.10149",
    "Bardeen, Bond, Kaiser & Szalay 1986",
    "Eisenstein & Hu 1998",
    "Campagne et al. 2023, arXiv:2302.05163",
)
COLA_CITATION = "Tassev, Zaldarriaga & Eisenstein 2013"


class BoxOptions(BoxSettings, SimulatorOptions):
    @property
    def citations(self) -> tuple[str, ...]:
        return FIELD_CITATIONS

    @property
    def has_likelihood(self) -> bool:
        return False

    def check(self, names: Sequence[str]) -> tuple[int, ...]:
        support = self.support()
        check_spectrum_names(support, names)
        for name in support.passed_on(names):
            if name not in support.usual:
                hint = suggestion(name, [*PLANCK, *support.usual, VECTOR])
                raise InputError(f"parameters.{name}: the simulator has no such parameter. {hint}")
        return (int(self.shell_bins().max()) + 1,)

    def predictions_figure(
        self, x: Array, bands: Mapping[str, Array], colour: Mapping[str, str]
    ) -> "Figure | None":
        from cosmili.plotting.predictions import Comparison
        from cosmili.simulators.fields.figure import power_figure

        return power_figure(self.grid, self.shell_bins(), Comparison(x, bands, colour))


class GaussianFieldOptions(BoxOptions):
    """The binned power of a Gaussian random field."""

    name: Literal["gaussian_field"]
    noise: NonNegative = 0.01
    """The standard deviation of the white noise in each cell."""

    @property
    def description(self) -> str:
        return "the power spectrum of a Gaussian random field"

    def build(self, names: Sequence[str]) -> Simulator:
        configure_jax()
        from cosmili.simulators.fields.gaussian import field_simulator

        field = field_simulator(self, self.noise)
        return SpectrumSimulator(field, self.support(), names, forks=False)


class GalaxySurveyOptions(GalaxySurveySettings, BoxOptions):
    """The binned power of galaxy counts, from a particle-mesh simulation."""

    @property
    def description(self) -> str:
        return "the power spectrum of a simulated galaxy survey"

    @property
    def citations(self) -> tuple[str, ...]:
        return (*FIELD_CITATIONS, COLA_CITATION) if self.steps else FIELD_CITATIONS

    @property
    def cheap(self) -> bool:
        return False

    def needs(self) -> dict[str, int]:
        cells = self.force_cells**3 * bool(self.steps)
        return {
            "mem_mb": 2000 + (PARTICLE_BYTES * self.lattice.mesh**3 + CELL_BYTES * cells) // 10**6
        }

    def cut(self, values: Array) -> Array:
        """The binned power of an observed mesh of counts. Any other data are left alone."""
        if values.shape != 3 * (self.mesh,):
            return values
        configure_jax()
        from cosmili.simulators.fields.survey import GalaxySurvey

        return np.asarray(GalaxySurvey(self, []).summarise(values))  # type: ignore[arg-type]

    def build(self, names: Sequence[str]) -> Simulator:
        configure_jax()
        from cosmili.simulators.fields.survey import GalaxySurvey

        support = self.support()
        survey = GalaxySurvey(self, support.passed_on(names))
        return SpectrumSimulator(survey.compile(), support, names, forks=False)
