"""Posteriors from the trained estimators, at the observations and at held-out simulations."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.reach import check_network, with_outcomes
from cosmili.estimators.design.learned import design_of
from cosmili.estimators.loading import load_estimator
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.problem.observations import load_data
from cosmili.problem.prior_section import Priors, PriorSection
from cosmili.storage.atomic import published
from cosmili.storage.chains import save_chains
from cosmili.storage.sets import SimulationSet, Stored
from cosmili.storage.shards import rows_per_chunk

MOST_IF_QUICK = 5000
PIECE_CHUNKS = 8  # read at once


def sample_posteriors(
    output: Path,
    *,
    method: str,
    members: list[Path],
    imported: Stored | None,
    priors: Priors,
    data: Mapping[str, Path],
    draws: int,
    seed: int,
) -> None:
    posterior, x = _open(members, priors, imported), load_data(data)
    count = SimulationSet(imported).independent if imported else None
    rngs = [derive_rng(seed, "sample", method, name) for name in data]
    chains = posterior.chains(x, rngs, draws, progress=Progress(f"sampling {method}"))
    if len(posterior.ensemble.members) > posterior.ensemble.folds:
        chains = [
            replace(chain, member_weights=posterior.member_weights(chain, observed))
            for chain, observed in zip(chains, x, strict=True)
        ]
    chains = [
        with_outcomes(chain, check_network(posterior, chain, observed, count))
        for chain, observed in zip(chains, x, strict=True)
    ]
    save_chains(dict(zip(data, chains, strict=True)), output)


def sample_held_out(
    output: Path,
    *,
    method: str,
    members: list[Path],
    imported: Stored | None,
    prior: PriorSection,
    held_out: Stored | None = None,
    training: Stored | None = None,
    most: int | None = None,
    draws: int,
    seed: int,
) -> None:
    """The one set of draws that every test of calibration shares, each after its truth.

    Without `held_out` they are for the first valid rows of `training`, one for each simulation:
    for `most` of them if draws are slow, and otherwise for up to `MOST_IF_QUICK`.
    """
    posterior = replace(_open(members, Priors(prior), imported), under_design=True)
    ensemble, simulations = posterior.ensemble, SimulationSet(held_out or training or [])
    count, step = simulations.independent, PIECE_CHUNKS * rows_per_chunk(simulations.row_shape)
    members_of, arrays, wanted = [posterior], {}, count
    if held_out is None:
        wanted = max(most or 0, MOST_IF_QUICK) if posterior.direct else most or count
        folds, arrays = range(ensemble.folds), {"folds": np.array(ensemble.folds)}
        members_of = [replace(posterior, ensemble=ensemble.blind_to(fold)) for fold in folds]
    progress, thetas, densities = Progress(f"calibrating {method}"), [], list[Array]()
    for start in range(0, count, step):
        if (done := sum(map(len, densities))) >= wanted:
            break
        truth, x = simulations.pairs(start, min(start + step, count))
        rows = np.flatnonzero(valid_rows(x))[: wanted - done]
        thetas.append(np.empty((len(rows), 1 + draws, truth.shape[1])))
        densities.append(np.empty((len(rows), 1 + draws)))
        for fold, blind in enumerate(members_of):
            if (places := np.flatnonzero((start + rows) % len(members_of) == fold)).size:
                rngs = [derive_rng(seed, "calibrate", method, done + p) for p in places.tolist()]
                thetas[-1][places], densities[-1][places] = blind.beside(
                    truth[rows[places]], x[rows[places]], rngs, draws, progress
                )
    theta, density = np.concatenate(thetas), np.concatenate(densities)
    with published(output) as draft:
        np.savez(draft, allow_pickle=False, theta=theta, log_posterior=density, **arrays)


def _open(members: list[Path], priors: Priors, imported: Stored | None) -> NeuralPosterior:
    design = design_of(SimulationSet(imported), priors.training) if imported else None
    return NeuralPosterior(load_estimator(members), priors.training, priors.posterior, design)
