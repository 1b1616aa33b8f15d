"""The one module that reaches into Snakemake beyond what a Snakefile is meant to use.

Each such attribute is looked up before any job starts, so a release of Snakemake that renames one
stops the run with a message instead of changing what it does.
"""

import gc
import io
import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import redirect_stderr
from functools import partial
from inspect import signature
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from cosmili.core.errors import InputError
from cosmili.pipeline.forking import importing
from cosmili.pipeline.job import Job
from cosmili.pipeline.slurm_queue import Fate, Watch, job_states

if TYPE_CHECKING:
    from cosmili.terminal.watcher import Watcher

WHEN_READ = (
    *("config_settings.config", "config_settings.configfiles", "config_settings.config_args"),
    *("resource_settings.cores", "resource_settings.default_resources"),
    *("resource_settings.overwrite_resources", "resource_settings.overwrite_threads"),
    *("nodes", "remote_exec", "execution_settings", "register_resource"),
)
# These are there only once the DAG is being built.
WHEN_PLANNING = (
    *("dag_settings.force_incomplete", "dag_settings.rerun_triggers", "dag_settings.forceall"),
    *("dag.forcefiles", "dag.forcerules"),
)
WHEN_EXECUTING = (
    *("dryrun", "execution_settings.latency_wait"),
    *("execution_settings.keep_incomplete", "execution_settings.no_hooks"),
)
# Arguments of the function that Snakemake makes of a rule's script.
OF_JOB = ("output", "log", "threads", "resources")
OTHER_ENVIRONMENTS = ("conda_env", "container_img", "env_modules")
OF_SCRIPT_CALL = {*OF_JOB, *OTHER_ENVIRONMENTS}
# The line that lists the profiles, and the hundred lines of usage before an error in a flag.
CHATTER = r"Using .* command line arguments.\n|usage: .*\n( .*\n)*"
OF_SLURM_PLUGIN = (
    *("run_uuid", "_submitted_job_clusters"),
    *("check_active_jobs", "report_job_success", "report_job_error"),
)


class Engine:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        _require(workflow, WHEN_READ)

    @property
    def config_files(self) -> list[Path]:
        return [Path(file) for file in self._workflow.config_settings.configfiles]

    @property
    def overrides(self) -> dict[str, Any]:
        """Those of `--config`."""
        return dict(self._workflow.config_settings.config or {})

    @property
    def cores(self) -> int:
        return self._workflow.resource_settings.cores or 1

    @property
    def max_jobs(self) -> int | None:
        return self._workflow.nodes

    @property
    def on_cluster(self) -> bool:
        """The executor is unknown while the Snakefile is read, but only a cluster has `jobs`."""
        return bool(self._workflow.nodes or self._workflow.remote_exec)

    @property
    def default_resources(self) -> dict[str, str]:
        """As the profile writes them, without those that Snakemake has added."""
        from snakemake.resources import Resources

        given = self._workflow.resource_settings.default_resources or {}
        for resource in given.values():
            _require(resource, ["raw"])
        added = (None, *Resources.DEFAULTS["full"].values())
        return {name: str(each.raw) for name, each in given.items() if each.raw not in added}

    def parsed_resource(self, name: str, text: str) -> int | Callable[..., Any]:
        """A number, also from one with a unit, or else Snakemake's function of the job."""
        from snakemake.resources import Resources

        resource = Resources.parse([f"{name}={text}"], allow_expressions=True)[name]
        if not resource.is_evaluable():
            return resource.value
        return lambda wildcards, **job: resource.evaluate(wildcards, **job).value

    def is_set_by_name(self, rule: str) -> bool:
        """Whether `--set-resources` or `--set-threads` names it."""
        settings = self._workflow.resource_settings
        return rule in settings.overwrite_resources or rule in settings.overwrite_threads

    def limit(self, resource: str, amount: int) -> None:
        self._workflow.register_resource(resource, amount)

    def leave_staleness_to_keys(self) -> None:
        """Call it while the DAG is being built, and before any of the methods below."""
        workflow = self._workflow
        _require(workflow, WHEN_PLANNING)
        workflow.dag_settings.rerun_triggers = frozenset()
        workflow.dag_settings.force_incomplete = True
        if "{" in str(Path.cwd()):  # Snakemake takes braces in this path for wildcards
            _require(workflow, ["persistence._lockdir"])
            workflow.persistence._lockdir = os.path.relpath(workflow.persistence._lockdir)
        if self.schedules:
            _require(workflow, WHEN_EXECUTING)
            # Outputs appear only whole, so what a failed job leaves is its twin's good work.
            workflow.execution_settings.keep_incomplete = True
            # The hooks freeze the config and publish the results.
            workflow.execution_settings.no_hooks = False

    @property
    def schedules(self) -> bool:
        """Whether this is a run or a dry run, rather than `--dag`, `--unlock` or the like."""
        return self._workflow.execution_settings is not None

    @property
    def executes(self) -> bool:
        return self.schedules and not self._workflow.dryrun

    def is_forced(self, rule: str, output: Path) -> bool:
        dag = self._workflow.dag
        by_rule = any(each.name == rule for each in dag.forcerules)
        return self._workflow.dag_settings.forceall or by_rule or str(output) in dag.forcefiles

    def force_file(self, path: Path) -> None:
        self._workflow.dag.forcefiles.add(str(path))

    def give_jobs(self, config_file: Path) -> None:
        """Instead of the user's own, which cluster jobs would read again."""
        self._workflow.config_settings.configfiles = [config_file.resolve()]
        self._workflow.config_settings.config_args = []

    @property
    def watcher(self) -> "Watcher | None":
        """That of `--logger cosmili`."""
        _require(self._workflow, ["logger_manager.get_log_handlers"])
        handlers = self._workflow.logger_manager.get_log_handlers()
        return next((each.watcher for each in handlers if hasattr(each, "watcher")), None)

    def run_here_with(self, rules: Iterable[str], run: Callable[[Job], int]) -> None:
        """Where Snakemake would start the script of one of these rules in this very environment,
        it calls `run` instead, which returns the job's exit code."""
        for rule in map(self._workflow.get_rule, rules):
            _require(rule, ["run_func"])
            _require(SimpleNamespace(**signature(rule.run_func).parameters), OF_SCRIPT_CALL)
            rule.run_func = partial(self._run_here, run, rule.run_func)

    def _run_here(
        self, run: Callable[[Job], int], script: Callable[..., None], *given: Any
    ) -> None:
        from snakemake.exceptions import WorkflowError

        call = signature(script).bind(*given).arguments
        if any(call[name] for name in OTHER_ENVIRONMENTS):
            script(*given)
        elif code := run(_job(self._workflow.config, *(call[name] for name in OF_JOB))):
            ending = f"was killed by signal {-code}" if code < 0 else "has failed"
            raise WorkflowError(f"The job {ending}. Its log is {call['log'][0]}")

    def watch_slurm_jobs(self) -> str | None:
        """Once the scheduler is there. Returns the name of all this run's jobs, if SLURM has it."""
        _require(self._workflow, ["scheduler._executor"])
        executor = self._workflow.scheduler._executor
        if not type(executor).__module__.startswith("snakemake_executor_plugin_slurm"):
            return None
        _require(executor, OF_SLURM_PLUGIN)
        watch = Watch(self._workflow.execution_settings.latency_wait)
        executor.check_active_jobs = _Polling(executor, watch).check_active_jobs
        return executor.run_uuid


