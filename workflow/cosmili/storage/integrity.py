"""Whether a shard is as it was written, found without zarr and, as a rule, without reading it."""

import json
import os
import shutil
import sys
import uuid
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from cosmili.core.formats import check_format
from cosmili.storage.atomic import DAMAGED, published

# The group's attributes. They are written last, and list every other file.
SEAL = "zarr.json"


def inventory(shard: Path) -> dict[str, list[int]]:
    """The size and checksum of each file."""
    files = (path for path in shard.rglob("*") if path.is_file() and path != shard / SEAL)
    return {f.relative_to(shard).as_posix(): [f.stat().st_size, checksum(f)] for f in files}


def read_attributes(shard: Path) -> dict[str, Any]:
    return json.loads((shard / SEAL).read_bytes())["attributes"]


def find_damage(shard: Path, *, reseal: bool = True) -> str | None:
    """What is wrong with a shard, or None if it is whole.

    Sizes are always compared, and checksums if any file has changed since the seal did. `reseal`
    then gives the seal a new date, so that the files are not read again.
    """
    try:
        attributes = read_attributes(shard)
        version, files = attributes["format"], attributes.get("files")
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return f"{SEAL} is missing or broken"
    check_format(version, shard)
    if not files:
        return f"{SEAL} lists no files"
    sealed, changed = (shard / SEAL).stat(), False
    for name, (size, _) in files.items():
        try:
            status = os.stat(f"{shard}/{name}")  # noqa: PTH116  (thrice as quick as a Path)
        except FileNotFoundError:
            return f"{name} is missing"
        if status.st_size != size:
            return f"{name} has {status.st_size:,} bytes of {size:,}"
        changed |= status.st_ctime_ns > sealed.st_ctime_ns
    if changed:
        for name, (_, sealed_checksum) in files.items():
            if checksum(shard / name) != sealed_checksum:
                return f"{name} fails its checksum"
        if reseal:
            _touch(shard / SEAL)
    return None


def suspect(shard: Path) -> None:
    """Makes the next `find_damage` read it all: a disk can alter a file and leave its dates."""
    _touch(shard / "x" / SEAL)


def link_shard(source: Path, target: Path) -> None:
    """Copies a shard by hard links where possible, which take no space and outlive the original."""
    with published(target) as draft:
        for name in [*read_attributes(source)["files"], SEAL]:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                (draft / name).hardlink_to(source / name)
            except OSError:
                shutil.copyfile(source / name, draft / name)


def remove_link(link: Path, shard: Path) -> None:
    """Removes a linked copy, and reseals the shard, whose files get a new date by that."""
    whole = not find_damage(shard)
    shutil.rmtree(link, ignore_errors=True)
    if whole:
        _touch(shard / SEAL)


def set_aside(shard: Path, damage: str) -> None:
    aside = shard.parents[2] / DAMAGED / uuid.uuid4().hex[:8] / shard.name
    aside.parent.mkdir(parents=True)
    shard.rename(aside)
    print(f"{shard} is damaged: {damage}. It alone is made again.", file=sys.stderr)


def _touch(path: Path) -> None:
    with suppress(OSError):  # the results may be another user's
        os.utime(path)


def checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
