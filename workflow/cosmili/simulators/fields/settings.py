"""The keys of the simulators of density fields in a config, and the grids that they define."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.sections import Count, NonNegative, Positive, Section
from cosmili.simulators.fields.box import Box
from cosmili.simulators.spectrum.options import Reference
from cosmili.simulators.spectrum.support import (
    Support,
    smooth_spectrum,
)

# A force mesh is indexed by 32-bit integers.
Cells = Annotated[int, Field(ge=8, le=1280, multiple_of=2)]


class Bins(Section):
    """The bins of the measured power, even in ln k."""

    first: Positive = 0.02
    """The centre of the first, in h/Mpc."""
    last: Positive = 0.5
    """That of the last."""
    count: Annotated[int, Field(ge=2, le=1000)] = 50
    """How many, before sparse ones are merged."""
    fewest_modes: Count = 100
    """A bin with fewer independent modes joins the next."""

    @property
    def edges(self) -> Array:
        return self.first * (self.last / self.first) ** (
            (np.arange(self.count + 1) - 0.5) / (self.count - 1)
        )


class BoxSettings(Section):
    box: Positive = 1000
    """The side of the periodic cube, in Mpc/h."""
    mesh: Cells = 256
    """Cells along a side, on which the power is measured."""
    bins: Bins = Bins()
    support_size: Annotated[int, Field(ge=20, le=500)] = 100
    """At how many wavenumbers the spectrum is given."""
    reference: Reference = Reference()

    @model_validator(mode="after")
    def _bins_fit(self) -> Self:
        if self.bins.first >= self.bins.last:
            raise InputError("bins: first must be below last.")
        if (end := self.bins.edges[-1]) > self.grid.nyquist:
            raise InputError(
                f"the bins end at {end:.3g} h/Mpc, past the mesh's Nyquist wavenumber of "
                f"{self.grid.nyquist:.3g}. Raise mesh, or lower box or bins.last."
            )
        if self.shell_bins().max() < 0:
            raise InputError("the bins hold too few modes. Raise box, or lower bins.fewest_modes.")
        return self

    @cached_property
    def grid(self) -> Box:
        return Box(self.box, self.mesh)

    def shell_bins(self) -> Array:
        return self.grid.bins(self.bins.edges, self.bins.fewest_modes)

    def smooth_on_shells(self) -> Array:
        return smooth_spectrum(self.grid.wavenumbers[1:], dict(self.reference))

    def support(self) -> Support:
        return Support(self.grid.support(self.support_size), self.box, dict(self.reference))


class Selection(Section):
    """A magnitude-limited sample of a Schechter luminosity function."""

    m_star: float = -20.44
    """The absolute magnitude at the function's knee."""
    slope: float = -1.05
    """The slope α of its faint end."""
    absolute_magnitudes: tuple[float, float] = (-25, -21)
    """[brightest, faintest]."""
    apparent_limit: float = 18.5
    """The faintest apparent magnitude that is seen."""

    @model_validator(mode="after")
    def _some_are_seen(self) -> Self:
        brightest, faintest = self.absolute_magnitudes
        if not -35 < brightest < faintest < self.apparent_limit - 10 or faintest < self.m_star - 5:
            raise InputError(
                "no galaxy is seen. Give absolute_magnitudes as [brightest, faintest]."
            )
        return self


class GalaxySurveySettings(BoxSettings):
    name: Literal["galaxy_survey"]
    particles: Cells | None = None
    """Particles along a side. By default, as many as `mesh`."""
    force_mesh: Cells | None = None
    """Cells along a side for gravity: a multiple of `particles`, by default twice as many."""
    steps: Annotated[int, Field(ge=0, le=500)] = 10
    """COLA steps from z = 19 to today. With none, particles move by 2LPT alone."""
    redshift_space: bool = True
    """Whether velocities shift the galaxies along each line of sight."""
    bias: float = 1.2
    """Linear, unless it is listed under `parameters`."""
    density: Positive = 2e-3
    """Of the galaxies that would be seen nearby, in (h/Mpc)³."""
    noise: NonNegative = 1
    """The scatter of the counts, in units of shot noise."""
    mask_latitude: Annotated[float, Field(ge=0, le=80)] = 10
    """Nothing is seen within so many degrees of the plane across the third axis."""
    selection: Selection = Selection()

    @model_validator(mode="after")
    def _meshes_fit(self) -> Self:
        if self.lattice.mesh < self.mesh or self.force_cells % self.lattice.mesh:
            raise InputError("particles must be at least mesh, and force_mesh a multiple of it.")
        if self.steps and self.force_cells > 1280:
            raise InputError("force_mesh is over the limit of 1280. Give a smaller one.")
        return self

    @cached_property
    def lattice(self) -> Box:
        return Box(self.box, self.particles or self.mesh)

    @property
    def force_cells(self) -> int:
        return self.force_mesh or 2 * self.lattice.mesh

    def support(self) -> Support:
        wavenumbers = self.lattice.support(self.support_size)
        usual = {"Omega_m": self.reference.Omega_m, "bias": self.bias}
        return Support(wavenumbers, self.box, dict(self.reference), ["Omega_m"], usual)
