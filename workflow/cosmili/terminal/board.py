"""How far each phase of a run has come, from Snakemake's events and the statuses of the jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cosmili.core.progress import status_file
from cosmili.storage.atomic import read_json

# Any sooner, an estimate of the time that is left would be mostly noise.
SECONDS_BEFORE_ESTIMATE = 2.0
LAST_PHASE = "Report"


class Step(NamedTuple):
    """One task. `job` is the output of the job that runs it, which may run others too."""

    phase: str
    rule: str
    output: Path
    log: Path
    job: Path


class Failure(NamedTuple):
    rule: str
    message: str
    logs: Sequence[str]


@dataclass
class Phase:
    title: str
    total: int = 0
    finished: int = 0
    failed: int = 0
    seconds: float = 0.0  # in which any of its steps was running
    # The steps of the jobs that have been started, with their statuses. One that waits has none.
    started: dict[Step, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def share(self) -> float:
        return (self.finished + sum(s.get("share", 0) for s in self.started.values())) / self.total

    @property
    def running(self) -> bool:
        return any(status and status["share"] < 1 for status in self.started.values())

    @property
    def seconds_left(self) -> float | None:
        if self.seconds < SECONDS_BEFORE_ESTIMATE or not 0 < self.share < 1:
            return None
        return self.seconds * (1 - self.share) / self.share

    @property
    def state(self) -> str:
        """In the words of the running step that has come least far."""
        told = [status for status in self.started.values() if status.get("state")]
        return min(told, key=lambda status: status["share"])["state"] if told else ""


class Board:
    def __init__(self, steps: Sequence[Step], statuses: Path) -> None:
        """Phases come in the order of their first steps. Jobs keep their statuses in `statuses`."""
        self.statuses = statuses
        self.phases: dict[str, Phase] = {}
        self.notes: dict[str, None] = {}  # in the order in which jobs have told them
        self.failures: dict[Path, Failure] = {}  # by job, until it is tried again
        self._steps: dict[Path, list[Step]] = {}
        for step in steps:
            self._add(step)

    def start(self, job: Path, rule: str, log: Path) -> None:
        if job not in self._steps:  # it belongs to no task, as the plan's does not
            self._add(Step(LAST_PHASE, rule, job, log, job))
        again = self.failures.pop(job, None) is not None
        for step in self._steps[job]:
            self.phases[step.phase].started[step] = {}
            self.phases[step.phase].failed -= again

    def finish(self, job: Path) -> None:
        for step in self._end(job):
            self.phases[step.phase].finished += 1

    def fail(self, job: Path, failure: Failure) -> None:
        """`failure` is the scheduler's account. A step's own message goes before it."""
        for step, status in self._end(job).items():
            self.phases[step.phase].failed += 1
            if "error" in status:
                failure = Failure(step.rule, status["error"], [str(step.log)])
        self.failures[job] = failure

    def refresh(self, seconds: float) -> None:
        """Reads the statuses again, so many seconds after the last time."""
        for phase in self.phases.values():
            phase.started = {step: self._read(step.output) for step in phase.started}
            phase.seconds += seconds * phase.running

    def _add(self, step: Step) -> None:
        self.phases.setdefault(step.phase, Phase(step.phase)).total += 1
        self._steps.setdefault(step.job, []).append(step)

    def _end(self, job: Path) -> dict[Step, Mapping[str, Any]]:
        statuses = {}
        for step in self._steps[job]:
            statuses[step] = self._read(step.output)
            self.phases[step.phase].started.pop(step, None)
            status_file(self.statuses, step.output).unlink(missing_ok=True)
        return statuses

    def _read(self, output: Path) -> Mapping[str, Any]:
        try:
            status = read_json(status_file(self.statuses, output))
        except (OSError, ValueError):  # a shared disk may show it half replaced
            return {}
        self.notes |= dict.fromkeys(status.get("notes", []))
        return status
