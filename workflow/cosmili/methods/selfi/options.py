"""Settings of `selfi`."""

from typing import Annotated, Literal

from pydantic import Field

from cosmili.core.errors import InputError
from cosmili.core.sections import Count, MethodSettings, Positive

# The inverse of a sample covariance has a finite variance from this many more runs than values.
SPARE_RUNS = 5


def check_runs(runs: int, values: int) -> None:
    if runs < values + SPARE_RUNS:
        raise InputError(
            f"selfi.runs: {runs} cannot give the covariance of {values} values. Raise it to at "
            f"least {values + SPARE_RUNS}; {3 * values + 20} would lose little precision."
        )


class SelfiSettings(MethodSettings):
    """Simulator expansion. Raising `runs` or `seeds` keeps the simulations that are done."""

    runs: Annotated[Count, Field(le=100_000)] = 150
    """Simulations at the expansion point: at least five more than the data have values."""
    seeds: Annotated[Count, Field(ge=3, le=1000)] = 8
    """How many of their seeds are used again for each derivative."""
    step: Annotated[float, Field(gt=0, le=2)] = 0.2
    """Of a derivative, in typical departures: 0.05 for the spectrum, or the prior's width."""
    expansion: dict[str, float] = {}
    """The value to linearise at, for any parameter where it is not the centre of the prior."""
    amplitude: Literal["auto"] | Positive = "auto"
    """The width of the smoothness prior on the spectrum. `auto` fits it to the acoustic wiggles."""
    length: Literal["auto"] | Positive = "auto"
    """Its correlation length in h/Mpc, likewise."""
    shard_size: Count | None = None
    """Simulations per job. By default 10,000, or a tenth of all for a costly simulator."""
