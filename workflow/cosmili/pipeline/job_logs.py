"""What a job leaves beside its result: its log, and the time and memory that it took."""

import os
import re
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any, TextIO

from cosmili.core.errors import InputError
from cosmili.core.progress import STATUS_VARIABLE, reporting
from cosmili.storage.atomic import write_json
from cosmili.tasks.task import Task


def log_of(root: Path, output: str) -> Path:
    """The log for an output, which is given by its name within the results."""
    return root / "logs" / (re.sub(r"^\.\./\.\./|\.(zarr|npz|json)$", "", output) + ".log")


def log_of_task(root: Path, task: Task) -> Path:
    return log_of(
        root, str(task.path.relative_to(root)) if root in task.path.parents else task.name
    )


class Tee:
    """A stream whose text also goes to a log."""

    def __init__(self, stream: TextIO, log: Path) -> None:
        self._stream, self._log = stream, log

    def write(self, text: str) -> int:
        # A full disk must not hide the message that says so.
        with suppress(OSError), self._log.open("a") as file:
            file.write(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def logging_to(log: Path, output: Path) -> Iterator[None]:
    """Keeps the log, and ends a job that fails with one message and the path of that log."""
    with _captured(log), reporting(output) as status:
        try:
            yield
        except Exception as error:
            expected = isinstance(error, InputError)
            if not expected:
                traceback.print_exc()
            message = str(error) if expected else f"{type(error).__name__}: {error}"
            status.update(error=message)
            print(f"\nError: {message}\nThe log is {log}\n", file=sys.stderr)
            sys.exit(1)


@contextmanager
def _captured(log: Path) -> Iterator[None]:
    """While progress lines have the terminal, all that the job prints goes to its log alone."""
    with suppress(OSError):
        log.touch()
    if STATUS_VARIABLE in os.environ and log.exists():
        with log.open("a") as file:
            for stream in (1, 2):
                os.dup2(file.fileno(), stream)
        yield
    else:
        with redirect_stderr(Tee(sys.stderr, log)):
            yield


@contextmanager
def recording_usage(rule: str, output: Path, log: Path) -> Iterator[None]:
    """The peak memory is that of the process, which may have run earlier jobs too."""
    started, before = time.time(), _usages()
    yield
    cpu_before, cpu = (sum(u.ru_utime + u.ru_stime for u in each) for each in (before, _usages()))
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    record = {
        "rule": rule,
        "output": str(output),
        "started": started,
        "wall_seconds": time.time() - started,
        "cpu_seconds": cpu - cpu_before,
        "peak_mb": max(usage.ru_maxrss for usage in _usages()) / per_megabyte,
    }
    write_json(log.with_suffix(".usage"), record)


def _usages() -> list[resource.struct_rusage]:
    return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
