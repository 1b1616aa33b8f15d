"""The pilots of `plan`, each a job on the partition that it measures."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.allocation import PeakMemory, job_threads
from cosmili.estimators.options import EstimatorSettings
from cosmili.pipeline.planning.pilots import MAX_TRIAL_ROWS, seconds_in_job, try_simulator
from cosmili.problem.model import Model
from cosmili.problem.parameters import PriorSection
from cosmili.storage.atomic import published
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk


def pilot_simulator(
    output: Path, *, model: Model, prior: PriorSection, seed: int, likelihood: bool
) -> None:
    startup = seconds_in_job()
    with PeakMemory() as memory:
        trial = try_simulator(model, prior.build(), seed, likelihood=likelihood)
    seconds = {"row": trial.row_seconds, "likelihood": trial.likelihood_seconds}
    _save(output, startup + trial.startup, memory, seconds, theta=trial.theta, x=trial.x)


def pilot_training(
    output: Path,
    *,
    sample: Path | list[Path],
    count: int,
    estimators: Mapping[str, EstimatorSettings],
    pretraining: int | list[Path] | None,
    draws: list[int],
    prior: PriorSection,
    seed: int,
) -> None:
    """`sample` is a pilot of the simulator, or the shards of imported simulations.

    `pretraining` is the size of that set, or its imported shards.
    """
    from cosmili.pipeline.planning.training_pilot import try_training  # part of every job's start

    startup, built = seconds_in_job(), prior.build()
    if isinstance(sample, list):
        imported = SimulationSet(sample)
        count = len(imported)
        theta, x = imported.first_valid(min(MAX_TRIAL_ROWS, rows_per_chunk(imported.row_shape)))
    else:
        theta, x = np.load(sample)["theta"], np.load(sample)["x"]
    cheap = len(SimulationSet(pretraining)) if isinstance(pretraining, list) else pretraining or 0
    with PeakMemory() as memory:
        seconds = {
            label: try_training(settings, built, theta, x, count, cheap, draws, seed)
            for label, settings in estimators.items()
        }
    values = (count + cheap) * (math.prod(x.shape[1:]) + theta.shape[1])
    _save(output, startup, memory, {"seconds": seconds, "rows": count, "values": values})


def read_pilot(path: Path) -> dict[str, Any]:
    return json.loads(np.load(path)["measured"].item())


def _save(path: Path, startup: float, memory: PeakMemory, found: dict, **arrays: Any) -> None:
    measured = found | {"startup": startup, "peak_mb": memory.mb, "threads": job_threads()}
    with published(path) as draft:
        np.savez(draft, measured=json.dumps(measured), **arrays)
