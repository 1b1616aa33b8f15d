"""Settings of the plots."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from cosmili.core.errors import InputError
from cosmili.core.sections import Section
from cosmili.readers.chains import OtherChain
from cosmili.report.axis import Axes, DataAxis

FIGURE_FORMATS = (".png", ".pdf")
RESULTS = "Results"  # the heading of the figures that stand with the constraints


def _colour(given: str) -> str:
    from matplotlib.colors import is_color_like, to_hex

    if not is_color_like(given):
        raise InputError(
            f"'{given}' is no colour. Give a name such as teal, or '#0072B2' in quotes."
        )
    return to_hex(given)


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise InputError("give [low, high], with low below high.")
    return ends


def _from_root(given: Any) -> Any:
    return {"chain": given} if isinstance(given, str) else given


Overlay = Annotated[
    OtherChain, BeforeValidator(_from_root, json_schema_input_type=OtherChain | str)
]


class Appearance(Section):
    legend: dict[str, str] = {}
    """The figures' name for a method or an overlay."""
    colours: dict[str, Annotated[str, AfterValidator(_colour)]] = {}
    """Their colour for a method or an overlay."""
    limits: dict[str, Annotated[tuple[float, float], AfterValidator(_rising)]] = {}
    """[low, high] of a parameter's axis."""
    width: Annotated[float, Field(ge=2, le=40)] | None = None
    """In inches, such as 3.4 for a journal's column. By default, set by the parameters."""


class PlotSettings(Appearance):
    """What the figures show."""

    parameters: Annotated[list[str], Field(min_length=1, max_length=40)] | None = None
    """The parameters in the triangle. By default all, or the seven best constrained."""
    observations: Annotated[int, Field(ge=0)] = 24
    """How many observations, from the first, get figures. All get chains and verdicts."""
    prior: bool = False
    """Draw the prior under the posteriors."""
    overlay: dict[str, Overlay] = {}
    """Other chains to draw, by the name to show in the legend."""
    axis: Axes | None = None
    """What to draw the data and their predictions against, or that of each part by its name."""

    @property
    def axes(self) -> dict[str, DataAxis]:
        """By the name of the part, or "" for data that are one array."""
        return {"": self.axis} if isinstance(self.axis, DataAxis) else self.axis or {}

    @property
    def appearance(self) -> Appearance:
        return Appearance(**{name: getattr(self, name) for name in Appearance.model_fields})
