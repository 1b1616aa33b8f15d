"""The stages of an analysis, as Snakemake's rules need them described."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cosmili.pipeline.bundles import marker_pattern
from cosmili.pipeline.job import SAFE_PATH, SET_BY_RUN
from cosmili.pipeline.job_logs import log_of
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
    def __init__(self, run: JobRun) -> None:
        self.run, self._targets, self.root = run, run.targets, run.targets.graph.root
        self._requests = run.requests
        self.conda_environment = self._requests.conda_environment
        # Cluster jobs start Snakemake in the project, where a glob.py would hide Python's.
        os.environ.setdefault(SAFE_PATH, SET_BY_RUN)
        self._by_stage: dict[Stage, list[Task]] = defaultdict(list)
        for task in self._targets.tasks.values():
            self._by_stage[task.stage].append(task)

    def __iter__(self) -> Iterator[Rule]:
        for stage in self._by_stage:
            yield (rule := self._rule(stage))
            if self._requests.short_kind(stage):
                yield self._bundle_led_by(rule)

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
        output = str(within(self.root, stage.output.rstrip("/")))

        def inputs(wildcards: Any) -> list[str]:
            task = self._targets.tasks[Path(output.format(**wildcards))]
            return list(map(str, self.run.task_inputs(task)))

        return Rule(
            stage.name,
            inputs,
            output,
            stage.output.endswith("/"),
            str(log_of(self.root, stage.output.rstrip("/"))),
            _constraints(self._by_stage[stage]),
            self._requests.runs_here(stage),
            self._requests.threads(stage),
            self._requests.resources(stage),
        )

    def _bundle_led_by(self, rule: Rule) -> Rule:
        marker = self.root / marker_pattern(rule.name)

        def inputs(wildcards: Any) -> list[str]:
            return list(map(str, self.run.bundle_inputs(Path(str(marker).format(**wildcards)))))

        return replace(
            rule,
            name=f"{rule.name}_bundle",
            inputs=inputs,
            output=str(marker),
            is_folder=False,
            log=str(marker.with_suffix(".log")),
            constraints={"key": rule.constraints["key"]},
        )


def _constraints(tasks: list[Task]) -> dict[str, str]:
    found = {"key": "[0-9a-f]+"}
    for name, value in tasks[0].wildcards.items():
        found[name] = r"\d+" if isinstance(value, int) else "[^/]+"
        if name in DISTINGUISHING:
            values = sorted({re.escape(task.wildcards[name]) for task in tasks})
            found[name] = "|".join(values)
    return found
