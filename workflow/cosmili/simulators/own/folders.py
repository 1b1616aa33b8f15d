"""Private working folders, for a simulator whose rows would overwrite each other's files."""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# So many folders above it are mirrored too, for paths that begin with ../
LEVELS_ABOVE = 3


class WorkingFolders:
    """Mirrors of `folder` made of links, each with its own copies of the paths in `scratch`.

    If `scratch` is empty, rows run in `folder` itself.
    """

    def __init__(self, folder: Path, scratch: Sequence[str]) -> None:
        self._folder = folder = folder.resolve()
        self._top = [folder, *folder.parents][: LEVELS_ABOVE + 1][-1]
        self._scratch = {folder / name for name in scratch}
        leading = {parent for path in self._scratch for parent in path.parents}
        leading |= {path for path in self._scratch if path.is_dir()}
        self._unlinked = sorted(path for path in leading if path.is_relative_to(self._top))
        self.private = bool(scratch)
        self._free: dict[int, list[Path]] = {}  # by process, as workers are forked
        if scratch:
            self._root = Path(tempfile.mkdtemp(prefix="cosmili-"))
            weakref.finalize(self, _remove, self._root, os.getpid())
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        """The state without the lock, which cannot be pickled. A spawned worker makes its own."""
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @contextmanager
    def one(self) -> Iterator[Path]:
        """A working folder that no other call uses until this one ends."""
        if not self.private:
            yield self._folder
            return
        with self._lock:
            free = self._free.setdefault(os.getpid(), [])
            mirror = free.pop() if free else self._mirror()
        try:
            yield mirror / self._folder.relative_to(self._top)
        finally:
            self._hand_back(mirror)
            free.append(mirror)

    def _mirror(self) -> Path:
        mirror = Path(tempfile.mkdtemp(dir=self._root))
        for folder in self._unlinked:
            (copy := mirror / folder.relative_to(self._top)).mkdir(exist_ok=True)
            with suppress(PermissionError, FileNotFoundError):
                for path in set(folder.iterdir()).difference(self._unlinked):
                    if path in self._scratch:
                        shutil.copy2(path, copy)
                    else:
                        (copy / path.name).symlink_to(path)
        return mirror

    def _hand_back(self, mirror: Path) -> None:
        """Moves the files that a row made, such as its snapshot, to where the user expects them."""
        for folder in self._unlinked:
            with suppress(FileNotFoundError):
                for entry in list(os.scandir(mirror / folder.relative_to(self._top))):
                    if not (entry.is_symlink() or os.path.lexists(folder / entry.name)):
                        shutil.move(entry.path, folder / entry.name)


def _remove(root: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(root, ignore_errors=True)
