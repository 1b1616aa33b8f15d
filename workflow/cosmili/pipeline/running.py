"""The entry of every job: the process is set up here, and by no import."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from cosmili.core.allocation import MEMORY_VARIABLE, keep_freed_memory
from cosmili.core.errors import naming
from cosmili.core.sections import found_in
from cosmili.pipeline.devices import is_local_job, on_device
from cosmili.pipeline.forking import importing
from cosmili.pipeline.job import BUDGET, SAFE_PATH, SET_BY_RUN, Job
from cosmili.pipeline.job_logs import logging_to, recording_usage
from cosmili.pipeline.snapshot import thaw
from cosmili.pipeline.targets import Targets
from cosmili.problem.data import DataPlan
from cosmili.problem.model import Model
from cosmili.storage.disk import explaining_full_disk
from cosmili.tasks.task import Task
from cosmili.usercode.code import UserCode
from cosmili.usercode.versions import Versions
from cosmili.usercode.watch import watching

SECONDS_FOR_FILES = 60


def run_job(job: Job) -> None:
    with job_context(job) as targets:
        task = targets.task_at(job.output)
        _await_inputs(task)
        with (
            recording_usage(task.stage.name, job.output, job.log),
            on_device(
                job.device,
                partial(_import_stage, task),
                insist=targets.graph.analysis.gpu is True,
                jobs_per_gpu=job.resources.get("jobs_per_gpu", 1),
            ),
        ):
            _run_watched(task, targets)


@contextmanager
def job_context(job: Job) -> Iterator[Targets]:
    keep_freed_memory()
    os.environ["PJRT_NPROC"] = str(job.threads)
    if os.environ.get(SAFE_PATH) == SET_BY_RUN:
        del os.environ[SAFE_PATH]  # the user's scripts import what lies beside them
    memory = job.resources.get("mem_mb") or job.resources.get(BUDGET)
    if isinstance(memory, int):
        os.environ[MEMORY_VARIABLE] = str(memory)
    with logging_to(job.log, job.output), explaining_full_disk(job.output):
        yield thaw(job.config)


def user_code(task: Task, targets: Targets) -> list[UserCode]:
    """All of the user's code that the task may run: simulators, statistics and networks."""
    values, models = task.call.values(), models_of(task)
    recipes = [each.recipe for each in values if isinstance(each, Model | DataPlan)]
    unstored = [targets.graph.shared.plan.unstored] * bool(models)
    options = [each.options for each in models]
    return list(found_in([*values, *options, *recipes, *unstored], UserCode))


def models_of(task: Task) -> list[Model]:
    return [each for each in task.call.values() if isinstance(each, Model)]


def _run_watched(task: Task, targets: Targets) -> None:
    files = [file for model in models_of(task) for file in model.options.read_while_running]
    named = naming("pretraining", always=True) if task.stage.for_pretraining else nullcontext()
    with named, watching(user_code(task, targets), files, Versions(targets.graph.root)):
        task.run()


def _await_inputs(task: Task) -> None:
    """A shared disk may show another node's files late, and Snakemake knows no bundle's."""
    deadline = time.monotonic() + (0 if is_local_job() else SECONDS_FOR_FILES)
    for need in task.call.needs:
        while time.monotonic() < deadline and not need.path.exists():
            time.sleep(1)


def _import_stage(task: Task) -> None:
    with importing():
        _ = task.call.bound
