"""The data vectors to analyse. Every other job waits for this one, which tries the simulator."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import naming
from cosmili.core.failures import HOPELESS_ROWS
from cosmili.core.parts import WHOLE, Layout, Parts
from cosmili.core.seeds import derive_rng
from cosmili.problem.data import DataPlan
from cosmili.problem.model import Model
from cosmili.problem.observations import Observation
from cosmili.problem.observer import Observer
from cosmili.problem.prior_section import PriorSection
from cosmili.problem.shapes import Shapes
from cosmili.problem.simulations import SuiteFiles
from cosmili.problem.suite import Suite
from cosmili.simulators.base import layout_of
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.habits import Habits, packed, unpacked
from cosmili.simulators.own.masks import mask_of
from cosmili.statistics.recipe import Recipe
from cosmili.storage.atomic import published
from cosmili.storage.integrity import find_damage, link_shard, set_aside
from cosmili.storage.shards import Shard, new_shard
from cosmili.tasks.mocks import first_success, mock_seeds

HEADER = "The data that cosmili analysed"


def write_observations(
    output: Path,
    *,
    observations: Mapping[str, tuple[Observation, str]],
    model: Model | None,
    loaded: SimulatorOptions | None,
    parameters: PriorSection,
    prior: PriorSection,
    seed: int,
    store: Path,
    about: dict[str, Any],
    plan: DataPlan,
    recipes: Mapping[str, Recipe | None],
    suite: SuiteFiles | None,
    checks: tuple[Callable[[], Layout | None], Callable[[Shapes], None]],
) -> None:
    """Writes each observation's data, and what each of `recipes` makes of them.

    Each recipe gets a folder of its name. Each observation comes with the name of its mock's shard
    in the set `store`.
    """
    check_inputs, check_shape = checks
    layout = check_inputs()  # again, now that the downloads are there
    build = cache(lambda: cast(Model, model).build())
    masks: list[Array | None] = [None]

    def first_valid(name: str, theta: Array, label: str) -> tuple[Array, Layout]:
        """The first row that succeeds. It is stored, so that it is never simulated twice."""
        path = store / name
        if path.exists() and (damage := find_damage(path)):
            set_aside(path, damage)
        if not path.exists():
            seeds = mock_seeds(seed, label)
            row, x = first_success(build(), parameters.names, theta, seeds)
            with new_shard(path, theta[row], seeds[row], about) as shard:
                shard.append(x, layout_of(build(), x))
                shard.note(mask=packed(mask_of(build())))
        masks.append(unpacked(Shard(path).attributes.get("mask")))
        return Shard(path).read("x", 0, 1)[0], Shard(path).layout

    mocks, elsewhere = {}, {path.stem: path for path in store.parent.glob("*/mocks/*.zarr")}
    for name, (observation, key) in observations.items():
        if observation.is_mock:
            mock = f"mocks/{key}.zarr"
            if key in elsewhere and not (store / mock).exists() and not find_damage(elsewhere[key]):
                link_shard(elsewhere[key], store / mock)
            truth = np.tile(np.asarray(observation.true_values(parameters)), (HOPELESS_ROWS, 1))
            with naming(f"observations.{name}"):
                mocks[name], layout = first_valid(mock, truth, name)
    row = next(iter(mocks.values()), None)
    if suite and plan.statistics:
        dropped = plan.listed or ()
        (row, *_), layout = Suite(suite, prior.build(), dropped).first_rows(plan.unstored, 1)
    if layout is None or (row is None and plan.statistics):
        theta = prior.build().draw(HOPELESS_ROWS, derive_rng(seed, "trial"))
        row, layout = first_valid("trial/first.zarr", theta, "")
    if loaded and not build.cache_info().currsize:
        loaded.import_code()
    options = model.options.adapted(Habits(masks[-1])) if model else None
    observer = Observer.of(plan, layout, options)
    if row is not None:
        observer.try_statistics(row[None])
    check_shape(observer.shapes)
    with published(output) as draft:
        draft.mkdir()
        for name, (observation, _) in observations.items():
            with naming(f"observations.{name}"):
                given = layout.split(mocks[name]) if name in mocks else observer.read(observation)
                _write(draft, name, observer, observer.measured(given), recipes)
        observer.shapes.write(draft)


def _write(
    folder: Path, name: str, observer: Observer, parts: Parts, recipes: Mapping[str, Recipe | None]
) -> None:
    for key, recipe in recipes.items():
        x = observer.seen_by(recipe, parts)
        (folder / key).mkdir(exist_ok=True)
        np.save(folder / key / f"{name}.npy", x)
    named, path = observer.shapes.named, folder / observer.shapes.file_of(name)
    np.savez(path, allow_pickle=False, **parts) if named else np.save(path, parts[WHOLE])
    with (folder / f"{name}.txt").open("w") as file:
        for part, x in parts.items():
            header = HEADER + f": {part}, of shape {x.shape}" * named
            as_table = x.ndim == 2 and len(parts) == 1
            np.savetxt(file, x if as_table else x.ravel(), fmt="%.17g", header=header)
