"""The proposal of a round, and the shards that hold its simulations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.problem.model import Model
from cosmili.storage.atomic import published
from cosmili.storage.sets import SimulationSet
from cosmili.storage.sharding import ShardRows
from cosmili.tasks.simulate import store_matched, store_rows, whole_blocks

StoredRounds = Sequence[Mapping[str, Any]]  # the paths of each one's proposal and shards


def save_proposal(path: Path, theta: Array, seeds: Array, **others: Any) -> None:
    with published(path) as draft:
        np.savez(draft, allow_pickle=False, theta=theta, seeds=seeds, **others)


def simulate_round(
    output: Path,
    *,
    proposal: Path,
    model: Model,
    matched: bool,
    purpose: str,
    rows: ShardRows,
    about: dict[str, Any],
) -> None:
    with np.load(proposal) as stored:
        theta, seeds = stored["theta"], stored["seeds"]
    if matched:
        ours = range(rows.start, rows.stop)
        store_matched(output, model, theta[ours], seeds[ours], about)
    else:
        ours, kept = whole_blocks(model, rows)
        store_rows(output, model, theta[ours], seeds[ours], kept, about)


def read_rounds(rounds: StoredRounds, shape: tuple[int, ...]) -> list[dict[str, Array]]:
    """The arrays of each round's proposal, with its simulated data as "x"."""
    found = []
    for each in rounds:
        proposal, simulations = (
            dict(np.load(each["proposal"])),
            SimulationSet(each["shards"], shape),
        )
        # A proposal that was deleted may come out otherwise on another machine.
        if not np.array_equal(proposal["theta"], simulations.theta):
            raise InputError(
                f"{each['shards'][0].parent} was not simulated from {each['proposal']}, which must "
                "have been replaced. Put the old one back, or delete these shards."
            )
        found.append(proposal | {"x": simulations.x})
    return found
