"""The data vectors to analyse. Every other job waits for this one, which tries the simulator."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.failures import HOPELESS_ROWS, explain_failure, valid_rows
from cosmili.core.seeds import derive_rng, derive_seed, row_seeds
from cosmili.problem.model import Model
from cosmili.problem.observations import Observation
from cosmili.problem.parameters import PriorSection
from cosmili.simulators.base import Simulator, latest_errors
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.habits import Habits, packed, unpacked
from cosmili.simulators.own.masks import mask_of
from cosmili.simulators.own.options import OwnOptions
from cosmili.storage.atomic import published
from cosmili.storage.integrity import find_damage, link_shard, set_aside
from cosmili.storage.shards import Shard, new_shard

HEADER = "The data that cosmili analysed"
Shape = tuple[int, ...]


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
    checks: tuple[Callable[[], Shape | None], Callable[[Shape], None]],
) -> None:
    """Each observation comes with the name of its mock's shard, in the set `store`."""
    check_inputs, check_shape = checks
    shape = check_inputs()  # again, now that the downloads are there
    build = cache(lambda: cast(Model, model).build())
    masks: list[Array | None] = [None]

    def first_valid(name: str, theta: Array, label: str) -> Array:
        """Stored, so that a costly simulator never makes it twice."""
        path = store / name
        if path.exists() and (damage := find_damage(path)):
            set_aside(path, damage)
        if not path.exists():
            seeds = row_seeds(derive_seed(seed, "mock", label), np.arange(len(theta)))
            row, x = first_success(build(), parameters.names, theta, seeds)
            with new_shard(path, theta[row], seeds[row], about) as shard:
                shard.append(x)
                shard.note(mask=packed(mask_of(build())))
        masks.append(unpacked(Shard(path).attributes.get("mask")))
        return Shard(path).read("x", 0, 1)[0]

    data, elsewhere = {}, {path.stem: path for path in store.parent.glob("*/mocks/*.zarr")}
    for name, (observation, key) in observations.items():
        if observation.is_mock:
            mock = f"mocks/{key}.zarr"
            if key in elsewhere and not (store / mock).exists() and not find_damage(elsewhere[key]):
                link_shard(elsewhere[key], store / mock)
            truth = np.tile(np.asarray(observation.true_values(parameters)), (HOPELESS_ROWS, 1))
            with naming(f"observations.{name}"):
                data[name] = first_valid(mock, truth, name)
            shape = data[name].shape
    if shape is None:
        theta = prior.build().draw(HOPELESS_ROWS, derive_rng(seed, "trial"))
        shape = first_valid("trial/first.zarr", theta, "").shape
    check_shape(shape)
    if loaded and not build.cache_info().currsize:
        loaded.import_code()
    options = model.options if model else None
    if isinstance(options, OwnOptions):
        options = options.adapted(Habits(masks[-1]))
    with published(output) as draft:
        draft.mkdir()
        for name, (observation, _) in observations.items():
            with naming(f"observations.{name}"):
                x = data[name] if observation.is_mock else observation.read(options, shape)
            np.save(draft / f"{name}.npy", x)
            text = x if x.ndim == 2 else x.ravel()
            np.savetxt(draft / f"{name}.txt", text, fmt="%.17g", header=HEADER)


def first_success(
    simulator: Simulator, names: list[str], theta: Array, seeds: Array
) -> tuple[Array, Array]:
    """The index and the data of the first row that does not fail, each as an array of one row."""
    for row in np.arange(len(theta))[:, None]:
        x = simulator.simulate(theta[row], seeds[row])
        if valid_rows(x).all():
            return row, x
    why = explain_failure(latest_errors(simulator), names, theta[row], x)
    raise InputError(f"the simulator failed {len(theta)} times in a row. {why}")
