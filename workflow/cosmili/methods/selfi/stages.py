"""The shards of SELFI's design, and its posteriors for a batch of observations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng
from cosmili.methods.selfi.design import PROBES, Design, Rows
from cosmili.methods.selfi.expansion import Expansion
from cosmili.methods.selfi.posterior import Selfi
from cosmili.problem.model import Model
from cosmili.problem.observations import load_data
from cosmili.storage.chains import save_chains
from cosmili.storage.sets import SimulationSet
from cosmili.storage.sharding import ShardRows
from cosmili.tasks.simulate import store_matched

DRAWS_FOR_FIT = 500


def simulate_selfi(
    output: Path,
    *,
    model: Model,
    inputs: Rows,
    purpose: str,
    rows: ShardRows,
    about: dict[str, Any],
) -> None:
    store_matched(output, model, *inputs(purpose, range(rows.start, rows.stop)), about)


def sample_selfi(
    output: Path, *, design: Design, shards: list[list[Path]], data: Mapping[str, Path], draws: int
) -> None:
    names, x = list(data), load_data(data)
    centre, stepped = (SimulationSet(paths, x.shape[1:]) for paths in shards)
    # Shards of format 1 may be from a prior with other bounds.
    expected = design.rows("steps", range(PROBES))[0]
    if not np.allclose(stepped.read("theta", 0, PROBES), expected, rtol=1e-8, atol=0):
        raise InputError(f"{shards[1][0]} was simulated under another prior. Delete it.")
    simulated = [
        each.read("x", 0, count).reshape(count, -1)
        for each, count in zip((centre, stepped), design.counts.values(), strict=True)
    ]
    selfi = Selfi(design, Expansion.of(design, *simulated), draws)
    rngs = [derive_rng(design.seed, "sample", "selfi", name) for name in names]
    chains = selfi.chains(x, rngs, progress=Progress("sampling selfi"))
    details = {n: _details(selfi, data, c) for n, data, c in zip(names, x, chains, strict=True)}
    # The first observation also carries the matrices, which all share.
    details[names[0]] |= {"centre": selfi.expansion.centre, "gradient": selfi.expansion.gradient}
    save_chains(dict(zip(names, chains, strict=True)), output, details)


def _details(selfi: Selfi, x: Array, chain: Chain) -> dict[str, Array]:
    design, expansion = selfi.design, selfi.expansion
    departure = design.inputs(chain.theta[:DRAWS_FOR_FIT]).mean(axis=0) - design.point[design.free]
    details = {
        "x": x.ravel(),
        "fit": expansion.mean + expansion.gradient @ departure,
        "noise": expansion.centre.std(axis=0, ddof=1),
        "scales": design.scales,
    }
    if design.support is None:
        return details
    posterior, prior, size = selfi.spectrum(x), selfi.spectrum_prior, len(design.support.smooth)
    return details | {
        "k": design.support.wavenumbers,
        "smooth_power": design.support.smooth,
        "mean": posterior.mean,
        "sd": posterior.sd,
        "covariance": posterior.covariance,
        "prior_mean": design.point[:size] + prior.mean[:size],
        "prior_sd": np.asarray(prior.sd[:size]),
    }
