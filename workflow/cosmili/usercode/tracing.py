"""Notes each of the user's own files that a process loads or runs.

The Python of an external command loads this file too, so it needs only the standard library.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

# Names the file that loads are appended to. Workers and commands inherit it.
LOG_VARIABLE = "COSMILI_LOADS"
CODE_SUFFIXES = {
    *(".py", ".sh", ".bash", ".awk", ".pl", ".r", ".jl", ".m", ".so"),
    *(".c", ".cc", ".cpp", ".cu", ".f", ".f90"),  # which a simulator may compile as it starts
}
# These run other code. Their own version is no more a part of it than NumPy's is.
LAUNCHERS = re.compile(
    r"(ba|da|z)?sh|python[\d.]*|perl|Rscript|julia|g?awk|env|time|nice|timeout|mpirun|mpiexec|srun"
    r"|conda|mamba|micromamba|uv|singularity|apptainer"
)
SYSTEM = ("/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/dev/")
LIBRARY_FOLDERS = {"site-packages", "dist-packages", ".snakemake"}
GO_BETWEENS = re.compile(r"/(tracing|subprocess)\.py|ctypes|pathlib")
# While code runs whose data files count as a part of it: the folders that those may lie in.
data_folders: list[Path] = []


@lru_cache(maxsize=None)  # noqa: UP033  (an older Python may load this)
def is_own(name: str) -> bool:
    """Whether this is a file of the user's, and not of the system, a library or cosmili."""
    path, standard = Path(name).resolve(), Path(os.__file__).resolve().parent
    installed = (*SYSTEM, f"{standard}/", f"{Path(__file__).resolve().parents[1]}/")
    return not (
        name.startswith("<") or str(path).startswith(installed) or LIBRARY_FOLDERS & set(path.parts)
    )


def programs_in(words: list[str], folder: Path, search_path: str | None = None) -> list[Path]:
    """The user's programs and scripts among the words of a command that runs in `folder`."""
    built = {Path(word).name for i, word in enumerate(words[1:]) if words[i] in ("-o", ">")}
    found = []
    for word in dict.fromkeys(word for word in words if Path(word).name not in built):
        with suppress(OSError, ValueError):  # most words are not paths at all
            path = folder / word.rpartition("=")[2]
            if not (path.is_file() and _is_code(path)) and "/" not in word:
                path = Path(shutil.which(word, path=search_path) or path)
            if path.is_file() and _is_code(path) and not LAUNCHERS.fullmatch(path.name):
                found += _module(str(path))
    return found


@lru_cache(maxsize=None)  # noqa: UP033
def start_tracing() -> None:
    """Logs loads for the rest of this process, and in those that are forked from it."""
    noted: set[tuple[str, Path]] = set()

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _is_own_bytecode(arguments[0]):
            # Bytecode goes by its source's date and size, and so misses a `cp -p`.
            raise FileNotFoundError(arguments[0])
        if event in LOADS and (log := os.environ.get(LOG_VARIABLE)):
            for path in LOADS[event](*arguments):
                if (log, path) not in noted and path.is_file():
                    noted.add((log, path))
                    _note(path, log)

    sys.addaudithook(hook)


def _is_code(path: Path) -> bool:
    """Whether it is a script or a program.

    Some file systems mark every file as executable, so the first bytes must agree too.
    """
    if path.suffix.lower() in CODE_SUFFIXES:
        return True
    if not os.access(path, os.X_OK):
        return False
    with path.open("rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"))


def _is_own_bytecode(name: Any) -> bool:
    if not (isinstance(name, str) and re.search(r"\.cpython-\d+[\w.-]*\.pyc$", name)):
        return False
    prefix = (sys.pycache_prefix or "").rstrip("/")  # below which the source's path is repeated
    return is_own(name[len(prefix) :] if name.startswith(prefix) else name)


def _note(path: Path, log: str) -> None:
    with Path(log).open("a") as file:
        file.write(json.dumps([str(path), path.stat().st_ctime_ns]) + "\n")


def _module(name: Any) -> list[Path]:
    """The path, if it is the user's. Links are not followed, as one may later point elsewhere."""
    if not (isinstance(name, str) and is_own(name)):
        return []
    return [Path(re.sub(r"(?<=\.zip)/.*", "", name)).absolute()]


def _called_by_own_code() -> bool:
    """Whether the user's code made this call. What libraries load differs from node to node."""
    frame: Any = sys._getframe()
    while frame and GO_BETWEENS.search(frame.f_code.co_filename):
        frame = frame.f_back
    return bool(frame) and is_own(frame.f_code.co_filename)


def _library(name: Any) -> list[Path]:
    return _module(os.fsdecode(name)) if name and _called_by_own_code() else []


def _read(name: Any, _: Any, flags: int) -> list[Path]:
    """The opened file, if it is code, as in `exec(open(name).read())`, or in `data_folders`."""
    reads = isinstance(name, (str, Path)) and not flags & (os.O_WRONLY | os.O_RDWR)
    if reads and data_folders and not str(name).endswith(".py"):
        path = Path(name).absolute()
        near = any(folder in path.parents for folder in data_folders)
        return _module(str(name)) if near and "__pycache__" not in path.parts else []
    return _library(name) if reads and str(name).endswith(".py") else []


def _command(line: Any, folder: Any = None, variables: Any = None) -> list[Path]:
    if not _called_by_own_code():
        return []
    parts = line if isinstance(line, (list, tuple)) else [line]
    words = [word for part in parts for word in os.fsdecode(part).split()]
    return programs_in(words, Path(os.fsdecode(folder or ".")), (variables or {}).get("PATH"))


# By Python's audit events, the files that each is about to run.
LOADS: dict[str, Any] = {
    "exec": lambda code: _module(getattr(code, "co_filename", None)),
    "import": lambda module, file, *_: _module(file),  # given for compiled extensions alone
    "ctypes.dlopen": _library,
    "subprocess.Popen": lambda program, *rest: _command(*rest),
    "open": _read,
    "os.system": _command,
}
