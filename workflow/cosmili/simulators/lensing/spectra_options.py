"""What the workflow sees alike in the simulators of two-point statistics and of maps."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from cosmili.boltzmann.options import USUAL_NEUTRINO_MASS, Power
from cosmili.cosmology.parameters import EV_PER_OMEGA_NU
from cosmili.simulators.lensing.parameters import check_shifts, understood
from cosmili.simulators.lensing.settings import SpectraSettings
from cosmili.simulators.options import SimulatorOptions

JAX_COSMO = "Campagne et al. 2023, arXiv:2302.05163"
FITTING_FORMULAE = ("Eisenstein & Hu 1998", "Takahashi et al. 2012, arXiv:1208.2701")


class SpectraOptions(SimulatorOptions, SpectraSettings):
    @property
    def bin_kinds(self) -> list[str]:
        return ["source"]

    @property
    def emulated(self) -> Power | None:
        return self.power

    @property
    def citations(self) -> tuple[str, ...]:
        return JAX_COSMO, *(self.power.citations if self.power else FITTING_FORMULAE)

    @property
    def neutrino_mass(self) -> float:
        """The mass in eV that it assumes unless m_nu is a parameter."""
        return USUAL_NEUTRINO_MASS if self.power else self.omega_nu * EV_PER_OMEGA_NU

    def takes(self, names: Sequence[str]) -> list[str]:
        return understood(names, self.bin_kinds, self.power)

    def check_prior(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        check_shifts(ranges, self.max_shift)

    @abstractmethod
    def model(self, names: Sequence[str]) -> Any:
        """The functions of one row, in JAX. They include `distance_from(theta, universe)`."""
