"""The matter spectrum that a simulator's settings choose."""

from collections.abc import Callable
from functools import partial

from cosmili.cosmology.flat import Universe, fitted_universe
from cosmili.cosmology.parameters import Values
from cosmili.simulators.lensing.settings import SpectraSettings


def universes(settings: SpectraSettings) -> Callable[[Values], Universe]:
    if settings.power is None:
        return partial(fitted_universe, omega_nu=settings.omega_nu)
    from cosmili.boltzmann.emulator import Emulator  # whose SciPy modules are slow to import

    return Emulator.load(settings.power).universe
