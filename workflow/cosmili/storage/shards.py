"""Simulations on disk: one zarr group per shard, written whole and checked when read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import LocalStore

from cosmili import __version__
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.formats import FORMAT_VERSION
from cosmili.core.parts import Layout
from cosmili.storage.atomic import published
from cosmili.storage.disk import free_bytes, full_disk
from cosmili.storage.integrity import SEAL, find_damage, inventory, read_attributes, suspect

CHUNK_BYTES = 2**24
ARRAYS = ("theta", "x", "seed")


def rows_per_chunk(row_shape: Sequence[int]) -> int:
    return max(1, CHUNK_BYTES // (8 * int(np.prod(row_shape))))


class ShardWriter:
    """Takes a shard's data in pieces, so that a shard may be larger than memory."""

    def __init__(self, group: zarr.Group, path: Path, rows: int) -> None:
        self._group, self._path, self._rows = group, path, rows
        self._x: zarr.Array | None = None
        self._pending: list[Array] = []
        self._stored = self.written = self.failed = 0

    def create(self, name: str, like: Array) -> zarr.Array:
        row_shape, needed = like.shape[1:], self._rows * like[0].nbytes
        if needed > (free := free_bytes(self._path)):
            raise full_disk(self._path, f"it needs {needed:,} bytes, and the disk has {free:,}")
        return self._group.create_array(
            name,
            shape=(self._rows, *row_shape),
            chunks=(min(self._rows, rows_per_chunk(row_shape)), *row_shape),
            dtype=like.dtype,
            # Noisy floats do not compress. Every chunk is stored, so a missing one is damage.
            compressors=Crc32cCodec(),
            config={"write_empty_chunks": True},
        )

    def append(self, x: Array, layout: Layout | None = None) -> None:
        valid = valid_rows(x)
        if layout and layout.named and valid.any() and self._x is None:
            self.note(**layout.attributes)
        self._pending.append(x)
        self.written, self.failed = self.written + len(x), self.failed + int((~valid).sum())
        # Rows that all raised do not tell the data's shape.
        if self._x is None and len(x) and (valid.any() or self.written == self._rows):
            self._x = self.create("x", x)
        if self._x is not None:
            beyond_chunks = 0 if self.written == self._rows else self.written % self._x.chunks[0]
            self._store(self._x, self.written - beyond_chunks)

    def note(self, **attributes: Any) -> None:
        self._group.update_attributes(attributes)

    def _store(self, array: zarr.Array, stop: int) -> None:
        """Writes the pending rows up to `stop`, which ends a chunk so that none is rewritten."""
        if stop > self._stored:
            rows = np.concatenate([shaped(x, array.shape[1:]) for x in self._pending])
            array[self._stored : stop] = rows[: stop - self._stored]
            self._pending, self._stored = [rows[stop - self._stored :]], stop


@contextmanager
def new_shard(
    path: Path, theta: Array, seeds: Array, provenance: Mapping[str, Any]
) -> Iterator[ShardWriter]:
    with published(path) as draft:
        group = zarr.open_group(draft, mode="w")
        writer = ShardWriter(group, path, len(theta))
        writer.create("theta", theta)[:] = theta
        writer.create("seed", seeds)[:] = seeds
        yield writer
        if writer.written != len(theta):
            raise RuntimeError(f"{writer.written} rows of data for {len(theta)} of parameters")
        files, arrays = inventory(draft), [zarr.open_array(draft / name) for name in ARRAYS]
        if len(files) != sum(array.nchunks + 1 for array in arrays):
            raise InputError(f"files of {path} were removed while it was being written.")
        writer.note(
            format=FORMAT_VERSION,
            cosmili=__version__,
            failed=writer.failed,
            files=files,
            **provenance,
        )


def shaped(x: Array, row_shape: tuple[int, ...]) -> Array:
    """The rows in this shape. Only rows that all failed may have had another."""
    if x.shape[1:] == row_shape:
        return x
    if valid_rows(x).any():
        raise InputError(
            f"the simulator returned arrays of shapes {row_shape} and {x.shape[1:]}. "
            "Every simulation must have the same shape."
        )
    return np.full((len(x), *row_shape), np.nan)


class _StrictStore(LocalStore):
    """A store that refuses a missing chunk, which zarr would read as zeros."""

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        if (value := await super().get(key, *arguments, **options)) is None and "/c/" in key:
            raise ValueError(f"{key} is missing")
        return value


class Shard:
    def __init__(self, path: Path) -> None:
        self.path = path
        if damage := find_damage(path):
            raise self._damaged(damage)
        self.attributes, self._arrays = read_attributes(path), cache(self._open)
        self.rows, *self.row_shape = json.loads((path / "x" / SEAL).read_bytes())["shape"]
        self.layout = Layout.read(self.attributes, self.row_shape)

    def read(self, name: str, start: int, stop: int) -> Array:
        return self._read(name, start, stop).astype(float, copy=False)

    def seeds(self, start: int, stop: int) -> Array:
        """The seeds as integers, since floats cannot hold all their 64 bits."""
        return self._read("seed", start, stop)

    def _read(self, name: str, start: int, stop: int) -> Array:
        try:
            return np.asarray(self._arrays(name)[start:stop])
        except (ValueError, FileNotFoundError) as error:
            suspect(self.path)
            raise self._damaged(str(error)) from None

    def _open(self, name: str) -> zarr.Array:
        store = _StrictStore(self.path, read_only=True)
        return zarr.open_array(store, path=name, mode="r", zarr_format=3)

    def _damaged(self, how: str) -> InputError:
        return InputError(
            f"{self.path} is damaged: {how}. Run the workflow again, and it alone is remade."
        )
