"""What `snakemake TARGET` makes."""

from functools import cached_property
from pathlib import Path

from cosmili.pipeline.graph import Graph, tasks_of
from cosmili.pipeline.planning.site import Site
from cosmili.pipeline.planning.tasks import pilots
from cosmili.pipeline.presentation import Presentation
from cosmili.tasks.task import Input, Task

# In the order of the work, so that an early job is found without making the later tasks.
TARGETS = ("simulate", "train", "sample", "diagnose", "report", "plan")


class Targets:
    def __init__(self, graph: Graph, site: Site) -> None:
        self.graph, self.site, self.presentation = graph, site, Presentation(graph)

    def __getitem__(self, target: str) -> list[Task]:
        graph = self.graph
        match target:
            case "simulate":
                sets = [*graph.designs, *filter(None, [graph.pretraining_set])]
                return [*tasks_of(sets), *self._first]
            case "train":
                return [task for each in graph.estimators.values() for task in each.members]
            case "sample":
                return tasks_of([*graph.data_files.values(), *graph.chain_files.values()])
            case "diagnose":
                return [*self["sample"], graph.summary, *self._first]
            case "report":
                return [*tasks_of(self.files.values()), *self._first]
        found = pilots(graph, self.site)
        return [task for by_partition in found.values() for task in by_partition.values()]

    @property
    def _first(self) -> list[Task]:
        """The jobs that put on record what the user's code loads, even if no other is left."""
        shared = self.graph.shared
        return [shared.observations, *(shared.cheap.before_trial if shared.cheap else [])]

    @cached_property
    def files(self) -> dict[str, Input]:
        """Every file with a fixed name, by its path within the results."""
        graph = self.graph
        return graph.data_files | graph.chain_files | graph.summary_files | self.presentation.files

    @cached_property
    def tasks(self) -> dict[Path, Task]:
        """Each after those that it needs."""
        for target in TARGETS:
            self[target]
        return {task.path: task for task in self.graph.shared.tasks.values()}

    def task_at(self, path: Path) -> Task:
        for target in TARGETS:
            self[target]
            for task in self.graph.shared.tasks.values():
                if task.path == path:
                    return task
        raise LookupError(f"no task of this analysis makes {path}")
