"""What only a trial can tell of the user's simulator, and every later job allows for."""

import base64
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.parts import Layout
from cosmili.storage.atomic import read_json, write_json


@dataclass(frozen=True)
class Habits:
    mask: Array | None = None  # of the flattened data, True where left out. None if unknown
    scratch: tuple[str, ...] = ()  # within its working folder, what every row writes anew
    layout: Layout | None = None  # of its data, if they are in named parts
    probes: dict[str, "Habits"] = field(default_factory=dict)  # of a joint simulator

    def write(self, path: Path) -> None:
        write_json(path, self._stored())

    @classmethod
    def read(cls, path: Path) -> "Habits":
        return cls._of_stored(read_json(path))

    def _stored(self) -> dict[str, Any]:
        parts = self.layout.attributes if self.layout else {}
        probes = {label: each._stored() for label, each in self.probes.items()}
        return {"mask": packed(self.mask), "scratch": self.scratch, "probes": probes} | parts

    @classmethod
    def _of_stored(cls, stored: dict[str, Any]) -> "Habits":
        layout = Layout.read(stored, ()) if "parts" in stored else None
        probes = {label: cls._of_stored(each) for label, each in stored.get("probes", {}).items()}
        return cls(unpacked(stored.get("mask")), tuple(stored.get("scratch", ())), layout, probes)


def packed(mask: Array | None) -> str | None:
    """The mask as text that is short enough for JSON, even for a whole sky."""
    return None if mask is None else base64.b64encode(zlib.compress(mask.tobytes())).decode()


def unpacked(text: str | None) -> Array | None:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype=bool) if text else None
