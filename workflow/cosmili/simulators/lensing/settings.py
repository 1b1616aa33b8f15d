"""The keys of the lensing simulator in a config."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from cosmili.core.errors import InputError
from cosmili.core.sections import Count, Positive, Section
from cosmili.readers.files import DataFile
from cosmili.readers.surveys.extensions import Extensions
from cosmili.readers.surveys.redshift_tables import Placement
from cosmili.readers.surveys.survey import Statistic

NonNegative = Annotated[float, Field(ge=0)]
Factor = Annotated[float, Field(ge=0.25, le=8)]


class SourceBins(Section):
    """One tomographic bin, as many as a table has columns of n(z), or one n(z) that is split."""

    smail: tuple[NonNegative, Positive, Positive] | None = None
    """[a, b, z0] of n(z) ∝ z^a exp(−(z / z0)^b)."""
    table: DataFile | None = None
    """A text table: the redshift (or low and high, or low, mid and high), then each bin's n(z)."""
    redshifts: Placement | None = None
    """What a table's single column of redshifts holds, where the file does not tell."""
    split: Annotated[Count, Field(le=100)] | None = None
    """Into how many bins of equal number the n(z) is divided."""
    photo_z: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The Gaussian scatter of the redshifts that `split` goes by, over 1 + z."""
    density: Positive | list[Positive] | None = None
    """Galaxies per arcmin² in each bin; with `split`, one number is the total. For shape noise."""
    sigma_e: Positive | list[Positive] = 0.26
    """The dispersion of one component of the ellipticity."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.smail is None) == (self.table is None):
            raise InputError("give either `smail` or `table`.")
        if self.photo_z and not self.split:
            raise InputError("`photo_z` blurs the edges of bins. Give their number as `split`.")
        return self


class Range(Section):
    min: Positive
    max: Positive

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.min >= self.max:
            raise InputError("`min` must be below `max`.")
        return self


class LogSpacing(Range):
    count: Count
    """How many points, or bins, lie evenly in the logarithm from `min` to `max`."""


class Apodisation(Range):
    """The angles, in arcminutes, over which correlations were integrated to band powers."""

    width: Positive
    """The full width in ln θ of the cos² ramp that is centred on each limit."""


class Cut(Section):
    """Of the values that `statistic` and `pairs` select, keeps those from `min` to `max`."""

    statistic: Statistic | None = None
    pairs: list[tuple[Count, Count]] | None = None
    """Pairs of source bins, counted from 1."""
    min: NonNegative | None = None
    max: Positive | None = None
    drop: bool = False
    """Keep none of the selected values."""


class Resolution(Section):
    """Factors on the sizes of the grids, to test convergence or to gain speed."""

    redshifts: Factor = 1.0
    """Where the matter spectrum is evaluated. About half suffice if Omega_c stays above 0.05."""
    multipoles: Factor = 1.0
    """Where the spectra are evaluated, for bins, windows and ξ±."""


TUTORIAL_BIN = SourceBins(smail=(1, 2, 0.75), density=30)
TUTORIAL_MULTIPOLES = LogSpacing(min=10, max=2000, count=20)


class SpectraSettings(Section):
    """What the simulators of two-point statistics and of maps share."""

    name: str
    omega_nu: NonNegative = 0.0
    """Ω_ν h², which counts towards Omega_m and clusters like cold matter."""
    alignment_pivot: NonNegative = 0.62
    """z0 in the amplitude of alignments, A_IA ((1 + z) / (1 + z0))^eta_IA."""
    max_shift: Annotated[float, Field(ge=0.2, le=2)] = 0.2
    """The largest dz that the grids leave room for. The priors must stay below it."""


class LensingSettings(SpectraSettings):
    name: Literal["lensing"]
    survey: DataFile | None = None
    """A SACC or two-point FITS file, which gives the bins, the scales and the covariance."""
    extensions: Extensions = Extensions()
    statistic: Literal["cl", "bandpower", "xi"] | None = None
    """Spectra, KiDS band powers, or ξ+ and ξ−. By default what the survey file holds, or cl."""
    bins: list[SourceBins] | None = Field(None, min_length=1)
    """Source galaxies. By default the survey file's, or one Smail bin of 30 per arcmin²."""
    scales: LogSpacing | list[Positive] | None = None
    """Where the statistic is sampled. By default 20 multipoles from 10 to 2000."""
    edges: LogSpacing | list[Positive] | None = None
    """The edges of bins to average over, in place of `scales` or of a survey file's windows."""
    apodisation: Apodisation | None = None
    cuts: list[Cut] = Field(default_factory=list)
    """Scale cuts. A value stays if every cut keeps it."""
    covariance: DataFile | None = None
    """A text or .npy matrix. By default the survey file's, or Gaussian at each theta."""
    f_sky: Annotated[float, Field(gt=0, le=1)] = 0.125
    """The share of the sky that is observed, for the Gaussian covariance."""
    resolution: Resolution = Resolution()

    @field_validator("scales", "edges")
    @classmethod
    def _rising(cls, given: LogSpacing | list[float] | None) -> LogSpacing | list[float] | None:
        if isinstance(given, list) and (len(given) < 2 or any(a >= b for a, b in pairwise(given))):
            raise InputError("give two or more values, each above the last.")
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scales and (self.edges or self.survey):
            other = "edges" if self.edges else "survey"
            raise InputError(f"`scales` and `{other}` both set the scales. Remove `scales`.")
        if self.extensions != Extensions() and not self.survey:
            raise InputError("`extensions` needs a `survey` to choose from.")
        if self.statistic == "xi" and not (self.scales or self.edges or self.survey):
            raise InputError(
                "`statistic: xi` needs angles. Give `scales` or `edges` in arcminutes."
            )
        return self
