"""The entry of every job: the process is set up here, and by no import."""

import gc
import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, suppress
from pathlib import Path
from typing import Any, TextIO

import psutil

from cosmili.core.allocation import MEMORY_VARIABLE, require_gpu
from cosmili.core.errors import InputError, naming
from cosmili.core.sections import found_in
from cosmili.pipeline.engine import running_job
from cosmili.pipeline.snapshot import thaw
from cosmili.pipeline.targets import Targets
from cosmili.problem.data import DataPlan
from cosmili.problem.model import Model
from cosmili.statistics.recipe import Recipe
from cosmili.storage.atomic import explaining_full_disk, write_json
from cosmili.tasks.task import Input, Task
from cosmili.usercode.code import UserCode
from cosmili.usercode.versions import Versions
from cosmili.usercode.watch import watching

SAFE_PATH, SET_BY_RUN = "PYTHONSAFEPATH", "cosmili"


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
    """The task whose output the job was started for."""
    job = running_job()
    with _job(job) as targets:
        task = targets.task_at(Path(job.output[0]))
        _import_stage(task)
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

    with _job(running_job()) as targets:
        write_plan(targets)


def _import_stage(task: Task) -> None:
    """Large imports make many objects that stay, which the collector would walk again and again."""
    gc.disable()
    _ = task.call.bound
    gc.freeze()
    gc.enable()


@contextmanager
def _job(job: Any) -> Iterator[Targets]:
    """Keeps the log, records time and memory beside it, and shows an InputError as one message."""
    log, resources = Path(job.log[0]), job.resources
    output = Path([*job.output, log][0])
    os.environ["PJRT_NPROC"] = str(job.threads)
    if os.environ.get(SAFE_PATH) == SET_BY_RUN:
        del os.environ[SAFE_PATH]  # the user's scripts import what lies beside them
    if isinstance(memory := resources.get("mem_mb"), int):
        os.environ[MEMORY_VARIABLE] = str(memory)
    if not resources.get("gpu"):
        os.environ |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    with redirect_stderr(both := _Both(sys.stderr, log)):
        both.log("")
        try:
            if resources.get("gpu") and resources.get("gpu_library"):
                require_gpu(resources.gpu_library)
            with explaining_full_disk(output):
                yield thaw(job.config)
        except InputError as error:
            print(f"\nError: {error}\n", file=sys.stderr)
            sys.exit(1)
        except Exception:
            both.log(traceback.format_exc())
            raise
    _record_usage(job.rule, output, log.with_suffix(".usage"))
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
