"""The keys of the lensing simulator in a config."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cosmili.boltzmann.options import Power
from cosmili.core.errors import InputError
from cosmili.core.sections import Count, NonNegative, Positive, Section, as_lower_words
from cosmili.readers.files import DataFile
from cosmili.readers.surveys.extensions import Extensions
from cosmili.readers.surveys.redshift_tables import Placement
from cosmili.readers.surveys.survey import FAMILIES, USUAL, Statistic, Tracer, tracers_of

MOST_MODES = 20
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
    """Galaxies per arcmin² in each bin; with `split`, one number is the total. For the noise."""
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
    """A range of scales."""

    min: Positive
    """The lower end."""
    max: Positive
    """The upper end."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.min >= self.max:
            raise InputError("`min` must be below `max`.")
        return self


class LogSpacing(Range):
    """Scales that are evenly spaced in their logarithm."""

    count: Count
    """How many points, or bins, lie evenly in the logarithm from `min` to `max`."""


class Apodisation(Range):
    """The angles, in arcminutes, over which correlations were integrated to band powers."""

    width: Positive
    """The full width in ln θ of the cos² ramp that is centred on each limit."""


class Cut(Section):
    """Of the values that `statistic` and `pairs` select, keeps those from `min` to `max`."""

    statistic: Statistic | None = None
    """The statistic to cut. By default all."""
    pairs: list[tuple[Count, Count]] | None = None
    """Pairs of bins, counted from 1. Of a lens bin and a source bin, the lens bin comes first."""
    min: NonNegative | list[NonNegative] | None = None
    """One limit, one for each pair in the order 1-1, 1-2, ..., or one for each pair's first bin."""
    max: Positive | list[Positive] | None = None
    """The largest scale to keep, in the same forms as `min`."""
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
    power: Power | None = None
    """CAMB's matter spectrum. By default Eisenstein and Hu's with halofit, which is for trials."""
    omega_nu: NonNegative = 0.0
    """Ω_ν h², which counts towards Omega_m and clusters like cold matter."""
    alignment_pivot: NonNegative = 0.62
    """z0 in the amplitude of alignments, A_IA ((1 + z) / (1 + z0))^eta_IA."""
    max_shift: Annotated[float, Field(ge=0.2, le=2)] = 0.2
    """The largest dz that the grids leave room for. The priors must stay below it."""

    @model_validator(mode="after")
    def _one_kind_of_neutrino(self) -> Self:
        if self.power and self.omega_nu:
            raise InputError(
                "with `power`, neutrinos are set by the parameter m_nu. Remove `omega_nu`."
            )
        return self


class LensingSettings(SpectraSettings):
    name: Literal["lensing"]
    survey: DataFile | None = None
    """A SACC or two-point FITS file, which gives the bins, the scales and the covariance."""
    extensions: Extensions = Extensions()
    statistic: Literal["cl", "bandpower", "xi", "cosebis"] | None = None
    """Spectra, KiDS band powers, correlations or COSEBIs. By default the survey file's, or cl."""
    tracers: Annotated[
        list[Tracer],
        Field(min_length=1),
        BeforeValidator(as_lower_words),
    ] = ["shear"]
    """[shear, counts] adds galaxy-galaxy lensing and clustering, for a 3x2pt analysis."""
    bins: list[SourceBins] | None = Field(None, min_length=1)
    """Source galaxies. By default the survey file's, or one Smail bin of 30 per arcmin²."""
    lenses: list[SourceBins] | None = Field(None, min_length=1)
    """The galaxies that are counted. By default the survey file's."""
    scales: LogSpacing | list[Positive] | None = None
    """Where the statistic is sampled. By default 20 multipoles from 10 to 2000."""
    edges: LogSpacing | list[Positive] | None = None
    """The edges of bins to average over, in place of `scales` or of a survey file's windows."""
    apodisation: Apodisation | None = None
    angles: Range | None = None
    """For COSEBIs: the angles, in arcminutes, that they were measured over."""
    modes: Annotated[Count, Field(le=MOST_MODES)] | None = None
    """How many COSEBIs to use. By default all those of the survey file."""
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
        if "counts" in self.tracers and self.statistic in ("bandpower", "cosebis"):
            raise InputError(f"`statistic: {self.statistic}` is of shear alone. Remove `tracers`.")
        for key, tracer in (("bins", "shear"), ("lenses", "counts")):
            if getattr(self, key) and tracer not in self.tracers:
                raise InputError(f"`{key}` is not used. Set `tracers: [shear, counts]`.")
        if "counts" in self.tracers and not (self.lenses or self.survey):
            raise InputError("counts need `lenses`, in the form of `bins`, or a `survey`.")
        return self

    @model_validator(mode="after")
    def _cosebis(self) -> Self:
        if self.statistic != "cosebis":
            if self.angles or self.modes:
                raise InputError("`angles` and `modes` are for `statistic: cosebis`. Add that.")
        elif not self.angles:
            raise InputError(
                "COSEBIs need the angles that they were measured over, in arcminutes, as in "
                "`angles: {min: 2, max: 300}`."
            )
        elif self.scales or self.edges or self.apodisation or not (self.modes or self.survey):
            raise InputError(
                "COSEBIs take `modes` or a `survey`, and no other scales than `angles`."
            )
        return self

    def statistics(self, family: str | None) -> tuple[Statistic, ...]:
        """Its tracers' statistics in one family or, without one, all that a file may offer."""
        found = (
            FAMILIES[family]
            if family
            else dict.fromkeys([*USUAL, *FAMILIES["cl"], *FAMILIES["xi"]])
        )
        return tuple(each for each in found if set(tracers_of(each)) <= set(self.tracers))

    @property
    def to_read(self) -> tuple[Statistic, ...]:
        return self.statistics("cosebis" if self.angles else None)
