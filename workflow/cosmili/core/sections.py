"""The base of every section of the config, and the types that sections share."""

import re
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from cosmili.core.errors import InputError, suggestion

T = TypeVar("T", bound=BaseModel)


def _as_number(given: Any) -> Any:
    """Reads 5e4, which YAML takes for text, and refuses `yes`, which would pass for 1."""
    if isinstance(given, bool):
        raise InputError("expected a number, not true or false.")
    try:
        return float(given) if isinstance(given, str) else given
    except ValueError:
        return given


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,79}", name):
        raise InputError(f"'{name}' names a folder: use up to 80 letters, digits and _ . + - only.")
    return name


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(
            f"the name '{name}' may hold only letters, digits and _, and no digit first."
        )
    return name


Identifier = Annotated[str, AfterValidator(_identifier)]
FileName = Annotated[str, AfterValidator(_file_name)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_as_number)]


class Section(BaseModel):
    """Unknown keys are errors, and each field's docstring is its description in the schema."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        # Only for the schema, as parsing docstrings would add a fifth to every job's start.
        use_attribute_docstrings="cosmili.config.schema" in sys.modules,
        defer_build=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
    )

    # The JSON schema of a section that is written in another form than it is held in.
    written_as: ClassVar[dict[str, Any] | None] = None

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, describe: Any) -> Any:
        return (
            describe(core)
            if cls.written_as is None
            else cls.written_as | {"description": cls.__doc__}
        )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Keys match in any letter case, and an empty one takes its default."""
        if not isinstance(given, dict):
            return given
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        by_lower = {key.lower(): key for key in keys}
        known = {}
        for key, value in given.items():
            match = by_lower.get(str(key).lower())
            if match is None:
                raise InputError(f"unknown key '{key}'. {suggestion(key, keys)}")
            if match in known:
                raise InputError(f"the key '{match}' is given twice. Keep one.")
            if value is not None:
                known[match] = value
        return known

    def canonical(self, **selection: Any) -> dict[str, Any]:
        """The settings as plain values, with each file as its hash."""
        return self.model_dump(mode="json", context={"form": "canonical"}, **selection)

    def shown(self, **selection: Any) -> dict[str, Any]:
        """The settings for people to read, with each file by its name."""
        return self.model_dump(mode="json", context={"form": "shown"}, **selection)

    def identity(self) -> Any:
        """What a key takes from these settings."""
        return self.canonical()

    def without(self, *names: str) -> Self:
        """A copy with these settings back at their defaults."""
        fields = type(self).model_fields
        return self.model_copy(
            update={name: fields[name].get_default(call_default_factory=True) for name in names}
        )


def as_words(given: Any) -> list[str]:
    return " ".join(map(str, as_list(given))).replace(",", " ").split()


def as_lower_words(given: Any) -> list[str]:
    return [word.lower() for word in as_words(given)]


class MethodSettings(Section):
    """What every method takes."""

    data: Annotated[
        Annotated[list[str], Field(min_length=1), BeforeValidator(as_words)] | None,
        Field(exclude_if=lambda data: data is None),  # so that it is in no key until it is used
    ] = None
    """The parts and statistics that it sees. By default all, but for what a `select` has cut."""


class Pinned(Section):
    """A section that names files. It is dumped by their content for keys, by name for people."""

    @abstractmethod
    def by_content(self) -> Any: ...

    @abstractmethod
    def by_name(self) -> str: ...

    @model_serializer(mode="wrap")
    def _dump(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        form = (info.context or {}).get("form")
        return {"canonical": self.by_content, "shown": self.by_name}[form]() if form else dump(self)


def _fields(section: BaseModel) -> dict[str, Any]:
    """The section's fields. `dict(section)` would include its cached properties too."""
    return {name: getattr(section, name) for name in type(section).model_fields}


def found_in(value: Any, kind: Any) -> Iterator[Any]:
    """Every section of this kind, anywhere within `value`."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, BaseModel):
        yield from found_in(_fields(value), kind)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from found_in(item, kind)


def replaced_in(section: T, kind: Any, change: Callable[[Any], Any]) -> T:
    """A copy in which `change` is applied to every section of this kind, however deep."""

    def replaced(value: Any) -> Any:
        if isinstance(value, kind):
            return change(value)
        if next(found_in(value, kind), None) is None:
            return value
        if isinstance(value, dict):
            return {key: replaced(item) for key, item in value.items()}
        return type(value).model_construct(**replaced(_fields(value)))

    return replaced(section)
