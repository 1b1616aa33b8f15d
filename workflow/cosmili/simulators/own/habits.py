"""What only a trial can tell of the user's simulator, and every later job allows for."""

import base64
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.parts import Layout
from cosmili.storage.atomic import read_json, write_json


@dataclass(frozen=True)
class Habits:
    mask: Array | None = None  # of the flattened data, True where left out. None if unknown
    scratch: tuple[str, ...] = ()  # within its working folder, what every row writes anew
    layout: Layout | None = None  # of its data, if they are in named parts

    def write(self, path: Path) -> None:
        parts = self.layout.attributes if self.layout else {}
        write_json(path, {"mask": packed(self.mask), "scratch": self.scratch} | parts)

    @classmethod
    def read(cls, path: Path) -> "Habits":
        stored = read_json(path)
        layout = Layout.read(stored, ()) if "parts" in stored else None
        return cls(unpacked(stored.get("mask")), tuple(stored.get("scratch", ())), layout)


def packed(mask: Array | None) -> str | None:
    """Short enough for JSON, even for a whole sky."""
    return None if mask is None else base64.b64encode(zlib.compress(mask.tobytes())).decode()


def unpacked(text: str | None) -> Array | None:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype=bool) if text else None
