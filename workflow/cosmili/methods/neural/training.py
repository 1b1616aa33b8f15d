"""One or more members of an ensemble, from the training shards."""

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
from cosmili.estimators.batch_loader import sets_that_fit
from cosmili.estimators.blocks import Blocks, CheapBlocks
from cosmili.estimators.cross_validation import cross_validating
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.groups import Block, Groups
from cosmili.estimators.loading import save_members
from cosmili.estimators.lockstep import complete, together
from cosmili.estimators.maps.reduction import Symmetries
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.trainer import Training
from cosmili.estimators.training import training
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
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
    others: int | None = None,
) -> None:
    """This member, and so many `others` after it.

    `simulator` is a built-in that has made these very rows.
    """
    simulations, built, memory = _usable(shards), prior.build(), job_memory()
    blocks, groups = Blocks(simulations, built), Groups.of(simulations, built)
    numbers = range(member, member + 1 + (others or 0))
    checkpoints = {number: output.with_name(f".member-{number}.checkpoint") for number in numbers}
    progress = Progress(f"training {method}")

    def one(number: int) -> Training[Ensemble]:
        own = derive_seed(seed, "train", method, number)
        common: dict[str, Any] = {
            "checkpoint": checkpoints[number],
            "seed": own,
            "progress": progress,
            "memory_bytes": memory,
            "derivatives": SimulationSet(derivatives).x if derivatives else None,
        }
        if folds:
            cheap = _cheap_blocks(pretraining, simulations, built, own) if pretraining else None
            return (
                yield from cross_validating(
                    settings, blocks, groups, folds=folds, pretraining=cheap, **common
                )
            )
        estimator = yield from training(
            settings,
            blocks,
            simulate=_fresh_pairs(stream, built, own) if stream else None,
            noise=simulator.noise_covariance() if simulator else None,
            groups=groups if groups.count < len(simulations) else None,
            symmetries=symmetries,
            **common,
        )
        return Ensemble([estimator])

    at_once = max(sets_that_fit(blocks, memory) // (folds or 1), 1) if others else 1
    trained = complete(together(map(one, numbers), at_once))
    with published(output) as draft:
        save_members(trained, draft)
    for checkpoint in checkpoints.values():
        if folds:
            shutil.rmtree(checkpoint, ignore_errors=True)
        else:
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
