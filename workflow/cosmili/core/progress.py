"""What a job says of its progress: lines in its log, and a status for the terminal to show."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from cosmili.core.keys import digest

# Names the folder for the statuses of jobs. It is set only while a terminal shows them.
STATUS_VARIABLE = "COSMILI_STATUS"
SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_STATUSES = 10.0, 1.0


class OnProgress(Protocol):
    def __call__(self, state: str, share: float | None = None) -> None:
        """`share` is how much of the work is done, from 0 to 1, if that is known."""


class Progress:
    """Call with the latest state as often as you like; a line is printed every ten seconds."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._started = self._printed = self._shown = time.monotonic()

    def __call__(self, state: str, share: float | None = None) -> None:
        now = time.monotonic()
        if now - self._shown >= SECONDS_BETWEEN_STATUSES:
            self._shown = now
            _status.update(state=f"{self.title}: {state}", share=share or 0.0)
        if now - self._printed >= SECONDS_BETWEEN_LINES:
            self._printed = now
            print(f"{self.title}: {state} ({now - self._started:.0f} s)", file=sys.stderr)


def tell(note: str) -> None:
    """Something that the user should read, even if the job's other output goes only to its log."""
    print(note, file=sys.stderr)
    _status.update(notes=[*_status.entries.get("notes", []), note])


class Status:
    """A small file with the `state`, `share`, `notes` and `error` of the running job."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.entries: dict[str, Any] = {}

    def update(self, **changes: Any) -> None:
        if self.path:
            self.entries |= changes
            with suppress(OSError):  # no job should fail for the sake of a progress bar
                (draft := self.path.with_suffix(".draft")).write_text(json.dumps(self.entries))
                draft.replace(self.path)


_status = Status()


def status_file(folder: Path, output: Path) -> Path:
    return folder / f"{digest(str(output))}.json"


@contextmanager
def reporting(output: Path) -> Iterator[Status]:
    """Around the job that makes this output."""
    if folder := os.environ.get(STATUS_VARIABLE):
        _status.path, _status.entries = status_file(Path(folder), output), {}
    _status.update(share=0.0)
    yield _status
    _status.update(share=1.0, state="")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} seconds"
