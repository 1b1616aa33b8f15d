"""Designs through the simulator, into shards."""

import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from cosmili.core.arrays import Array
from cosmili.core.designs import DesignKind, design_rows
from cosmili.core.errors import InputError
from cosmili.core.failures import HOPELESS_ROWS, HOPELESS_SHARE, explain_failure, valid_rows
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_seed
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.simulators.base import Simulator
from cosmili.storage.atomic import UNFINISHED
from cosmili.storage.integrity import find_damage, link_shard
from cosmili.storage.sharding import ShardRows
from cosmili.storage.shards import new_shard
from cosmili.tasks.checkpoints import simulate_with_checkpoints

FULL_TRACEBACKS = 20


def simulate_shard(
    output: Path,
    *,
    model: Model,
    prior: PriorSection,
    seed: int,
    design: DesignKind,
    purpose: str,
    rows: ShardRows,
    about: dict[str, Any],
) -> None:
    # Held-out rows are independent draws, as the tests of calibration assume.
    kind = "random" if purpose == "calibration" else design
    simulated, kept = whole_blocks(model, rows)
    seed = derive_seed(seed, purpose, rows.batch)
    theta, seeds = design_rows(prior.build(), kind, rows.count, simulated, seed)
    store_rows(output, model, theta, seeds, kept, about | {"design": kind} | rows._asdict())


def whole_blocks(model: Model, rows: ShardRows) -> tuple[range, range]:
    """The rows to simulate, and which of them to keep: rows that share a generator go together."""
    block = model.options.block_rows
    first = rows.start - rows.start % block
    simulated = range(first, min(rows.stop + -rows.stop % block, rows.count))
    return simulated, range(rows.start - first, rows.stop - first)


def store_rows(
    path: Path, model: Model, theta: Array, seeds: Array, kept: range, about: dict[str, Any]
) -> None:
    _store(path, model.build, model.options.block_rows, theta, seeds, kept, about)


def store_matched(
    path: Path, model: Model, theta: Array, seeds: Array, about: dict[str, Any]
) -> None:
    """Stores rows in which a repeated seed repeats its noise, for finite differences."""
    about = about | {"parameters": model.names}
    _store(path, model.build_matched, 1, theta, seeds, range(len(theta)), about)


def _store(
    path: Path,
    build: Callable[[], Simulator],
    block: int,
    theta: Array,
    seeds: Array,
    kept: range,
    about: dict[str, Any],
) -> None:
    # If a job is killed on its way out, Snakemake deletes the finished shard before it retries.
    spare, saved = path.parent / UNFINISHED / path.name, path.parent / UNFINISHED / path.stem
    if spare.exists() and not find_damage(spare):
        link_shard(spare, path)
        return
    progress = Progress(f"simulating {path.stem}")
    errors: dict[int, str] = {}
    tried, failed, core_seconds = 0, 0, 0.0
    with new_shard(path, theta[kept], seeds[kept], about) as shard:
        checkpoints = simulate_with_checkpoints(cache(build), theta, seeds, block, saved)
        for start, x, messages, seconds, layout in checkpoints:
            tried, failed = tried + len(x), failed + int((~valid_rows(x)).sum())
            core_seconds += seconds
            if tried >= HOPELESS_ROWS and failed >= HOPELESS_SHARE * tried:
                shutil.rmtree(saved, ignore_errors=True)  # the cause may be mended from outside
                why = explain_failure(messages, about["parameters"], theta[start:], x)
                raise InputError(f"{failed} of the first {tried} simulations failed. {why}")
            for row, message in messages.items():
                if start + row in kept:
                    brief = len(errors) >= FULL_TRACEBACKS
                    errors[start + row - kept.start] = (
                        message.splitlines()[-1] if brief else message
                    )
            shard.append(x[max(kept.start - start, 0) : kept.stop - start], layout)
            state = f"{shard.written:,} of {len(kept):,} rows, {shard.failed:,} failed"
            progress(state, shard.written / len(kept))
        shard.note(errors=errors, core_seconds=core_seconds)
    link_shard(path, spare)
    shutil.rmtree(saved, ignore_errors=True)
