"""Settings of `abc`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cosmili.core.errors import InputError
from cosmili.core.sections import MethodSettings, Positive


class AbcSettings(MethodSettings):
    """Rejection sampling on the training set."""

    quantile: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the simulations to keep. By default 2 √count of them, and at least 100."""
    threshold: Positive | None = None
    """Instead, the largest distance to keep, in standard deviations of the summaries' noise."""
    summaries: Literal["auto", "data", "regression"] = "auto"
    """`regression` compares linear estimates of the parameters. `auto` uses it unless the data have
    at most twice as many values as there are parameters."""

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if self.quantile and self.threshold:
            raise InputError("give quantile or threshold, not both.")
        return self

    def regresses(self, values: int, parameters: int) -> bool:
        """Whether it compares linear estimates of the parameters, and not the data."""
        if self.summaries == "auto":
            return values > 2 * parameters
        return self.summaries == "regression"