class _Polling:
    """The plugin polls first, and the watch then sees to each job that it has not reported."""

    def __init__(self, executor: Any, watch: Watch) -> None:
        self._executor, self._watch, self._poll = executor, watch, executor.check_active_jobs
        self._reported: set[str] = set()
        for name in ("report_job_success", "report_job_error"):
            setattr(executor, name, partial(self._report, getattr(executor, name)))

    async def check_active_jobs(self, active: list[Any]) -> AsyncIterator[Any]:
        executor = self._executor
        _ = [each async for each in self._poll(active)]  # none at all, if its query has failed
        if not (left := [each for each in active if each.external_jobid not in self._reported]):
            return
        states = job_states(executor.run_uuid, executor._submitted_job_clusters)
        for each in left:
            number, outputs = each.external_jobid, list(map(Path, each.job.output))
            match None if states is None else self._watch.fate(number, outputs, states):
                case None:
                    yield each
                case Fate.SUCCEEDED:
                    executor.report_job_success(each)
                case Fate.PREEMPTED:
                    each.job.attempt -= 1  # it needs no more time or memory, and costs no retry
                    executor.report_job_error(each, msg=f"SLURM pre-empted job {number}.")
                case Fate.FAILED:
                    message = f"SLURM job {number} has ended without its output."
                    executor.report_job_error(each, msg=message)

    def _report(self, report: Callable[..., None], job: Any, *given: Any, **named: Any) -> None:
        self._reported.add(job.external_jobid)
        report(job, *given, **named)


def run_snakemake(arguments: list[str]) -> None:
    """As its own command does, but without its `CHATTER`."""
    with importing():
        from snakemake import cli

    _require(cli, ["parse_args", "main"])
    parse = cli.parse_args

    def parse_quietly(given: list[str]) -> Any:
        try:
            with redirect_stderr(said := io.StringIO()):
                return parse(given)
        finally:
            sys.stderr.write(re.sub(CHATTER, "", said.getvalue()))

    cli.parse_args, sys.argv = parse_quietly, ["snakemake", *arguments]
    try:
        cli.main(arguments)
    finally:
        gc.freeze()  # the process is about to end, so a last collection would be wasted


def running_job() -> Job:
    """From the object that Snakemake puts into a script. A job without an output makes its log."""
    given = sys.modules["__main__"].snakemake
    return _job(given.config, given.output or given.log, given.log, given.threads, given.resources)


def _job(config: Mapping[str, str], output: Any, log: Any, threads: int, resources: Any) -> Job:
    plain = {name: value for name, value in resources.items() if isinstance(value, int | str)}
    return Job(Path(output[0]), Path(log[0]), threads, plain, dict(config))


def _require(owner: Any, attributes: Iterable[str]) -> None:
    for attribute in attributes:
        try:
            attrgetter(attribute)(owner)
        except AttributeError:
            raise InputError(
                f"this version of Snakemake has no `{attribute}`, which cosmili relies on. "
                "Install the version in envs/constraints.txt."
            ) from None
