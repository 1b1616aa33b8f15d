"""The built-in simulators by name, and the type of a config's `simulator`."""

from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Discriminator, GetCoreSchemaHandler, GetPydanticSchema, Tag
from pydantic_core import CoreSchema

from cosmili.core.errors import InputError, suggestion
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.options import CommandOptions, FunctionOptions

# A line for each subclass of SimulatorOptions. Its `name` is a Literal of the names that it takes.
REGISTERED = [
    "cosmili.simulators.lensing.options:LensingOptions",
    "cosmili.simulators.lensing_maps.options:LensingMapsOptions",
    "cosmili.simulators.supernovae.options:SupernovaeOptions",
    "cosmili.simulators.fields.options:GaussianFieldOptions",
    "cosmili.simulators.fields.options:GalaxySurveyOptions",
    "cosmili.simulators.toys.options:ToyOptions",
]
OWN: dict[str, type[SimulatorOptions]] = {"function": FunctionOptions, "command": CommandOptions}


def by_name(registered: list[str]) -> dict[str, type[SimulatorOptions]]:
    found: dict[str, type[SimulatorOptions]] = {}
    for path in registered:
        options = resolve_name(path)
        field = options.model_fields.get("name")
        names = get_args(field.annotation) if field else ()
        # A config's name is matched in any letter case.
        if not names or any(name != str(name).lower() or name in found for name in names):
            raise TypeError(f"{path} needs `name: Literal[...]`, in lower case and not yet taken.")
        found |= dict.fromkeys(names, options)
    return found


BUILT_INS = by_name(REGISTERED)


def _normalised(given: Any) -> Any:
    if isinstance(given, str):
        given = {"name": given}
    if not isinstance(given, dict):
        return given
    given = {str(key).lower(): value for key, value in given.items()}
    if len({"name", *OWN} & set(given)) != 1:
        raise InputError("give exactly one of name (a built-in), function and command.")
    if "name" in given:
        given["name"] = str(given["name"]).lower()
        if given["name"] not in BUILT_INS:
            raise InputError(
                f"unknown name '{given['name']}'. {suggestion(given['name'], BUILT_INS)}"
            )
    return given


def _tag(options: type[SimulatorOptions]) -> str:
    # It appears in an error's location, where the brackets keep it apart from the user's keys.
    return f"[{options.__module__}:{options.__name__}]"


def _tag_of(given: Any) -> str | None:
    keys = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    own = next((options for key, options in OWN.items() if key in keys), None)
    options = own or BUILT_INS.get(keys.get("name", ""))
    return _tag(options) if options else None


def _union_schema(_: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    classes = dict.fromkeys([*BUILT_INS.values(), *OWN.values()])
    members: list[Any] = [Annotated[options, Tag(_tag(options))] for options in classes]
    choice = Discriminator(
        _tag_of,
        custom_error_type="simulator",
        custom_error_message="give {name: ...}, {function: ...} or {command: ...}",
    )
    return handler.generate_schema(Annotated[reduce(or_, members), choice])


# Type checkers see the base class, and pydantic the union of all the simulators.
AnySimulator = Annotated[
    SimulatorOptions, GetPydanticSchema(_union_schema), BeforeValidator(_normalised)
]
