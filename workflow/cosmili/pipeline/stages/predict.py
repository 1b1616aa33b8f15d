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
from cosmili.diagnostics.predictive import BAND_LEVELS, fit_of_parts
from cosmili.problem.model import Model
from cosmili.problem.observer import Shapes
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
            observed, rows = _described(simulator, model, seen, x, theta, seeds)
            np.savez(draft / f"{name}.npz", **_compared(observed, rows, seen))


def _described(
    simulator: Simulator, model: Model, layout: Layout, x: Array, theta: Array, seeds: Array
) -> tuple[Parts, list[Parts]]:
    """The data, and the replicas that succeeded in pieces, with any maps as their statistics."""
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
    return (description or Description(layout, {})).for_tests(layout.split(x[None])), pieces


def _compared(observed: Parts, pieces: list[Parts], layout: Layout) -> dict[str, Any]:
    x = np.hstack(list(observed.values()))[0]
    p_value, bands, count = np.nan, np.full((len(BAND_LEVELS), x.size), np.nan), 0
    if pieces:
        rows = {name: np.concatenate([piece[name] for piece in pieces]) for name in observed}
        p_value, joined = fit_of_parts(observed, rows), np.hstack(list(rows.values()))
        bands, count = np.quantile(joined, BAND_LEVELS, axis=0), len(joined)
    sizes = {
        name if part.size == np.prod(layout.shapes[name]) else f"statistics of {name}": part.size
        for name, part in observed.items()
    }
    return {
        "p_value": p_value,
        "replicas": count,
        "bands": bands,
        "x": x,
        "parts": json.dumps(sizes),
    }
