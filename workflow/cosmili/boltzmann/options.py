"""The key `power` of a lensing simulator."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
)
from pydantic.json_schema import SkipJsonSchema

from cosmili.core.keys import digest
from cosmili.core.sections import Section
from cosmili.cosmology.parameters import EV_PER_OMEGA_NU, PRIMORDIAL, Values, completed, names_in

Box = dict[str, tuple[float, float]]  # the range of each of a cosmology's independent parameters

EMULATORS, RUNS = Path("resources", "emulators"), Path("resources", "camb")
# Part of the keys of runs and emulators: raise it with any change to the numbers that come out.
NUMERICS = 1
USUAL_NEUTRINO_MASS = 0.06  # eV
# By the nonlinear model: its parameter of baryonic feedback. Without it there is no feedback.
FEEDBACK = {"hmcode2016": "A_bary", "hmcode2020": "log_T_AGN"}
# The transfer functions, which are most of CAMB's work, do not depend on these.
FAST = names_in(*PRIMORDIAL, tuple(FEEDBACK.values()))
RUNS_PER_SHARD = 16
CITATIONS = {
    "camb": "Lewis, Challinor & Lasenby 2000, arXiv:astro-ph/9911177",
    "hmcode2016": "Mead et al. 2016, arXiv:1602.02154",
    "hmcode2020": "Mead et al. 2021, arXiv:2009.01858",
    "halofit": "Takahashi et al. 2012, arXiv:1208.2701",
}


class Power(Section):
    """The matter spectrum of CAMB, through an emulator that is fitted to the prior."""

    camb: Literal["hmcode2016", "hmcode2020", "halofit"]
    """The nonlinear model."""
    neutrinos: Literal["normal", "degenerate", "single"] = "normal"
    """How their mass is shared: in the normal hierarchy, equally among three, or by one."""
    k_max: Annotated[float, Field(ge=5, le=200)] = 20.0
    """Per Mpc. Beyond it, the spectrum continues as a power law."""
    accuracy: Annotated[float, Field(ge=1e-4, le=0.1)] = 5e-3
    """CAMB is run until the emulator's relative error is under this for 90% of held-out spectra."""
    # Worked out from the prior: the range to cover, and the key of the emulator that covers it.
    box: SkipJsonSchema[Box] = {}
    emulator: SkipJsonSchema[str] = ""

    @model_serializer(mode="wrap")
    def _dump(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """Keeps the choice of emulator out of keys, since any of this accuracy will do."""
        hidden = ("box", "emulator") if (info.context or {}).get("form") else ()
        return {key: value for key, value in dump(self).items() if key not in hidden}

    @field_validator("camb", mode="before")
    @classmethod
    def _any_spelling(cls, given: Any) -> Any:
        return "".join(filter(str.isalnum, str(given).lower()))

    @property
    def feedback(self) -> str | None:
        return FEEDBACK.get(self.camb)

    @property
    def model(self) -> dict[str, Any]:
        """All that decides CAMB's spectrum of a cosmology."""
        return self.canonical(exclude={"accuracy"}) | {"numerics": NUMERICS}

    @property
    def runs_key(self) -> str:
        return digest(self.model, self.box)

    @property
    def own_key(self) -> str:
        """The key of the emulator that is fitted for this very box."""
        return digest(self.runs_key, self.accuracy)

    @property
    def first_runs(self) -> int:
        """How many runs to start with: a shard for each parameter of the transfer functions."""
        return RUNS_PER_SHARD * max(len(varying(self.box, fast=False)), 1)

    @property
    def path(self) -> Path:
        return EMULATORS / f"{self.emulator}.npz"

    @property
    def citations(self) -> tuple[str, ...]:
        return CITATIONS["camb"], CITATIONS[self.camb]


def with_usual_neutrinos(given: Values) -> dict[str, Any]:
    """The `completed` values, with a neutrino mass of 0.06 eV unless one is given."""
    return completed(given, USUAL_NEUTRINO_MASS / EV_PER_OMEGA_NU)


def varying(box: Box, *, fast: bool) -> list[str]:
    return [name for name, (low, high) in box.items() if low < high and (name in FAST) == fast]
