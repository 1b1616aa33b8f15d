"""Clearing up after a killed run, so that the same command resumes."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from cosmili.core.keys import digest
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.slurm_queue import ENDED, job_states
from cosmili.storage.atomic import DRAFT, UNFINISHED, read_json, write_json
from cosmili.storage.integrity import remove_link

LOCKS = Path(".snakemake", "locks")
SECONDS_FOR_JOBS_TO_END = 120


def record_run(root: Path, job_name: str | None = None) -> None:
    """The record outlives only a killed Snakemake. Its SLURM jobs are named `job_name`."""
    host, pid = socket.gethostname(), os.getpid()
    record = {"host": host, "pid": pid, "started": _start_time(pid), "jobs": job_name}
    path = own_record(root)
    write_json(path, record)
    atexit.register(path.resolve().unlink, missing_ok=True)


def running(root: Path) -> bool:
    return any(_alive(record, root) for record in _records(root).values())


def end_killed_runs(root: Path) -> None:
    """Cancels the jobs that they left in the queue, and lifts their locks."""
    records = _records(root)
    killed = {path: record for path, record in records.items() if not _alive(record, root)}
    if killed and len(killed) == len(records):
        for lock in _locks(root):
            lock.unlink()
    for path, record in killed.items():
        if record["jobs"] and shutil.which("scancel"):
            _cancel(record["jobs"])
        path.unlink()
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)  # the statuses of its jobs


def sweep(graph: Graph) -> None:
    """Removes what jobs kept for a restart and no longer need, unless some may be running."""
    if _records(graph.root):
        return
    for folder in graph.set_folders:
        for path in folder.glob(f"*/{DRAFT}*"):
            shutil.rmtree(path, ignore_errors=True)
        for spare in folder.glob(f"*/{UNFINISHED}/*.zarr"):
            remove_link(spare, spare.parents[1] / spare.name)
        for path in folder.glob(f"*/{UNFINISHED}"):
            with suppress(OSError):
                path.rmdir()


def _records(root: Path) -> dict[Path, dict]:
    """Of other runs than this."""
    paths = set((root / "logs" / "running").glob("*.json")) - {own_record(root)}
    return {path: record for path in paths if (record := read_json(path))}


def own_record(root: Path) -> Path:
    name = digest(socket.gethostname(), os.getpid(), _start_time(os.getpid()))
    return root / "logs" / "running" / f"{name}.json"


@cache
def _start_time(pid: int) -> float:
    return psutil.Process(pid).create_time()


def _locks(root: Path) -> list[Path]:
    return [lock for lock in LOCKS.glob("*.lock") if f"{root}/" in lock.read_text()]


def _alive(record: dict, root: Path) -> bool:
    if record["host"] != socket.gethostname():
        return bool(_locks(root))  # only the user can tell, by `--unlock`
    with suppress(psutil.Error):
        process = psutil.Process(record["pid"])
        same = abs(process.create_time() - record["started"]) < 60  # the clock may have been set
        return same and process.status() != psutil.STATUS_ZOMBIE
    return False


def _cancel(job_name: str) -> None:
    def queued() -> list[str]:
        return [job for job, state in (job_states(job_name) or {}).items() if state not in ENDED]

    if jobs := queued():
        print(f"Cancelling {len(jobs)} jobs that a killed run left behind.", file=sys.stderr)
        subprocess.run(["scancel", *jobs], check=False)
        deadline = time.monotonic() + SECONDS_FOR_JOBS_TO_END
        while queued() and time.monotonic() < deadline:
            time.sleep(2)
