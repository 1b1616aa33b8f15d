"""A section of the config that names one of several built-ins, or else the user's own code."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import Annotated, Any, get_args

from pydantic import Discriminator, GetCoreSchemaHandler, Tag
from pydantic_core import CoreSchema

from cosmili.core.errors import InputError, suggestion
from cosmili.core.sections import Section


class Registry:
    """The built-ins that a section may name, and the kinds of user's code that it may give."""

    def __init__(self, registered: Sequence[str], own: Mapping[str, type[Section]]) -> None:
        """`registered` lists classes as module:name, each with a Literal of names as `name`.

        `own` has a class for each kind of user's code, under the key that marks it.
        """
        self.own, self.built_ins = own, dict[str, Any]()
        for path in registered:
            options = resolve_name(path)
            field = options.model_fields.get("name")
            names = get_args(field.annotation) if field else ()
            # A config's name is matched in any letter case.
            if not names or any(n != str(n).lower() or n in self.built_ins for n in names):
                raise TypeError(
                    f"{path} needs `name: Literal[...]`, in lower case and not yet taken."
                )
            self.built_ins |= dict.fromkeys(names, options)

    def normalised(self, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if not isinstance(given, dict):
            return given
        given = {str(key).lower(): value for key, value in given.items()}
        if len({"name", *self.own} & set(given)) != 1:
            *keys, last = "name (a built-in)", *self.own
            raise InputError(f"give exactly one of {', '.join(keys)} and {last}.")
        if "name" in given:
            name = given["name"] = str(given["name"]).lower()
            if name not in self.built_ins:
                raise InputError(f"unknown name '{name}'. {suggestion(name, self.built_ins)}")
        return given

    def schema(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        classes = dict.fromkeys([*self.built_ins.values(), *self.own.values()])
        members: list[Any] = [Annotated[options, Tag(_tag(options))] for options in classes]
        *forms, last = (f"{{{key}: ...}}" for key in ("name", *self.own))
        choice = Discriminator(
            self._tag_of,
            custom_error_type="choice",
            custom_error_message=f"give {', '.join(forms)} or {last}",
        )
        return handler.generate_schema(Annotated[reduce(or_, members), choice])

    def _tag_of(self, given: Any) -> str | None:
        keys = given if isinstance(given, dict) else getattr(given, "__dict__", {})
        own = next((options for key, options in self.own.items() if key in keys), None)
        options = own or self.built_ins.get(keys.get("name", ""))
        return _tag(options) if options else None


def _tag(options: type[Section]) -> str:
    # It appears in an error's location, where the brackets keep it apart from the user's keys.
    return f"[{options.__module__}:{options.__name__}]"
