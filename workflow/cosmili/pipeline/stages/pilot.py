"""The pilots of `plan`, each a job on the partition that it measures."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.allocation import job_threads
from cosmili.core.failures import valid_rows
from cosmili.core.parts import Layout
from cosmili.core.peak_memory import PeakMemory
from cosmili.estimators.options import EstimatorSettings
from cosmili.pipeline.planning.pilots import MAX_TRIAL_ROWS, seconds_in_job, try_simulator
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.statistics.recipe import Measurer, Recipe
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
    rows = {"theta": trial.theta, "x": trial.x, "parts": json.dumps(trial.layout.attributes)}
    _save(output, startup + trial.startup, memory, seconds, **rows)


def pilot_training(
    output: Path,
    *,
    sample: Path | list[Path],
    count: int,
    estimators: Mapping[str, EstimatorSettings],
    recipes: Mapping[str, Recipe | None],
    pretraining: int | list[Path] | None,
    draws: list[int],
    prior: PriorSection,
    seed: int,
) -> None:
    """`sample` is a pilot of the simulator, or the shards of imported simulations.

    `pretraining` is the size of that set, or its imported shards.
    """
    # Here, as importing it is part of every training job's start.
    from cosmili.pipeline.planning.training_pilot import as_trained_on, try_training

    startup, built = seconds_in_job(), prior.build()
    if isinstance(sample, list):
        imported = SimulationSet(sample)
        count, layout = len(imported), imported.layout
        theta, x = imported.first_valid(min(MAX_TRIAL_ROWS, rows_per_chunk(imported.row_shape)))
    else:
        theta, x = np.load(sample)["theta"], np.load(sample)["x"]
        layout = Layout.read(json.loads(np.load(sample)["parts"].item()), x.shape[1:])
    cheap = len(SimulationSet(pretraining)) if isinstance(pretraining, list) else pretraining or 0
    seconds, most = {}, 0
    with PeakMemory() as memory:
        for label, settings in estimators.items():
            rows, seen = Measurer(recipes[label] or Recipe()).of_simulations(layout.split(x))
            assert seen
            valid = valid_rows(rows)
            each, rows = as_trained_on(settings, rows[valid], seen)
            times = try_training(settings, built, theta[valid], rows, count, cheap, draws, seed)
            seconds[label] = [times[0] + each * count, times[1] + each * cheap, *times[2:]]
            most = max(most, rows[0].size)
    values = (count + cheap) * (most + theta.shape[1])
    _save(output, startup, memory, {"seconds": seconds, "rows": count, "values": values})


def read_pilot(path: Path) -> dict[str, Any]:
    return json.loads(np.load(path)["measured"].item())


def _save(path: Path, startup: float, memory: PeakMemory, found: dict, **arrays: Any) -> None:
    measured = found | {"startup": startup, "peak_mb": memory.mb, "threads": job_threads()}
    with published(path) as draft:
        np.savez(draft, measured=json.dumps(measured), **arrays)
