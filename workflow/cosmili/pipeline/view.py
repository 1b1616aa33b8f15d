"""The files with fixed names: copies of keyed results, with a record of which.

Every run compares them with the config. They change together, once the new results are there.
"""

import filecmp
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from cosmili.core.formats import FORMAT_VERSION, check_format
from cosmili.pipeline.format_1 import published_files
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.targets import Targets
from cosmili.problem.shapes import Shapes
from cosmili.readers.files import files_in
from cosmili.storage.atomic import published, read_json, write_json
from cosmili.storage.chains import chain_file
from cosmili.storage.integrity import checksum
from cosmili.tasks.task import Task

MANIFEST, RECORD = "manifest.json", "published.json"


class View:
    """As it should be, given which tasks are `finished`."""

    def __init__(self, targets: Targets, finished: Callable[[Task], bool]) -> None:
        self._graph, self._root, self._finished = targets.graph, targets.graph.root, finished
        self._sources = {
            name: self._within(source.value)
            for name, source in targets.files.items()
            if all(map(finished, source.tasks))
        }
        tasks = (task for task in targets.tasks.values() if not task.stage.permanent)
        self._results = [self._within(task.path) for task in tasks if self._is_result(task)]
        self._before = read_record(self._root)

    @property
    def current(self) -> bool:
        recorded = {name: source for name, (source, _) in self._before["files"].items()}
        return (
            recorded == self._sources
            and all(map(self._is_copied, self._sources))
            and all(map(self._finished, self._graph.shared.prerequisites))
            and read_json(self._root / MANIFEST) == self._manifest()
        )

    @property
    def only_adds(self) -> bool:
        """Whether all that was published before is a result of this config too."""
        if "results" not in self._before:
            return not (self._root / MANIFEST).exists()
        same_sets = set(self._before["sets"]) <= set(self._sets())
        return same_sets and set(self._before["results"]) <= set(self._results)

    def publish(self) -> None:
        """First out with the old, so that a kill leaves files missing, but never mixed."""
        before, copied = self._before["files"], set(filter(self._is_copied, self._sources))
        manifest = self._manifest()
        if read_json(self._root / MANIFEST) != manifest:
            (self._root / MANIFEST).unlink(missing_ok=True)
        # The config may read an earlier result, such as the several files of a chain to overlay.
        inputs = {_stem(file.path) for file in files_in(self._graph.analysis)}
        retired = {name for name in before if _stem((self._root / name).resolve()) not in inputs}
        for name in (retired | self._sources.keys()) - copied:
            self._vacate(name)
        files = {
            name: before[name]
            if name in copied and before.get(name, [None])[0] == source and before[name][1]
            else [source, checksum(self._root / source)]
            for name, source in self._sources.items()
        }
        superseded = _exports(self._before.get("results", [])) - set(self._results)
        earlier = set(self._before.get("superseded", [])) - set(self._results)
        record = {
            "files": files,
            "results": self._results,
            "sets": self._sets(),
            # Kept for one more edit, so that undoing it costs nothing.
            "superseded": sorted(superseded or earlier),
        }
        write_json(self._root / RECORD, record)
        write_json(self._root / MANIFEST, manifest)
        for name in self._sources.keys() - copied:
            with published(self._root / name) as draft:
                shutil.copy2(self._root / self._sources[name], draft)
        for name in earlier if superseded else ():
            shutil.rmtree(self._root / name, ignore_errors=True)

    def _is_result(self, task: Task) -> bool:
        return task.path.is_relative_to(self._root) and self._finished(task)

    def _is_copied(self, name: str) -> bool:
        with suppress(OSError):
            return filecmp.cmp(self._root / self._sources[name], self._root / name)
        return False

    def _vacate(self, name: str) -> None:
        """Deletes the file if it is as cosmili wrote it, and otherwise keeps it beside."""
        path, recorded = self._root / name, self._before["files"].get(name)
        if not path.is_file():
            return
        if recorded and recorded[1] in (None, checksum(path)):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
            return
        names = (path.with_stem(f"{path.stem}.edited-{i}") for i in count(1))
        aside = path.rename(next(each for each in names if not each.exists()))
        print(f"{path} was not as cosmili wrote it, and is now {aside.name}.", file=sys.stderr)

    def _sets(self) -> list[str]:
        return sorted(map(self._within, self._graph.set_folders))

    def _manifest(self) -> dict[str, Any]:
        """Where the finished results lie, for `cosmili.load` in any later version."""
        graph, analysis, shared = self._graph, self._graph.analysis, self._graph.shared
        training = shared.training_set.tasks if analysis.simulations else []
        estimators = {label: self._whole(each.members) for label, each in graph.estimators.items()}
        observed = {
            each: Shapes.read(self._root / each) for each in self._whole([shared.observations])
        }
        return {
            "format": FORMAT_VERSION,
            "prior": analysis.prior_section.self_contained().model_dump(mode="json"),
            "training_prior": analysis.training_section.self_contained().model_dump(mode="json"),
            "simulations": self._whole(training),
            "estimators": {label: members for label, members in estimators.items() if members},
            "observations": {
                name: f"{folder}/{shapes.file_of(name)}"
                for folder, shapes in observed.items()
                for name in analysis.observations
            },
            "data": {
                method.label: method.recipe.model_dump(mode="json")
                for method in analysis.sources
                if method.recipe
            },
            "blind": analysis.blinded,
            "chains": {name: self._chains(graph, name) for name in analysis.observations},
        }

    def _chains(self, graph: Graph, observation: str) -> dict[str, str]:
        batch = graph.shared.batch_of[observation]
        return {
            label: f"{folder}/{chain_file(observation)}"
            for label, tasks in graph.posteriors.items()
            for folder in self._whole([tasks[batch]])
        }

    def _whole(self, tasks: Iterable[Task]) -> list[str]:
        """Their paths if all are finished, and otherwise none."""
        tasks = list(tasks)
        return (
            [self._within(task.path) for task in tasks] if all(map(self._finished, tasks)) else []
        )

    def _within(self, path: Path) -> str:
        return path.as_posix()[len(self._root.as_posix()) + 1 :]


def read_record(root: Path) -> dict[str, Any]:
    """What was published last. Under "files" is each one's source and checksum."""
    manifest = read_json(root / MANIFEST)
    check_format(manifest.get("format", 0), root)
    if manifest.get("format") == 1:  # which kept no record
        return {"files": {name: [None, None] for name in published_files(manifest)}}
    return read_json(root / RECORD) or {"files": {}}


def _exports(results: Iterable[str]) -> set[str]:
    return {name for name in results if name.startswith("exports/")}


def _stem(path: Path) -> Path:
    return path.with_name(path.name.partition(".")[0])
