"""One member of an ensemble, from the training shards."""

import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.allocation import job_memory
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.prior import Prior
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng, derive_seed
from cosmili.estimators.cross_validation import cross_validate
from cosmili.estimators.groups import Groups
from cosmili.estimators.loading import save_estimator, save_folds
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.training import train
from cosmili.problem.model import Model
from cosmili.problem.parameters import PriorSection
from cosmili.problem.simulations import check_same_shape
from cosmili.storage.atomic import published
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk

Block = tuple[Array, Array]


class Blocks(Sequence[Block]):
    """Blocks of (latent, x) whose size does not depend on the shards, so that no result does."""

    def __init__(self, simulations: SimulationSet, prior: Prior) -> None:
        self._simulations, self._prior = simulations, prior
        self._size = rows_per_chunk([int(np.prod(simulations.row_shape)) + prior.dimensions])

    def __len__(self) -> int:
        return -(-len(self._simulations) // self._size)

    def __getitem__(self, index: int) -> Block:  # type: ignore[override]
        start = range(len(self))[index] * self._size
        theta, x = self._simulations.pairs(start, start + self._size)
        return self._prior.to_latent(self._completed(theta, start)), x

    def _completed(self, theta: Array, start: int) -> Array:
        return theta


class CheapBlocks(Blocks):
    """Parameters that the set lacks are drawn from the prior, so its data say nothing of them."""

    def __init__(self, simulations: SimulationSet, prior: Prior, seed: int) -> None:
        super().__init__(simulations, prior)
        names = simulations.shards[0].attributes["parameters"]
        self._columns, self._seed = [prior.names.index(name) for name in names], seed

    def _completed(self, theta: Array, start: int) -> Array:
        whole = self._prior.draw(len(theta), derive_rng(self._seed, "lacking", start))
        whole[:, self._columns] = theta
        return whole


def train_estimator(
    output: Path,
    *,
    method: str,
    settings: EstimatorSettings,
    shards: list[Path],
    prior: PriorSection,
    seed: int,
    stream: Model | None,
    derivatives: list[Path] | None,
    folds: int | None,
    pretraining: list[Path] | None,
    member: int,
) -> None:
    simulations, built = _usable(shards), prior.build()
    seed = derive_seed(seed, "train", method, member)
    blocks, groups = Blocks(simulations, built), Groups.of(simulations, built)
    checkpoint = output.with_name(f".{output.name}.checkpoint")
    common: dict[str, Any] = {
        "checkpoint": checkpoint,
        "seed": seed,
        "progress": Progress(f"training {method}"),
        "memory_bytes": job_memory(),
        "derivatives": SimulationSet(derivatives).x if derivatives else None,
    }
    if folds:
        cheap = _cheap_blocks(pretraining, simulations, built, seed) if pretraining else None
        ensemble = cross_validate(
            settings, blocks, groups, folds=folds, pretraining=cheap, **common
        )
        with published(output) as draft:
            save_folds(ensemble, draft)
        shutil.rmtree(checkpoint, ignore_errors=True)
        return
    estimator = train(
        settings,
        blocks,
        simulate=_fresh_pairs(stream, built, seed) if stream else None,
        groups=groups if groups.count < len(simulations) else None,
        **common,
    )
    with published(output) as draft:
        save_estimator(estimator, draft)
    checkpoint.unlink(missing_ok=True)


def _usable(shards: list[Path]) -> SimulationSet:
    simulations = SimulationSet(shards)
    if simulations.failed == len(simulations):
        raise InputError(
            f"every simulation failed. The first:\n{simulations.first_error}\n"
            f"If the cause lies outside the simulator's files, delete {shards[0].parents[1]}."
        )
    return simulations


def _cheap_blocks(shards: list[Path], costly: SimulationSet, prior: Prior, seed: int) -> Blocks:
    with naming("pretraining"):
        cheap = _usable(shards)
    # A built-in that is added to a finished analysis may have needed a download to tell its shape.
    check_same_shape(cheap.row_shape, costly.row_shape)
    return CheapBlocks(cheap, prior, seed)


def _fresh_pairs(model: Model, prior: Prior, seed: int) -> Callable[[int], Block]:
    simulator, calls = model.build(), count()

    def simulate(rows: int) -> Block:
        rng = derive_rng(seed, "stream", next(calls))
        theta, seeds = prior.draw(rows, rng), rng.integers(2**64, size=rows, dtype=np.uint64)
        return prior.to_latent(theta), simulator.simulate(theta, seeds)

    return simulate
