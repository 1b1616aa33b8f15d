"""The built-in statistics by name, and the type of an entry of `statistics`."""

from typing import Annotated

from pydantic import BeforeValidator, GetPydanticSchema

from cosmili.core.registries import Registry
from cosmili.statistics.base import Statistic
from cosmili.statistics.own import OwnStatistic

REGISTERED = [
    "cosmili.statistics.options:PowerOptions",
    "cosmili.statistics.options:MomentsOptions",
    "cosmili.statistics.options:HistogramOptions",
    "cosmili.statistics.options:PeaksOptions",
    "cosmili.statistics.options:WaveletsOptions",
    "cosmili.statistics.options:TextureOptions",
    "cosmili.statistics.selection:SelectOptions",
]
STATISTICS = Registry(REGISTERED, {"function": OwnStatistic})

AnyStatistic = Annotated[
    Statistic, GetPydanticSchema(STATISTICS.schema), BeforeValidator(STATISTICS.normalised)
]
