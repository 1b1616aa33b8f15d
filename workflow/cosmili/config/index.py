"""The index of the config's keys, from its JSON schema. `make schema` writes config/keys.md."""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

Schema = Mapping[str, Any]

PREFACE = """\
# Every key of the config

[The config](README.md) shows how these keys are used together. `make schema` writes this page from
`schema.json`, so change a description in the code and not here.

- A heading such as `simulator (lensing).power` means the key `power`, within a `simulator` whose
  `name` is `lensing`. `(with count)` marks the form of a key that has `count` in it.
- "Named" entries stand under names of your choice, as in `observations: {mine: ...}`.
- If a key has no default here and is not required, its meaning tells what happens without it.
"""
TOP = "The top level"
WORDS = {"string": "text", "integer": "integer", "number": "number", "boolean": "true or false"}
# Sections that are written as one value, and so have no keys to list.
VALUES = {
    "ArrayFile": "array file",
    "ChainFiles": "chain",
    "CodeReference": "code",
    "CommandLine": "command",
    "DataFile": "file",
    "RowFiles": "row files",
    "Variant": "variant",
}


def index_text(schema: Schema) -> str:
    return _Index(schema).text()


class _Index:
    def __init__(self, schema: Schema) -> None:
        self._sections: dict[str, Schema] = {TOP: schema} | schema["$defs"]
        self._titles, self._within = self._outline()
        self._described: dict[str, str] = {}  # the title under which each row stands

    def text(self) -> str:
        kinds = [f"| {word} | {_meaning(self._sections[name])} |" for name, word in VALUES.items()]
        types = ["## Types", "\n".join(["| Type | Is written as |", "|---|---|", *kinds])]
        return "\n\n".join([PREFACE.strip(), *self._section(TOP, depth=0), *types])

    def _outline(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """A section that several keys take is listed once, under the shortest path to it."""
        titles, waiting = {TOP: TOP}, deque([TOP])
        within: dict[str, list[str]] = {}
        while waiting:
            parent = waiting.popleft()
            within[parent] = []
            for key, field in self._sections[parent]["properties"].items():
                path = key if parent == TOP else f"{titles[parent]}.{key}"
                forms = self._forms(field)
                for name in (name for name in forms if name not in titles):
                    titles[name] = path + (f" ({self._mark(name)})" if len(forms) > 1 else "")
                    within[parent].append(name)
                    waiting.append(name)
        return titles, within

    def _forms(self, field: Schema) -> list[str]:
        return [name for name in dict.fromkeys(_references(field)) if name not in VALUES]

    def _mark(self, name: str) -> str:
        """What tells this form of a key from its other forms."""
        section = self._sections[name]
        if chooser := section["properties"].get("name"):
            return chooser.get("const", "test problem")
        return f"with {section['required'][0]}"

    def _section(self, name: str, depth: int) -> Iterator[str]:
        section, title = self._sections[name], self._titles[name]
        rows, elsewhere = [], dict[str, list[str]]()
        lead = _meaning(section)
        for key, field in section["properties"].items():
            if key == "name" and "const" in field:
                lead = f"{lead} {_meaning(field)}".strip()
                continue
            row = self._row(key, field, required=key in section.get("required", ()))
            if (first := self._described.setdefault(row, title)) == title:
                rows.append(row)
            else:
                elsewhere.setdefault(first, []).append(f"`{key}`")
        yield f"{'##' if depth < 2 else '###'} {title}"
        yield lead
        if rows:
            yield "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows])
        for first, keys in elsewhere.items():
            yield f"As under {_link(first, first)}: {', '.join(keys)}."
        for inner in self._within[name]:
            yield from self._section(inner, depth + 1)

    def _row(self, key: str, field: Schema, *, required: bool) -> str:
        forms = self._forms(field)
        meaning = _meaning(field) or (_meaning(self._sections[forms[0]]) if forms else "")
        if not meaning:
            raise ValueError(f"The key '{key}' needs a docstring in its model.")
        default = "required" if required else "" if forms else _default(field.get("default"))
        return f"| `{key}` | {self._type(field, marked=len(forms) > 1)} | {default} | {meaning} |"

    def _type(self, field: Schema, *, marked: bool) -> str:
        if "$ref" in field:
            (name,) = _references(field)
            if name in VALUES:
                return _link(VALUES[name], "Types")
            return _link(self._mark(name) if marked else "section", self._titles[name])
        if "anyOf" in field:
            choices = [each for each in field["anyOf"] if each.get("type") != "null"]
            return _either([self._type(each, marked=marked) for each in choices])
        if "const" in field or "enum" in field:
            return _either([f"`{value}`" for value in field.get("enum", [field.get("const")])])
        if items := field.get("prefixItems"):
            return f"[{', '.join(self._type(each, marked=marked) for each in items)}]"
        if field.get("type") == "array":
            return f"list of {self._entry(field['items'], marked)}" if field["items"] else "list"
        if field.get("type") == "object":
            (entry,) = field.get("patternProperties", {}).values() or [
                field["additionalProperties"]
            ]
            return f"named {self._entry(entry, marked)}"
        return WORDS[field["type"]]

    def _entry(self, field: Schema, marked: bool) -> str:
        words = self._type(field, marked=marked)
        return f"({words})" if " or " in words else words


def _references(field: Any) -> Iterator[str]:
    if isinstance(field, dict):
        if "$ref" in field:
            yield field["$ref"].rpartition("/")[2]
        yield from _references(list(field.values()))
    elif isinstance(field, list):
        for each in field:
            yield from _references(each)


def _meaning(described: Schema) -> str:
    """On one line, and with nothing that Markdown would take for a cell's end or a tag."""
    return re.sub(r"\||<(?=\w)", r"\\\g<0>", " ".join(described.get("description", "").split()))


def _default(value: Any) -> str:
    if value in (None, [], {}):
        return ""
    return "`" + json.dumps(value).replace('"', "") + "`"


def _either(choices: list[str]) -> str:
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last


def _link(words: str, title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
    return f"[{words}](#{anchor})"
