"""Settings of the `-is` methods."""

from typing import Annotated

from pydantic import Field

from cosmili.core.sections import Count, MethodSettings
from cosmili.sampling.options import ImportanceSettings


class Refinement(ImportanceSettings, MethodSettings):
    """How a neural posterior is corrected with the simulator's own likelihood."""

    shards: Annotated[Count, Field(le=500)] = 1
    """Jobs that share each round's likelihood calls. Worth raising if a call takes seconds."""
