"""Simulations from each posterior, compared with the data."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.failures import valid_rows
from cosmili.core.parts import Layout, Parts
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.predictive import BAND_LEVELS, fit_of_groups
from cosmili.problem.model import Model
from cosmili.problem.shapes import Shapes
from cosmili.sampling.weights import systematic_resample
from cosmili.simulators.base import Simulator
from cosmili.statistics.description import Description, may_be_map, rows_to_look_at
from cosmili.storage.atomic import published
from cosmili.storage.chains import chain_file

MAX_VALUES, VALUES_AT_ONCE = 5 * 10**7, 2**23


def simulate_predictions(
    output: Path,
    *,
    method: str,
    posteriors: Path,
    data: Mapping[str, Path],
    observations: Path,
    model: Model,
    replicas: int,
    seed: int,
) -> None:
    simulator, progress = model.build(), Progress(f"predicting from {method}")
    seen = Shapes.read(observations).seen_by(model.recipe)
    assert seen
    with published(output) as draft:
        draft.mkdir()
        for name, path in data.items():
            progress(name)
            x, chain = np.load(path), Chain.load(posteriors / chain_file(name))
            rng = derive_rng(seed, "predict", method, name)
            has_maps = any(map(may_be_map, seen.shapes.values()))
            count = replicas if has_maps else min(replicas, max(MAX_VALUES // x.size, 50))
            theta = chain.theta[systematic_resample(chain.weights, count, rng)]
            seeds = rng.integers(2**64, size=count, dtype=np.uint64)
            description, pieces = _replicas(simulator, model, seen, theta, seeds)
            np.savez(draft / f"{name}.npz", **_compared(description, x, pieces))


def _replicas(
    simulator: Simulator, model: Model, layout: Layout, theta: Array, seeds: Array
) -> tuple[Description, list[Parts]]:
    """Those that succeeded, in pieces, with any maps as their statistics."""
    block, description, pieces = model.options.block_rows, None, list[Parts]()
    size = max(VALUES_AT_ONCE // layout.size, rows_to_look_at(layout))
    size += -size % block
    for start in range(0, len(theta), size):
        rows = simulator.simulate(theta[start : start + size], seeds[start : start + size])
        if len(rows := rows[valid_rows(rows)]):
            description = description or Description.of(layout, layout.split(rows))
            pieces.append(description.for_tests(layout.split(rows)))
        if sum(part.size for piece in pieces for part in piece.values()) > MAX_VALUES:
            break
    return description or Description(layout, {}), pieces


def _compared(description: Description, data: Array, pieces: list[Parts]) -> dict[str, Any]:
    observed = description.for_tests(description.layout.split(data[None]))
    x = np.hstack(list(observed.values()))[0]
    p_value, bands, count = np.nan, np.full((len(BAND_LEVELS), x.size), np.nan), 0
    if pieces:
        rows = np.concatenate([np.hstack(list(piece.values())) for piece in pieces])
        places = Layout.of(observed).split(np.arange(x.size))
        groups = [places[name][group] for name in places for group in description.groups(name)]
        p_value = fit_of_groups(x, rows, groups + [np.arange(x.size)] * (len(places) > 1))
        bands, count = np.quantile(rows, BAND_LEVELS, axis=0), len(rows)
    sizes = {
        f"the statistics of {name}" if name in description.maps else name: part.size
        for name, part in observed.items()
    }
    return {
        "p_value": p_value,
        "replicas": count,
        "bands": bands,
        "x": x,
        "parts": json.dumps(sizes),
    }
