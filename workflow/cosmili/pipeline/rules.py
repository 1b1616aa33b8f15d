"""The stages of an analysis, as Snakemake's rules need them described."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosmili.pipeline.engine import Engine
from cosmili.pipeline.job import SAFE_PATH, SET_BY_RUN
from cosmili.pipeline.resources import Requests
from cosmili.pipeline.run import JobRun
from cosmili.tasks.source import within
from cosmili.tasks.task import Stage, Task

# Stages with the same pattern of paths are told apart by the values of these.
DISTINGUISHING = ("method", "purpose", "survey")
InputFunction = Callable[[Any], list[str]]


@dataclass(frozen=True)
class Rule:
    name: str
    inputs: InputFunction
    output: str
    is_folder: bool
    log: str
    constraints: dict[str, str]
    local: bool
    threads: int
    resources: dict[str, Any]


class Rules:
    def __init__(self, engine: Engine, run: JobRun) -> None:
        self.run, self._targets, self.root = run, run.targets, run.targets.graph.root
        self._requests = Requests(engine, self._targets.graph.analysis, self._targets.site)
        self.conda_environment = self._requests.conda_environment
        # Cluster jobs start Snakemake in the project, where a glob.py would hide Python's.
        os.environ.setdefault(SAFE_PATH, SET_BY_RUN)
        self._by_stage: dict[Stage, list[Task]] = defaultdict(list)
        for task in self._targets.tasks.values():
            self._by_stage[task.stage].append(task)

    def __iter__(self) -> Iterator[Rule]:
        return map(self._rule, self._by_stage)

    def target(self, name: str) -> InputFunction:
        return lambda wildcards: list(map(str, self.run.target_inputs(name)))

    @property
    def fixed_names(self) -> str:
        """A regular expression for the files that can be asked for by name."""
        tops = {name.partition("/")[0] for name in self._targets.files}
        return f"(?:{'|'.join(map(re.escape, sorted(tops)))})(?!/arrays/)(?:/.+)?"

    def makers_of_file(self, wildcards: Any) -> list[str]:
        return list(map(str, self.run.file_inputs(wildcards.file)))

    def source_of_file(self, wildcards: Any) -> str:
        return str(self._targets.files[wildcards.file].value)

    def _rule(self, stage: Stage) -> Rule:
        pattern = stage.output.rstrip("/")
        output = str(within(self.root, pattern))
        log = re.sub(r"^\.\./\.\./|\.(zarr|npz|json)$", "", pattern)

        def inputs(wildcards: Any) -> list[str]:
            task = self._targets.tasks[Path(output.format(**wildcards))]
            return list(map(str, self.run.task_inputs(task)))

        return Rule(
            stage.name,
            inputs,
            output,
            stage.output.endswith("/"),
            f"{self.root}/logs/{log}.log",
            _constraints(self._by_stage[stage]),
            self._requests.runs_here(stage),
            self._requests.threads(stage),
            self._requests.resources(stage),
        )


def _constraints(tasks: list[Task]) -> dict[str, str]:
    found = {"key": "[0-9a-f]+"}
    for name, value in tasks[0].wildcards.items():
        found[name] = r"\d+" if isinstance(value, int) else "[^/]+"
        if name in DISTINGUISHING:
            values = sorted({re.escape(task.wildcards[name]) for task in tasks})
            found[name] = "|".join(values)
    return found
