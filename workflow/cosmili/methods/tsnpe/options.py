"""Settings of `tsnpe`."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from cosmili.core.errors import InputError
from cosmili.core.sections import Count
from cosmili.estimators.options import PosteriorSettings
from cosmili.methods.rounds import Rounds, RoundSettings


class TsnpeSettings(RoundSettings):
    """Rounds of NPE, each on the prior cut to the last one's posterior."""

    rounds: Rounds = 4
    """The first is drawn from the whole prior. Raising this reuses the rounds that are done."""
    simulations: Annotated[Count, Field(ge=200)] = 1250
    """In each round. A tenth of the last, from 50 to 250, is held out for calibration."""
    tail: Annotated[float, Field(ge=1e-5, le=0.01)] = 1e-4
    """The share of the posterior that lies beyond where the prior is kept whole."""
    estimator: PosteriorSettings = PosteriorSettings()
    """The NPE of each round, which neither streams nor takes derivatives."""
    members: Count = 4
    """The size of the ensemble that gives the final posterior."""

    @field_validator("estimator")
    @classmethod
    def _plain(cls, estimator: PosteriorSettings) -> PosteriorSettings:
        if estimator.needs_derivatives or estimator != estimator.without(
            "members", "members_per_job", "stream", "backend", "data"
        ):
            raise InputError(
                "remove stream, moped, backend, members and data (tsnpe has the last two)."
            )
        return estimator

    def for_proposals(self) -> Self:
        return super().for_proposals().without("members")

    def identity(self) -> dict[str, Any]:
        """The settings without the estimator's defaults, so that new ones cost no simulations."""
        own = self.canonical(include={"simulations", "tail"})
        return own | self.canonical(include={"estimator"}, exclude_defaults=True)

    def rows(self, round_index: int, dimensions: int) -> int:
        return self.simulations
