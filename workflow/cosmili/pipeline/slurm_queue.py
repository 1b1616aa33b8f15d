"""SLURM's queue, and the jobs that have left it without the plugin's noticing."""

import subprocess
import time
from collections.abc import Collection, Mapping
from enum import Enum, auto
from pathlib import Path

ENDED = (
    *("COMPLETED", "PREEMPTED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("NODE_FAIL", "BOOT_FAIL", "DEADLINE"),
)
SECONDS_TO_ANSWER = 60


class Fate(Enum):
    SUCCEEDED = auto()
    PREEMPTED = auto()
    FAILED = auto()


def job_states(job_name: str, clusters: Collection[str] = ()) -> dict[str, str] | None:
    """By job, for as long as SLURM lists it. None if it does not answer."""
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--states=all"]
    command += ["--format=%i|%T", f"--name={job_name}"]
    command += [f"--clusters={','.join(clusters)}"] if clusters else []
    try:
        listed = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=SECONDS_TO_ANSWER
        )
    except (subprocess.SubprocessError, OSError):
        return None
    return dict(line.split("|") for line in listed.stdout.split() if "|" in line)


class Watch:
    """The plugin waits for ever on a job that is pre-empted for good, or no longer listed."""

    def __init__(self, latency: float) -> None:
        """Files that another node has written may take so many seconds to appear here."""
        self._latency, self._ended = latency, dict[str, tuple[float, str | None]]()

    def fate(self, job: str, outputs: list[Path], states: Mapping[str, str]) -> Fate | None:
        """Only once two polls in a row find it ended, since SLURM may be about to requeue it."""
        state = states.get(job)
        if state not in (None, *ENDED):
            self._ended.pop(job, None)
            return None
        if job not in self._ended:
            self._ended[job] = time.monotonic(), state
            return None
        since, last_seen = self._ended[job]
        if all(path.exists() for path in outputs):  # which appear only whole
            return Fate.SUCCEEDED
        if (state := state or last_seen) == "PREEMPTED":
            return Fate.PREEMPTED
        may_appear = state in (None, "COMPLETED") and time.monotonic() - since < self._latency
        return None if may_appear else Fate.FAILED
