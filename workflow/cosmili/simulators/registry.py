"""The built-in simulators by name, and the type of any one of them or of the user's."""

from typing import Annotated

from pydantic import BeforeValidator, GetPydanticSchema

from cosmili.core.registries import Registry
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.command_options import CommandOptions
from cosmili.simulators.own.function_options import FunctionOptions

# A line for each subclass of SimulatorOptions. Its `name` is a Literal of the names that it takes.
REGISTERED = [
    "cosmili.simulators.lensing.options:LensingOptions",
    "cosmili.simulators.lensing_maps.options:LensingMapsOptions",
    "cosmili.simulators.bao.options:BaoOptions",
    "cosmili.simulators.supernovae.options:SupernovaeOptions",
    "cosmili.simulators.fields.options:GaussianFieldOptions",
    "cosmili.simulators.fields.options:GalaxySurveyOptions",
    "cosmili.simulators.toys.options:ToyOptions",
]
PROBES = Registry(REGISTERED, {"function": FunctionOptions, "command": CommandOptions})

# Type checkers see the base class, and pydantic the union of all the simulators.
AnyProbe = Annotated[
    SimulatorOptions, GetPydanticSchema(PROBES.schema), BeforeValidator(PROBES.normalised)
]
