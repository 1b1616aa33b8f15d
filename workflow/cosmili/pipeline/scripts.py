"""What the scripts of the rules call, in the process that Snakemake starts for a job."""

import gc
import shutil
import sys
from contextlib import closing, redirect_stderr
from dataclasses import replace
from pathlib import Path

from cosmili.pipeline.bundles import FOLDER, agenda_of
from cosmili.pipeline.engine import running_job
from cosmili.pipeline.forking import WarmProcess
from cosmili.pipeline.job import DEVICE, Job
from cosmili.pipeline.job_logs import Tee, log_of_task
from cosmili.pipeline.local_jobs import LocalJobs
from cosmili.pipeline.running import job_context, run_job
from cosmili.pipeline.snapshot import thaw
from cosmili.storage.atomic import read_json, write_json


def run_task() -> None:
    """The task or the bundle whose output the job was started for."""
    job = running_job()
    _run_bundle(job) if job.output.parent.match(FOLDER) else run_job(job)
    gc.freeze()  # the process is about to end, so a last collection would be wasted


def run_plan() -> None:
    from cosmili.pipeline.planning.plan import write_plan

    with job_context(running_job()) as targets:
        write_plan(targets)


def _run_bundle(bundle: Job) -> None:
    """Each task gets a process of its own, and so runs as it would in a job of its own."""
    targets, left = thaw(bundle.config), read_json(agenda := agenda_of(bundle.output))["left"]
    root, tasks = targets.graph.root, {task.name: task for task in targets.tasks.values()}
    jobs = LocalJobs(targets, WarmProcess.forked)
    with closing(jobs), redirect_stderr(Tee(sys.stderr, bundle.log)):
        while left:
            name, device = left.pop(0)
            task = tasks[name]
            if not (task.stage.permanent and task.path.exists()):
                log = log_of_task(root, task)
                _make_room(task.path, log)
                resources = bundle.resources | {DEVICE: device}
                if jobs.run(replace(bundle, output=task.path, log=log, resources=resources)):
                    sys.exit(f"{task.stage.name} has failed. Its log is {log}.")
            write_json(agenda, {"left": left})
    bundle.output.touch()


def _make_room(*paths: Path) -> None:
    """As Snakemake does for the output and the log of a job."""
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
