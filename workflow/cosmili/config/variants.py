"""A method under a name of the user's, with settings of its own."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    SerializationInfo,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from cosmili.core.errors import InputError, suggestion
from cosmili.core.sections import MethodSettings, Section
from cosmili.methods.importance.method import Importance, refined
from cosmili.methods.registry import METHODS


def spelling(name: str) -> str:
    """A method's name in the form that is matched: in lower case, and with - for _."""
    return name.strip().lower().replace("_", "-")


def _variant_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_+-]{0,39}", name):
        raise InputError(
            f"'{name}' names files: use up to 40 letters, digits and _ + - (not first)."
        )
    if re.search(r"_\d+$", name):
        fixed = "-".join(name.rsplit("_", 1))
        raise InputError(f"GetDist would take '{name}' for a part of another chain. Use '{fixed}'.")
    if spelling(name) in METHODS:
        raise InputError(f"'{name}' is a method already. Choose another name.")
    return name


VariantName = Annotated[str, AfterValidator(_variant_name)]


class Variant(Section):
    """`method`, and any of that method's settings. The others take their defaults."""

    written_as = {"type": "object", "required": ["method"]}

    method: str
    settings: MethodSettings

    @model_validator(mode="before")
    @classmethod
    def _split(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        settings = {key: value for key, value in given.items() if str(key).lower() != "method"}
        if len(settings) != len(given) - 1:
            raise InputError("add the key 'method', once.")
        (written,) = (value for key, value in given.items() if key not in settings)
        name = spelling(str(written))
        # Any other NAME-is may refine a variant, which only the whole config can tell.
        if not (method := METHODS.get(name, Importance if refined(name) else None)):
            raise InputError(f"method: '{written}' is not a choice. {suggestion(name, METHODS)}")
        options = method.Options.model_validate(settings, context=info.context)
        return {"method": name, "settings": options}

    @model_serializer
    def _as_written(self, info: SerializationInfo) -> dict[str, Any]:
        how: dict[str, Any] = {"context": info.context, "exclude_none": info.exclude_none}
        return {"method": self.method} | self.settings.model_dump(mode=info.mode, **how)
