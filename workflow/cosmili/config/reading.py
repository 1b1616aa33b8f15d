"""From a YAML file to an Analysis, or to one message that names the key and the fix."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cosmili.config.analysis import Analysis
from cosmili.config.emulators import with_emulators
from cosmili.config.loader import ConfigLoader
from cosmili.config.revisions import with_revisions
from cosmili.core.errors import InputError, suggestion
from cosmili.readers.files import ConfigText
from cosmili.readers.tables import read_text


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no config file {path}.")
    try:
        settings = yaml.load(read_text(path), ConfigLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        hint = " Put LaTeX in single quotes." if "escape" in str(error.problem) else ""
        raise InputError(f"{path}, line {line}: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold keys such as name, simulator and parameters.")
    return settings


def read_configs(paths: Sequence[Path]) -> dict[str, Any]:
    """Merges the files, later over earlier. Each path stays relative to the file that names it."""
    return reduce(merged, (_located(read_yaml(path), path.parent.resolve()) for path in paths))


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}


def _located(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _located(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_located(item, folder) for item in value]
    if isinstance(value, str):
        value = ConfigText(value)
        value.folder = folder
    return value


def parse_analysis(settings: Mapping[str, Any], folder: Path) -> Analysis:
    """Validates the settings. Their paths are relative to `folder`."""
    try:
        analysis = Analysis.model_validate(dict(settings), context={"folder": folder.resolve()})
    except ValidationError as error:
        raise InputError(_explain(error.errors(), settings)) from None
    return with_emulators(with_revisions(analysis))


def _explain(errors: list[ErrorDetails], settings: Mapping[str, Any]) -> str:
    """One message for pydantic's errors.

    A union fails once for each of its forms, and the deepest failure is in the form that was meant.
    """
    related = [error for error in errors if error["loc"][:1] == errors[0]["loc"][:1]]
    error = max(related, key=lambda e: (e["type"] == "value_error", len(_keys(e, settings))))
    keys, given = _keys(error, settings), error["input"]
    match error["type"]:
        case "value_error":
            problem = str(error["ctx"]["error"])
        case "missing" if isinstance(error["loc"][-1], str):
            problem, keys = f"add the key '{error['loc'][-1]}'.", keys[: len(error["loc"]) - 1]
        case "missing" | "too_long" if isinstance(given, list) and len(given) < 10:
            problem = f"{given} has the wrong number of entries."
            problem += " Give two." if len(given) != 2 else ""
        case "literal_error" if len(related) == 1 or isinstance(given, str):
            choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            problem = f"'{given}' is not a choice. {suggestion(given, choices)}"
        case "model_type" | "dict_type":
            problem = f"expected keys and values in braces, not {str(given)[:60]}."
        case "tuple_type" | "list_type":
            problem = f"expected a list in square brackets, not {str(given)[:60]}."
        case _:
            problem = f"{error['msg'].replace('Input should', 'it must')} (got {str(given)[:60]})."
    return f"{'.'.join(keys)}: {problem}" if keys else problem


def _keys(error: ErrorDetails, settings: Any) -> list[str]:
    """The parts of the error's location that the user wrote, without pydantic's own."""
    keys: list[str] = []
    for part in error["loc"]:
        if isinstance(settings, list) and isinstance(part, int) and part < len(settings):
            settings = settings[part]
            keys[-1] += f"[{part}]"
        elif isinstance(settings, Mapping):
            written = [key for key in settings if str(key).lower() == str(part).lower()]
            if written:
                key = part if part in written else written[0]
                settings = settings[key]
                keys.append(str(key))
    return keys
