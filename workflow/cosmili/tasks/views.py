"""The data as one method sees them: some of the parts, and statistics of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from cosmili.core.arrays import Array
from cosmili.core.keys import digest
from cosmili.problem.model import Model
from cosmili.statistics.recipe import Recipe, source_of
from cosmili.storage.selections import Selection
from cosmili.tasks.shared import Shared
from cosmili.tasks.source import Shards, Source
from cosmili.tasks.task import Input, Runs, Stage, Task

MEASURE = Stage(
    "cosmili.tasks.measure:compute_statistic",
    "statistics/{key}/{purpose}/{rows}.zarr/",
    Runs.ON_CPU,
    repeatable=True,
)


class DataView:
    """The data after a recipe. Without one, they and their keys are the simulator's own."""

    def __init__(self, shared: Shared, recipe: Recipe | None) -> None:
        self._shared, self.recipe = shared, recipe
        self._sets: dict[Shards, Shards] = {}

    def model(self) -> Model:
        return replace(self._shared.model(), recipe=self.recipe)

    def data(self, observation: str) -> Input:
        whole = self._shared.data(observation)
        if not self.recipe:
            return whole
        path = whole.value.parent / digest(self.recipe.identity()) / whole.value.name
        return Input(path, digest(whole.identity, self.recipe.identity()), whole.tasks)

    def batch_data(self, batch: int) -> dict[str, Input]:
        return {name: self.data(name) for name in self._shared.batches[batch]}

    def of(self, shards: Shards, source: Source | None = None) -> Shards:
        """The shards with the recipe applied. `source` made them, by default the analysis's own."""
        source = source or self._shared
        remakes = source.remade_model(shards)
        if not (self.recipe or remakes):
            return shards
        if shards not in self._sets:
            remake, tasks, selections = remakes and _remaking(remakes), [*shards.tasks], []
            for shard in shards.tasks:
                selection, needed = self._select(source, shards, shard, remake, self.recipe)
                selections.append(selection)
                tasks += needed
            identity = [shards.identity, self.recipe and self.recipe.identity()]
            self._sets[shards] = replace(shards, value=selections, identity=identity, tasks=tasks)
        return self._sets[shards]

    def _select(
        self, source: Source, shards: Shards, shard: Task, remake: Any, recipe: Recipe | None
    ) -> tuple[Selection, list[Task]]:
        """What the recipe takes from one shard, and the tasks that compute its statistics."""
        recipe, unstored = recipe or Recipe(), source.plan.unstored
        in_shard, tasks = unstored.statistics if unstored else {}, dict[str, Task]()
        for name, statistic in recipe.statistics.items():
            if name in in_shard:
                continue
            part = source_of(statistic)
            earlier = {part: tasks[part]} if part in tasks else {}
            paths = {key: task.path for key, task in earlier.items()}
            selection = Selection(shard.path, paths, [part], remake=remake)
            given = {
                # The key is that of the whole set, however it is sharded and whatever is appended.
                "source": Input(
                    selection,
                    [shards.key, [task.key for task in earlier.values()]],
                    [shard, *earlier.values()],
                ),
                "recipe": Recipe(statistics={name: statistic}, kept=[name]),
            }
            place = {"purpose": shard.path.parent.name, "rows": shard.path.stem}
            tasks[name] = source.task(MEASURE, given, place, after=[self._shared.observations])
        paths = {name: task.path for name, task in tasks.items()}
        origins = {name: [*recipe.sources(name)][-1] for name in recipe.statistics}
        chosen = Selection(shard.path, paths, recipe.kept, recipe.dropped, remake, origins)
        return chosen, list(tasks.values())


def view_of(shared: Shared, recipe: Recipe | None) -> DataView:
    """The view for a recipe. Methods that see the same data share one, and so share its tasks."""
    key = digest(recipe and recipe.identity())
    return shared.views.setdefault(key, DataView(shared, recipe))


def _remaking(model: Model) -> Callable[[Array, Array], Array]:
    build = cache(model.build)
    return lambda theta, seeds: build().simulate(theta, seeds)
