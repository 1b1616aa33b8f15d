"""One member of an ensemble, from the training shards."""

import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.allocation import job_memory
from cosmili.core.errors import InputError, naming
from cosmili.core.prior import Prior
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng, derive_seed
from cosmili.estimators.blocks import Blocks, CheapBlocks
from cosmili.estimators.cross_validation import cross_validate
from cosmili.estimators.groups import Block, Groups
from cosmili.estimators.loading import save_estimator, save_folds
from cosmili.estimators.maps.reduction import Symmetries
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.training import train
from cosmili.problem.model import Model
from cosmili.problem.parameters import PriorSection
from cosmili.problem.simulations import check_same_shape
from cosmili.simulators.options import SimulatorOptions
from cosmili.storage.atomic import published
from cosmili.storage.sets import SimulationSet, Stored


def train_estimator(
    output: Path,
    *,
    method: str,
    settings: EstimatorSettings,
    shards: Stored,
    prior: PriorSection,
    seed: int,
    stream: Model | None,
    derivatives: Stored | None,
    simulator: SimulatorOptions | None,
    folds: int | None,
    pretraining: Stored | None,
    symmetries: Symmetries | None,
    member: int,
) -> None:
    """`simulator` is a built-in that has made these very rows."""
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
        noise=simulator.noise_covariance() if simulator else None,
        groups=groups if groups.count < len(simulations) else None,
        symmetries=symmetries,
        **common,
    )
    with published(output) as draft:
        save_estimator(estimator, draft)
    checkpoint.unlink(missing_ok=True)


def _usable(shards: Stored) -> SimulationSet:
    simulations = SimulationSet(shards)
    if simulations.failed == len(simulations):
        raise InputError(
            f"every simulation failed. The first:\n{simulations.first_error}\n"
            "If the cause lies outside the simulator's files, delete "
            f"{simulations.shards[0].path.parents[1]}."
        )
    return simulations


def _cheap_blocks(shards: Stored, costly: SimulationSet, prior: Prior, seed: int) -> Blocks:
    with naming("pretraining"):
        cheap = _usable(shards)
    # A built-in that is added to a finished analysis may have needed a download to tell its shape.
    check_same_shape(cheap.layout, costly.layout)
    return CheapBlocks(cheap, prior, seed)


def _fresh_pairs(model: Model, prior: Prior, seed: int) -> Callable[[int], Block]:
    simulator, calls = model.build(), count()

    def simulate(rows: int) -> Block:
        rng = derive_rng(seed, "stream", next(calls))
        theta, seeds = prior.draw(rows, rng), rng.integers(2**64, size=rows, dtype=np.uint64)
        return prior.to_latent(theta), simulator.simulate(theta, seeds)

    return simulate
