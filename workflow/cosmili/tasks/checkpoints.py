"""A shard's rows through the simulator, with checkpoints so that a killed job can resume."""

import json
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cosmili.core.allocation import job_threads
from cosmili.core.arrays import Array
from cosmili.core.parts import Layout
from cosmili.core.shard_blocks import ShardBlocks, piece_rows
from cosmili.simulators.base import Simulator, latest_errors, layout_of
from cosmili.storage.atomic import published
from cosmili.storage.shards import rows_per_chunk

GROWTH = 8  # the most by which a checkpoint's rows may outnumber the last one's
# Cores idle before a checkpoint, so these are as far apart as a kill may cost: this share of the
# work so far, within these seconds.
SHARE_AT_RISK, SHORTEST, LONGEST = 0.2, 2.0, 600.0
SECONDS_WORTH_SAVING = 0.1


class Checkpoint(NamedTuple):
    start: int
    x: Array
    errors: dict[int, str]  # by row of x
    core_seconds: float
    layout: Layout


def simulate_with_checkpoints(
    simulator: Callable[[], Simulator], theta: Array, seeds: Array, block: int, folder: Path
) -> Iterator[Checkpoint]:
    """Yields all rows in order, in whole blocks. Those saved in `folder` are not run again.

    The first checkpoint is small, so that a broken simulator shows early and a slow one saves soon.
    """
    saved = {int(path.stem): path for path in folder.glob("*.npz")}
    unit, shard = block * job_threads(), ShardBlocks(len(theta))
    start, size, began = 0, unit, time.monotonic()
    while start < len(theta):
        checkpoint = _load(saved[start], theta, seeds) if start in saved else None
        if checkpoint is None:
            rows = slice(start, min([start + size, *(later for later in saved if later > start)]))
            started = time.monotonic()
            with shard.simulating():
                x = simulator().simulate(theta[rows], seeds[rows])
            now, cores = time.monotonic(), job_threads()
            errors, layout = latest_errors(simulator()), layout_of(simulator(), x)
            checkpoint = Checkpoint(start, x, errors, cores * (now - started), layout)
            if now - started >= SECONDS_WORTH_SAVING:
                _save(checkpoint, theta[rows], seeds[rows], folder)
            wanted = np.clip(SHARE_AT_RISK * (now - began), SHORTEST, LONGEST)
            growth = min(wanted / max(now - started, 1e-6), GROWTH)
            with shard.simulating():
                size = piece_rows(growth * len(x), rows_per_chunk(x.shape[1:]), unit)
        yield checkpoint
        start += len(checkpoint.x)


def _save(checkpoint: Checkpoint, theta: Array, seeds: Array, folder: Path) -> None:
    # A duplicate job that finishes first removes the folder.
    with suppress(FileNotFoundError), published(folder / f"{checkpoint.start}.npz") as draft:
        errors, seconds = json.dumps(checkpoint.errors), checkpoint.core_seconds
        about: Any = {"errors": errors, "parts": json.dumps(checkpoint.layout.attributes)}
        np.savez(draft, theta=theta, seeds=seeds, x=checkpoint.x, seconds=seconds, **about)


def _load(path: Path, theta: Array, seeds: Array) -> Checkpoint | None:
    """A saved checkpoint, or None if it fails its checksum or was run on other inputs."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        with path.open("rb") as file:
            stored = dict(np.load(file))
        rows = slice(int(path.stem), int(path.stem) + len(stored["x"]))
        if all(map(np.array_equal, (stored["theta"], stored["seeds"]), (theta[rows], seeds[rows]))):
            errors = {int(row): why for row, why in json.loads(stored["errors"].item()).items()}
            layout = Layout.read(json.loads(str(stored.get("parts", {}))), stored["x"].shape[1:])
            seconds = float(stored.get("seconds", 0))
            return Checkpoint(rows.start, stored["x"], errors, seconds, layout)
    return None
