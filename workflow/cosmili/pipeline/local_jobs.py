"""Jobs on this machine, each forked from a warm process that has what it needs imported."""

import atexit
import os
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import Lock

import threadpoolctl

from cosmili.core.allocation import thread_variables
from cosmili.pipeline.devices import choose_platform, may_use_gpu
from cosmili.pipeline.forking import Action, WarmProcess, import_all
from cosmili.pipeline.job import Job
from cosmili.pipeline.running import models_of, run_job, user_code
from cosmili.pipeline.snapshot import thaw
from cosmili.pipeline.targets import Targets
from cosmili.problem.model import keep_simulators
from cosmili.tasks.task import Runs, Task

# Nearly every run needs these in several jobs.
COMMON_MODULES = ("scipy.stats", "cosmili.tasks.simulate", "cosmili.simulators.own.function")
JAX = ("jax", "cosmili.cosmology.flat")
SIMULATING = (Runs.FEW_ROWS, Runs.SIMULATOR, Runs.SHARD)
# Snakemake sets these for a job that it starts itself, as it does the threads.
FOLDER_VARIABLES = ("TMPDIR", "TMP", "TEMPDIR", "TEMP")


_spare: list[WarmProcess] = []


def fork_spare() -> None:
    """For a program that has imported this package, and is about to run Snakemake: its jobs then
    need no new Python. NumPy must have been imported with one thread."""
    _spare.append(spare := WarmProcess.forked(COMMON_MODULES))
    atexit.register(spare.close)


def spare_or_new() -> WarmProcess:
    return _spare.pop() if _spare else WarmProcess.started(thread_variables(1))


class LocalJobs:
    """One warm process has the package and the analysis. Each kind of job has a branch of it.

    Libraries read their threads and devices as they are imported, so those make a kind.
    """

    def __init__(self, targets: Targets, start: Callable[[], WarmProcess]) -> None:
        self._targets, self._start = targets, start
        self._trunk: WarmProcess | None = None
        self._branches: dict[Hashable, WarmProcess] = {}
        self._workers: list[WarmProcess] = []
        self._idle: dict[Hashable, list[WarmProcess]] = {}
        self._branching = Lock()

    def run(self, job: Job) -> int:
        """Waits for it, and returns its exit code."""
        modules = _modules(task := self._targets.tasks[job.output], self._targets)
        kind = job.threads, job.device, task.stage.function if modules is None else modules
        with self._branching:
            if not self._trunk:
                self._trunk = self._start()
                atexit.register(self.close)  # an interrupted run does not come to its usual end
            if kind not in self._branches:
                given = job.config, dict(os.environ), Path.cwd()
                self._branches[kind] = self._trunk.branch(partial(_warm_trunk, *given))
        prepare = partial(_warm_branch, job, modules or ())
        if (
            modules != JAX
            or task.stage.runs not in SIMULATING
            or may_use_gpu(job.device, insist=self._targets.graph.analysis.gpu is True)
        ):
            return self._branches[kind].run(prepare, partial(_run, job))
        worker = self._worker(kind, prepare)
        if not (code := worker.run_within(partial(_run_keeping_simulator, job))):
            self._idle[kind].append(worker)
        return code

    def close(self) -> None:
        for each in filter(None, [*self._workers, *self._branches.values(), self._trunk]):
            each.close()

    def _worker(self, kind: Hashable, prepare: Action) -> WarmProcess:
        """No fork can carry a compiled simulator, so a process that has one takes the next job."""
        with self._branching:
            if idle := self._idle.setdefault(kind, []):
                return idle.pop()
            self._workers.append(worker := self._branches[kind].branch(prepare))
            return worker


def _modules(task: Task, targets: Targets) -> tuple[str, ...] | None:
    """The large modules that this task is sure to import, or None if it must not meet any other
    stage's: the user's code may configure JAX or torch before it imports them."""
    if task.stage.runs in (Runs.NETWORK, Runs.TRAINING, Runs.TRAINING_PILOT):
        return ("torch",)
    if user_code(task, targets):
        return None
    return JAX if models_of(task) and task.stage.runs is not Runs.HERE else ()


def _warm_trunk(config: Mapping[str, str], variables: dict[str, str], folder: Path) -> None:
    os.chdir(folder)
    os.environ |= variables | thread_variables(1)
    import_all(COMMON_MODULES)
    _ = thaw(config).tasks


def _warm_branch(job: Job, modules: Sequence[str]) -> None:
    targets = thaw(job.config)
    os.environ |= thread_variables(job.threads)
    choose_platform(job.device, insist=targets.graph.analysis.gpu is True)
    import_all(modules)
    _ = targets.task_at(job.output).call.bound


def _run_keeping_simulator(job: Job) -> None:
    keep_simulators()
    _run(job)


def _run(job: Job) -> None:
    if folder := job.resources.get("tmpdir"):
        os.environ |= dict.fromkeys(FOLDER_VARIABLES, folder)
        tempfile.tempdir = None
    # The trunk has imported NumPy with one thread. A simulator's cores are for its workers.
    if job.threads > 1 and thaw(job.config).task_at(job.output).stage.runs not in SIMULATING:
        threadpoolctl.threadpool_limits(job.threads)
    run_job(job)
