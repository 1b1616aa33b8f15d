"""Writes that appear whole or not at all."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosmili.storage.disk import explaining_full_disk

# Names beside the shards: a write in progress, rows kept for a restart, and shards set aside.
DRAFT, UNFINISHED, DAMAGED = ".partial-", ".unfinished", "damaged"
# Each is called before anything is given its name, and raises if the job's work cannot stand.
last_checks: list[Callable[[], None]] = []


def read_history(member: Path) -> dict[str, Any]:
    """An estimator's training history, read without the seconds that importing torch takes."""
    return json.loads((member / "estimator.json").read_text())["history"]


@contextmanager
def published(path: Path) -> Iterator[Path]:
    """A unique temporary name for a file or folder, which takes the name `path` on success.

    Folders are named by their content, so if a duplicate job was there first, its copy stands.
    """
    scratch = path.parent / f"{DRAFT}{uuid.uuid4().hex[:12]}"
    draft = scratch / path.name
    try:
        with explaining_full_disk(path):
            scratch.mkdir(parents=True)
            yield draft
            for check in last_checks:
                check()
            try:
                draft.replace(path)
            except OSError:
                if not (draft.is_dir() and path.is_dir()):
                    raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_json(path: Path, content: Any) -> None:
    with published(path) as draft:
        draft.write_text(json.dumps(content, indent=1))


def read_json(path: Path) -> dict[str, Any]:
    """The file's content, or an empty dictionary if there is no such file."""
    return json.loads(path.read_text()) if path.exists() else {}
