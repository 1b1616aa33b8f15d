"""The shapes of a simulation's parts and statistics, as stored beside the observations."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cosmili.core.parts import WHOLE, Layout, Shape
from cosmili.statistics.recipe import Recipe

SHAPES = "shapes.json"


@dataclass(frozen=True)
class Shapes:
    """The shapes of one simulation's parts and statistics."""

    stored: Layout
    every: dict[str, Shape | None]  # parts and statistics. None where only computing one can tell
    raw: list[str]  # the parts that are no statistics

    def seen_by(self, recipe: Recipe | None) -> Layout | None:
        names = (recipe or Recipe()).chosen(self.stored.shapes)
        known = {name: shape for name in names if (shape := self.every[name])}
        return Layout(known) if len(known) == len(names) else None

    def informative(self, recipe: Recipe | None) -> list[str]:
        """The names of what the recipe gives, or none if that includes every raw part."""
        names = sorted((recipe or Recipe()).chosen(self.stored.shapes))
        return [] if set(self.raw) <= set(names) else names

    @property
    def named(self) -> bool:
        """Whether the data are anything more than one array."""
        return list(self.every) != [WHOLE]

    def file_of(self, observation: str) -> str:
        """The name of the file that holds all the parts and statistics of an observation."""
        return f"{observation}.npz" if self.named else f"{observation}.npy"

    def write(self, folder: Path) -> None:
        content = {"parts": self.stored.shapes, "unstored": self.stored.unstored}
        (folder / SHAPES).write_text(json.dumps(content | {"every": self.every, "raw": self.raw}))

    @classmethod
    def read(cls, folder: Path) -> Self:
        content = json.loads((folder / SHAPES).read_text())
        every = {name: shape and tuple(shape) for name, shape in content["every"].items()}
        return cls(Layout.read(content, ()), every, content["raw"])
