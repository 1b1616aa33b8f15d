"""Short tasks that share one cluster job, since each job waits in the queue.

Snakemake's own groups would delete their finished outputs at a retry, and ask for the sum of their
GPUs and times. A bundle is one job whose output is a mere marker, so it goes on where it stopped.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

from cosmili.core.keys import digest
from cosmili.tasks.task import Runs, Task

FOLDER = "logs/bundles"
MOST_ROWS, MOST_TASKS = 250_000, 64  # a minute or so of a built-in simulator


@dataclass(frozen=True)
class Bundle:
    tasks: list[Task]  # each after those that it needs
    marker: Path

    @property
    def needs(self) -> list[Task]:
        return [need for task in self.tasks for need in task.needs if need not in self.tasks]


def agenda_of(marker: Path) -> Path:
    """The file that lists what the bundle has left to do."""
    return marker.with_suffix(".json")


def marker_pattern(leader: str) -> str:
    """A bundle asks for what the stage of its first task does."""
    return f"{FOLDER}/{leader}-{{key}}.done"


def bundle(
    tasks: Iterable[Task], kind_of: Callable[[Task], Hashable | None], root: Path
) -> dict[Task, Bundle]:
    """Tasks of one kind go together, unless one needs the other by way of another job.

    They must come after those that they need. One whose kind is None keeps its own job.
    """
    places: dict[Task, tuple[Hashable, int]] = {}
    groups, load = defaultdict[Hashable, list[Task]](list), Counter[Hashable]()
    for task in tasks:
        kind: Hashable = task
        if (short := kind_of(task)) is not None:
            rows = task.part["rows"].size if task.stage.runs is Runs.SHARD else 0
            kind = (short, rows > 0, task.wildcards.get("batch", 0))
            load[kind] += max(rows, MOST_ROWS // MOST_TASKS)
            kind = (kind, (load[kind] - 1) // MOST_ROWS)
        earlier = (places[need] for need in task.needs if need in places)
        # The number of jobs that must run one after another before it.
        places[task] = kind, max((depth + (other != kind) for other, depth in earlier), default=0)
        groups[places[task]].append(task)
    found: dict[Task, Bundle] = {}
    for group in groups.values():
        if len(group) > 1:
            key = digest([task.name for task in group])
            marker = root / marker_pattern(group[0].stage.name).format(key=key)
            found |= dict.fromkeys(group, Bundle(group, marker))
    return found
