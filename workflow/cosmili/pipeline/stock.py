"""Which tasks are finished, and which are to run. Finding that out changes no file."""

from collections.abc import Callable, Iterable

from cosmili.pipeline.targets import Targets
from cosmili.storage.integrity import find_damage
from cosmili.tasks.task import Task
from cosmili.tasks.views import MEASURE


class Stock:
    def __init__(
        self, targets: Targets, forced: Callable[[Task], bool], *, examine: bool, reseal: bool
    ) -> None:
        """`examine` looks within the results, and `reseal` notes that a shard was found whole."""
        tasks, graph = targets.tasks.values(), targets.graph
        borrowed = {
            folder / shard.name
            for folder, shards in graph.shared.stored.borrowed.items()
            for shard in shards
        }
        present = {task for task in tasks if task.path.exists()}
        self.damaged: dict[Task, str] = {}
        shards = [task for each in graph.shard_sets for task in each.tasks]
        for task in (
            [*shards, *(task for task in tasks if task.stage is MEASURE)] if examine else ()
        ):
            if task in present and (damage := find_damage(task.path, reseal=reseal)):
                self.damaged[task] = damage
        sources = {source.value: source.tasks[0] for source in targets.files.values()}
        # Snakemake looks neither within a folder nor at its content.
        self.incomplete = {t for path, t in sources.items() if t in present and not path.exists()}
        whole = present - self.damaged.keys() - self.incomplete
        self.finished = whole | {task for task in tasks if task.path in borrowed}
        self.to_run: set[Task] = set()
        for task in tasks:
            renewed = any(t in self.to_run and not t.stage.repeatable for t in task.call.needs)
            if task not in self.finished or (
                not task.stage.permanent and (renewed or forced(task))
            ):
                self.to_run.add(task)

    def pending(self, wanted: Iterable[Task]) -> list[Task]:
        """The tasks that must run for these to be finished."""
        found = dict.fromkeys(task for task in wanted if task in self.to_run)
        queue = list(found)
        while queue:
            new = [t for t in queue.pop().needs if t in self.to_run and t not in found]
            found |= dict.fromkeys(new)
            queue += new
        return list(found)
