"""One run of Snakemake: what it is asked to make, and what happens before and after its jobs."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.keys import digest
from cosmili.pipeline.bundles import Bundle, agenda_of, bundle
from cosmili.pipeline.devices import offer_gpus
from cosmili.pipeline.edits import OnEdit, design_of, refuse_costly_repeats
from cosmili.pipeline.engine import Engine
from cosmili.pipeline.history import History
from cosmili.pipeline.job_logs import log_of_task
from cosmili.pipeline.local_jobs import LocalJobs, spare_or_new
from cosmili.pipeline.phases import by_phase
from cosmili.pipeline.places import workflow_folder
from cosmili.pipeline.recovery import end_killed_runs, own_record, record_run, running, sweep
from cosmili.pipeline.resources import Requests
from cosmili.pipeline.sets import left_behind
from cosmili.pipeline.stock import Stock
from cosmili.pipeline.targets import Targets
from cosmili.pipeline.view import MANIFEST, View
from cosmili.report.tables import terminal_table
from cosmili.simulators.own.starting import can_fork
from cosmili.storage.atomic import write_json
from cosmili.storage.hashes import remember_hashes
from cosmili.storage.integrity import link_shard, set_aside
from cosmili.storage.permissions import check_writable
from cosmili.tasks.task import Task
from cosmili.terminal.board import Step

LISTED_FILES = 40


class JobRun:
    """The Snakemake that a cluster job starts, which runs that one job."""

    def __init__(self, engine: Engine, targets: Targets) -> None:
        self.targets = targets
        self.requests = Requests(engine, targets.graph.analysis, targets.site)

    def target_inputs(self, target: str) -> list[Path]:
        return []

    def task_inputs(self, task: Task) -> list[Path]:
        return []

    def bundle_inputs(self, marker: Path) -> list[Path]:
        return []

    def file_inputs(self, name: str) -> list[Path]:
        return []

    def start(self, config: Mapping[str, Any]) -> None:
        pass

    def finish(self, *, succeeded: bool) -> None:
        pass


class Run(JobRun):
    """Snakemake is shown only the tasks that are to run, so no date can make it repeat another,
    and it cannot delete a finished shard, as it does with the outputs of any job that it starts."""

    def __init__(self, engine: Engine, targets: Targets, history: History, choice: OnEdit) -> None:
        super().__init__(engine, targets)
        self._engine, self._history, self._choice = engine, history, choice
        self._graph, self._root = targets.graph, targets.graph.root
        self._wanted: set[Task] = set()
        self._pending: set[Task] = set()
        self._bundles: dict[Task, Bundle] = {}
        self._by_marker: dict[Path, Bundle] = {}
        self._local_jobs = LocalJobs(targets, spare_or_new)

    def target_inputs(self, target: str) -> list[Path]:
        wanted = [*self._graph.shared.prerequisites, *self.targets[target]]
        inputs = self._ask_for(wanted)
        if self._view_is_current:
            # Snakemake runs a rule that has no input, and with it the hook that publishes.
            return inputs or [self._root / MANIFEST]
        if self._engine.schedules and not self._engine.executes:
            self._announce(set(wanted))
        return inputs

    def task_inputs(self, task: Task) -> list[Path]:
        if task not in self._pending:  # it is asked for by its path
            self._ask_for([task], alone=task)
            if task not in self._stock.to_run and self._engine.is_forced(
                task.stage.name, task.path
            ):
                sys.exit(f"Error: {task.path} is finished. Delete it to have it made again.")
        return self._paths(task.needs) if task in self._stock.to_run else []

    def bundle_inputs(self, marker: Path) -> list[Path]:
        return self._paths(self._by_marker[marker].needs)

    def file_inputs(self, name: str) -> list[Path]:
        inputs = self._ask_for([*self._graph.shared.prerequisites, *self.targets.files[name].tasks])
        if not self._view_is_current:
            self._engine.force_file(self._root / name)
        return inputs

    def start(self, config: Mapping[str, Any]) -> None:
        """Once Snakemake holds its lock. Nothing in the results has been changed before this."""
        record_run(self._root, self._engine.watch_slurm_jobs())
        sweep(self._graph)
        for task in self._pending & self._stock.damaged.keys():
            set_aside(task.path, self._stock.damaged[task])
        for folder, shards in self._graph.shared.stored.borrowed.items():
            for shard in shards:
                link_shard(shard, folder / shard.name)
        self._history.started |= {design_of(t) for t in self._pending if "rows" in t.wildcards}
        self._history.write()
        write_json(snapshot := self._root / "logs" / "snapshots" / f"{digest(config)}.json", config)
        self._engine.give_jobs(snapshot)
        if (source := workflow_folder() / "workflow").joinpath("cosmili").is_dir():
            paths = filter(None, [str(source), os.getenv("PYTHONPATH")])
            os.environ["PYTHONPATH"] = os.pathsep.join(paths)  # jobs use this copy of the package
        for marker, each in self._by_marker.items():
            agenda = [[task.name, self.requests.device(task.stage)] for task in each.tasks]
            write_json(agenda_of(marker), {"left": agenda})
        if not self._engine.on_cluster:
            devices = {self.requests.device(stage) for stage in {t.stage for t in self._pending}}
            offer_gpus(devices, try_first=self._graph.analysis.gpu == "auto")
        if can_fork():
            rules = {task.stage.name for task in self._pending}
            self._engine.run_here_with(rules, self._local_jobs.run)
        if watcher := self._engine.watcher:
            watcher.follow(self._steps(), own_record(self._root).with_suffix(""))

    def finish(self, *, succeeded: bool) -> None:
        self._local_jobs.close()
        stock, watcher = self._stock, self._engine.watcher
        say = watcher.conclude if watcher else print
        # What this run was not asked to mend is still not whole.
        broken = (stock.damaged.keys() | stock.incomplete) - (self._pending if succeeded else set())
        finished = cache(lambda task: task not in broken and task.path.exists())
        view, graph = View(self.targets, finished), self._graph
        for marker in self._by_marker:
            marker.unlink(missing_ok=True)
            agenda_of(marker).unlink(missing_ok=True)
        if succeeded:
            sweep(graph)
        if succeeded or (view.only_adds and all(map(finished, graph.shared.prerequisites))):
            view.publish()
        elif (self._root / "chains").exists():
            say(f"The report and chains in {self._root} are still those of earlier settings.")
        if succeeded and graph.summary in self._wanted and finished(graph.summary):
            say(self._closing_words())

    @cached_property
    def _stock(self) -> Stock:
        """Taken while the DAG is built: no sooner is it known whether this is a dry run."""
        engine = self._engine
        try:
            engine.leave_staleness_to_keys()
            if engine.executes:
                check_writable(self._root)
        except InputError as error:
            sys.exit(f"Error: {error}")
        if engine.executes:
            end_killed_runs(self._root)
            record_run(self._root)
            remember_hashes()
        return Stock(
            self.targets,
            # A picture of the DAG should have finished jobs too.
            lambda task: not engine.schedules or engine.is_forced(task.stage.name, task.path),
            examine=not running(self._root),
            reseal=engine.executes,
        )

    @cached_property
    def _view_is_current(self) -> bool:
        return View(self.targets, self._stock.finished.__contains__).current

    def _ask_for(self, wanted: list[Task], alone: Task | None = None) -> list[Path]:
        """`alone` must have a job of its own."""
        stock = self._stock
        self._wanted.update(wanted)
        pending = stock.pending(wanted)
        self._bundle(set(pending) - self._pending, alone)
        self._pending.update(pending)
        if self._engine.schedules and self._choice is not OnEdit.SIMULATE:
            try:
                refuse_costly_repeats(self._graph, self._history, pending, self._choice)
            except InputError as error:
                sys.exit(str(error))
        for task in pending:
            if task in stock.damaged or task in stock.incomplete:
                self._engine.force_file(task.path)
        return self._paths(wanted)

    def _bundle(self, tasks: set[Task], alone: Task | None) -> None:
        if not (tasks and self._engine.on_cluster and self._engine.schedules):
            return
        kind = cache(self.requests.short_kind)
        in_order = (task for task in self.targets.tasks.values() if task in tasks)
        found = bundle(in_order, lambda t: None if t is alone else kind(t.stage), self._root)
        self._bundles |= found
        for each in found.values():
            self._by_marker[each.marker] = each
            self._engine.force_file(each.marker)

    def _paths(self, tasks: Iterable[Task]) -> list[Path]:
        left = (task for task in tasks if task in self._stock.to_run)
        paths = (self._bundles[t].marker if t in self._bundles else t.path for t in left)
        return list(dict.fromkeys(paths))

    def _steps(self) -> list[Step]:
        return [
            Step(
                phase,
                task.stage.name,
                task.path,
                log_of_task(self._root, task),
                self._bundles[task].marker if task in self._bundles else task.path,
            )
            for phase, tasks in by_phase(self._pending).items()
            for task in tasks
        ]

    def _announce(self, wanted: set[Task]) -> None:
        names = [name for name, source in self.targets.files.items() if source.tasks[0] in wanted]
        if names := [name for name in names if name.endswith((".html", ".json", ".txt"))]:
            paths = [str(self._root / name) for name in reversed(names[-LISTED_FILES:])]
            more = ["..."] * (len(names) > LISTED_FILES)
            print("This would bring up to date:", *paths, *more, sep="\n    ", file=sys.stderr)

    def _closing_words(self) -> str:
        summary, report = self._root / "summary.json", self._root / "report.html"
        table = terminal_table(json.loads(summary.read_text()))
        words = f"{table}\n\nSee {report if report.exists() else summary}"
        if sizes := left_behind(self._graph).values():
            megabytes = sum(sizes) / 1e6
            words += f"\nEdits left {megabytes:,.1f} MB of simulations behind: see `cosmili clean`."
        return words
