"""One member of an ensemble, from the training shards."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from cosmili.core.allocation import job_memory
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.prior import Prior
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng, derive_seed
from cosmili.estimators.groups import Groups
from cosmili.estimators.loading import save_estimator
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.training import train
from cosmili.problem.model import Model
from cosmili.problem.parameters import PriorSection
from cosmili.storage.atomic import published
from cosmili.storage.shards import SimulationSet, rows_per_chunk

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
        return self._prior.to_latent(theta), x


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
    member: int,
) -> None:
    simulations, built = SimulationSet(shards), prior.build()
    if simulations.failed == len(simulations):
        raise InputError(
            f"every simulation failed. The first:\n{simulations.first_error}\n"
            f"If the cause lies outside the simulator's files, delete {shards[0].parents[1]}."
        )
    seed = derive_seed(seed, "train", method, member)
    groups = Groups.of(simulations, built)
    checkpoint = output.with_name(f".{output.name}.checkpoint")
    estimator = train(
        settings,
        Blocks(simulations, built),
        seed=seed,
        checkpoint=checkpoint,
        progress=Progress(f"training {method}"),
        simulate=_fresh_pairs(stream, built, seed) if stream else None,
        memory_bytes=job_memory(),
        derivatives=SimulationSet(derivatives).x if derivatives else None,
        groups=groups if groups.count < len(simulations) else None,
    )
    with published(output) as draft:
        save_estimator(estimator, draft)
    checkpoint.unlink(missing_ok=True)


def _fresh_pairs(model: Model, prior: Prior, seed: int) -> Callable[[int], Block]:
    simulator, calls = model.build(), count()

    def simulate(rows: int) -> Block:
        rng = derive_rng(seed, "stream", next(calls))
        theta, seeds = prior.draw(rows, rng), rng.integers(2**64, size=rows, dtype=np.uint64)
        return prior.to_latent(theta), simulator.simulate(theta, seeds)

    return simulate
