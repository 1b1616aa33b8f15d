"""The SHA-256 of files, remembered between runs so that large ones are read only once."""

import hashlib
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from cosmili.storage.atomic import published

# Only a cache: without it, the files are read again.
REMEMBERED = Path(".snakemake", "cosmili-hashes.json")
# A file this fresh could change again within the same tick of a coarse clock.
SETTLING_NS = 2 * 10**9


def stamp(path: Path) -> list[int]:
    """The file's dates, size and inode. Any write changes it, even `cp -p` or an undone edit."""
    status = path.stat()
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


def file_sha256(path: Path) -> str:
    if path.is_dir():
        return files_sha256(sorted(filter(Path.is_file, path.rglob("*"))))
    name, now, known = str(path.absolute()), stamp(path), _known()
    if name in known and known[name][0] == now:
        return known[name][1]
    settled = time.time_ns() - now[0] > SETTLING_NS
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        known[name] = [now, sha256]
    return sha256


def files_sha256(paths: Iterable[Path]) -> str:
    return hashlib.sha256("".join(map(file_sha256, paths)).encode()).hexdigest()


def remember_hashes() -> None:
    with published(REMEMBERED) as draft:
        draft.write_text(json.dumps({n: v for n, v in _known().items() if Path(n).exists()}))


@cache
def _known() -> dict[str, list]:
    with suppress(OSError, ValueError):
        return json.loads(REMEMBERED.read_text())
    return {}
