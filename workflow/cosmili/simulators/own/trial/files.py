"""The files that every row writes anew, which rows that run at once would overwrite."""

import os
import re
import tempfile
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cosmili.usercode.code import UserCode

SKIPPED = {".snakemake", ".git", "__pycache__", ".venv"}
MOST_ENTRIES, HEAD_BYTES = 20_000, 2**16
# File systems date their files by a coarse clock.
CLOCK_SECONDS = 0.02
ABSOLUTE_PATH = re.compile(r"(?<![\w.)}/])(?:~|\$HOME|\$\{HOME\})?(?:/[\w.+-]+)+")
NOT_SCRATCH = ("/dev", "/proc", "/sys", "/usr", "/bin")


class _State(NamedTuple):
    date: int
    size: int
    names: frozenset[str] | None  # of a folder


class FileWatch:
    """Watches the working folder, the code's own folder, and the places that the code names."""

    def __init__(self, folder: Path, code: UserCode) -> None:
        contents = (source.path.read_bytes() for source in code.sources)
        text = " ".join(
            [code.by_name(), *(c.decode("latin-1") for c in contents if b"\0" not in c)]
        )
        named = {os.path.expandvars(found) for found in ABSOLUTE_PATH.findall(text)}
        places = {Path(name).expanduser() for name in named if not name.startswith(NOT_SCRATCH)}
        places |= {place.parent for place in places if not place.exists()} - {Path("/")}
        places |= {Path(tempfile.gettempdir())} if re.search("gettempdir|TMPDIR", text) else set()
        self._trees, self._places = [folder.resolve(), code.home.resolve()], places
        self._states, self._heads = self._look(), dict[Path, bytes]()

    def rewritten(self) -> set[Path]:
        """The files, and folders whose files came and went, changed both now and the time before.

        A log that only grows is not among them.
        """
        before, heads, self._states = self._states, self._heads, self._look()
        changed = {path for path, now in self._states.items() if now != before.get(path)}
        self._heads = {path: _head(path) for path in changed}

        def is_scratch(path: Path) -> bool:
            old, new = before[path], self._states[path]
            if new.names is not None:
                return new.names == old.names
            return not (new.size > old.size and self._heads[path].startswith(heads[path]))

        return set(filter(is_scratch, changed & heads.keys()))

    def _look(self) -> dict[Path, _State]:
        states: dict[Path, _State] = {}
        queue = deque([*((path, 99) for path in self._trees), *((p, 1) for p in self._places)])
        while queue and len(states) < MOST_ENTRIES:
            path, depth = queue.popleft()
            with suppress(OSError):
                if path in states or _holds_results(path):
                    continue
                names = frozenset(each.name for each in path.iterdir()) if path.is_dir() else None
                states[path] = _State((found := path.stat()).st_mtime_ns, found.st_size, names)
                if names and depth and not path.is_symlink():
                    queue += ((path / name, depth - 1) for name in sorted(names - SKIPPED))
        time.sleep(CLOCK_SECONDS)
        return states


def _holds_results(path: Path) -> bool:
    return path.parent.name == "results" and (path / "history.json").exists()


def _head(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(HEAD_BYTES)
    return b""
