"""The entry of every job: the process is set up here, and by no import."""

import gc
import os
import re
import resource
import shutil
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TextIO

import psutil

from cosmili.core.allocation import MEMORY_VARIABLE
from cosmili.core.errors import InputError, naming
from cosmili.core.sections import found_in
from cosmili.pipeline.bundles import FOLDER, agenda_of
from cosmili.pipeline.devices import CPU, is_local_job, on_device
from cosmili.pipeline.engine import running_job
from cosmili.pipeline.snapshot import thaw
from cosmili.pipeline.targets import Targets
from cosmili.problem.data import DataPlan
from cosmili.problem.model import Model
from cosmili.statistics.recipe import Recipe
from cosmili.storage.atomic import read_json, write_json
from cosmili.storage.disk import explaining_full_disk
from cosmili.tasks.task import Input, Task
from cosmili.usercode.code import UserCode
from cosmili.usercode.versions import Versions
from cosmili.usercode.watch import watching

SAFE_PATH, SET_BY_RUN = "PYTHONSAFEPATH", "cosmili"
# Resources that tell a job what uses its GPU, and how much memory it may count on.
DEVICE, BUDGET = "device", "budget_mb"
SECONDS_FOR_FILES = 60


class _Both:
    """Progress goes to the terminal and to the log."""

    def __init__(self, terminal: TextIO, log: Path) -> None:
        self._terminal, self._log = terminal, log

    def log(self, text: str) -> None:
        # A full disk must not hide the message that says so.
        with suppress(OSError), self._log.open("a") as file:
            file.write(text)

    def write(self, text: str) -> int:
        self.log(text)
        return self._terminal.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._terminal, name)


def run_task() -> None:
    """The task or the bundle whose output the job was started for."""
    job = running_job()
    if (output := Path(job.output[0])).parent.match(FOLDER):
        _run_bundle(job, output)
    else:
        _run(job, output, Path(job.log[0]), job.resources.get(DEVICE, CPU))


def log_of(root: Path, output: str) -> Path:
    """For an output's name within the results."""
    return root / "logs" / (re.sub(r"^\.\./\.\./|\.(zarr|npz|json)$", "", output) + ".log")


def _run_bundle(job: Any, marker: Path) -> None:
    """Each task gets a process of its own, and so runs as it would in a job of its own."""
    targets, left = thaw(job.config), read_json(agenda := agenda_of(marker))["left"]
    root, tasks = targets.graph.root, {task.name: task for task in targets.tasks.values()}
    while left:
        name, device = left.pop(0)
        task = tasks[name]
        if not (task.stage.permanent and task.path.exists()):
            log = log_of(root, str(task.path.relative_to(root)))
            for path in (task.path, log):  # as Snakemake does before a job
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
                path.parent.mkdir(parents=True, exist_ok=True)
            with redirect_stderr(_Both(sys.stderr, Path(job.log[0]))):
                process = get_context("fork").Process(
                    target=_run, args=(job, task.path, log, device)
                )
                process.start()
            process.join()
            if process.exitcode:
                sys.exit(f"{task.stage.name} has failed. Its log is {log}.")
        write_json(agenda, {"left": left})
    marker.touch()


def _run(job: Any, output: Path, log: Path, device: str) -> None:
    with _job(job, output, log) as targets:
        task = targets.task_at(output)
        _await_inputs(task)
        with on_device(
            device,
            partial(_import_stage, task),
            insist=targets.graph.analysis.gpu is True,
            jobs_per_gpu=job.resources.get("jobs_per_gpu", 1),
        ):
            _run_watched(task, targets)
    _record_usage(task.stage.name, output, log.with_suffix(".usage"))


def _run_watched(task: Task, targets: Targets) -> None:
    leaves = [each.value if isinstance(each, Input) else each for each in task.call.leaves()]
    simulators = [each.options for each in leaves if isinstance(each, Model)]
    files = [file for options in simulators for file in options.read_while_running]
    codes = found_in([*leaves, *simulators, *_recipes(leaves, targets)], UserCode)
    named = naming("pretraining", always=True) if task.stage.for_pretraining else nullcontext()
    with named, watching(codes, files, Versions(targets.graph.root)):
        task.run()


def _recipes(leaves: list[Any], targets: Targets) -> list[Recipe | None]:
    """Of the statistics that a job may compute besides those that it is given."""
    models, plan = [each for each in leaves if isinstance(each, Model)], targets.graph.shared.plan
    given = [each.recipe for each in leaves if isinstance(each, Model | DataPlan)]
    return given + [plan.unstored] * bool(models)


def run_plan() -> None:
    from cosmili.pipeline.planning.plan import write_plan

    job = running_job()
    with _job(job, log := Path(job.log[0]), log) as targets:
        write_plan(targets)


def _await_inputs(task: Task) -> None:
    """A shared disk may show another node's files late, and Snakemake knows no bundle's."""
    deadline = time.monotonic() + (0 if is_local_job() else SECONDS_FOR_FILES)
    for need in task.call.needs:
        while time.monotonic() < deadline and not need.path.exists():
            time.sleep(1)


def _import_stage(task: Task) -> None:
    """Large imports make many objects that stay, which the collector would walk again and again."""
    gc.disable()
    _ = task.call.bound
    gc.freeze()
    gc.enable()


@contextmanager
def _job(job: Any, output: Path, log: Path) -> Iterator[Targets]:
    """Keeps the log, and shows an InputError as one message."""
    os.environ["PJRT_NPROC"] = str(job.threads)
    if os.environ.get(SAFE_PATH) == SET_BY_RUN:
        del os.environ[SAFE_PATH]  # the user's scripts import what lies beside them
    memory = job.resources.get("mem_mb") or job.resources.get(BUDGET)
    if isinstance(memory, int):
        os.environ[MEMORY_VARIABLE] = str(memory)
    with redirect_stderr(both := _Both(sys.stderr, log)):
        both.log("")
        try:
            with explaining_full_disk(output):
                yield thaw(job.config)
        except InputError as error:
            print(f"\nError: {error}\n", file=sys.stderr)
            sys.exit(1)
        except Exception:
            both.log(traceback.format_exc())
            raise
    gc.freeze()  # the process is about to end, so a last collection would be wasted


def _record_usage(rule: str, output: Path, path: Path) -> None:
    started = psutil.Process().create_time()
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    record = {
        "rule": rule,
        "output": str(output),
        "started": started,
        "wall_seconds": time.time() - started,
        "cpu_seconds": sum(usage.ru_utime + usage.ru_stime for usage in usages),
        "peak_mb": max(usage.ru_maxrss for usage in usages) / per_megabyte,
    }
    write_json(path, record)
