"""Posteriors from the trained estimators, at the observations and at held-out simulations."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosmili.core.failures import valid_rows
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.reach import check_network, with_outcomes
from cosmili.estimators.design.learned import design_of
from cosmili.estimators.loading import load_estimator
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.problem.observations import load_data
from cosmili.problem.parameters import Priors, PriorSection
from cosmili.storage.atomic import published
from cosmili.storage.chains import save_chains
from cosmili.storage.sets import SimulationSet

MOST_IF_QUICK = 5000


def sample_posteriors(
    output: Path,
    *,
    method: str,
    members: list[Path],
    imported: list[Path] | None,
    priors: Priors,
    data: Mapping[str, Path],
    draws: int,
    seed: int,
) -> None:
    posterior, x = _open(members, priors, imported), load_data(data)
    count = SimulationSet(imported).independent if imported else None
    rngs = [derive_rng(seed, "sample", method, name) for name in data]
    chains = posterior.chains(x, rngs, draws, progress=Progress(f"sampling {method}"))
    if len(members) > 1:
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
    imported: list[Path] | None,
    prior: PriorSection,
    held_out: list[Path] | None = None,
    training: list[Path] | None = None,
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
    truth, x = simulations.pairs(0, simulations.independent)
    rows, arrays = np.flatnonzero(valid_rows(x)), {}
    parts = [(posterior, np.arange(len(rows)))]
    if held_out is None:
        rows = rows[: max(most or 0, MOST_IF_QUICK) if posterior.direct else most]
        folds, arrays = range(ensemble.folds), {"folds": np.array(ensemble.folds)}
        blind = [replace(posterior, ensemble=ensemble.blind_to(fold)) for fold in folds]
        parts = [(blind[fold], np.flatnonzero(rows % len(folds) == fold)) for fold in folds]
    theta, density = (
        np.empty((len(rows), 1 + draws, truth.shape[1])),
        np.empty((len(rows), 1 + draws)),
    )
    progress = Progress(f"calibrating {method}")
    for part, places in (each for each in parts if each[1].size):
        rngs = [derive_rng(seed, "calibrate", method, place) for place in places.tolist()]
        chosen = rows[places]
        theta[places], density[places] = part.beside(
            truth[chosen], x[chosen], rngs, draws, progress
        )
    with published(output) as draft:
        np.savez(draft, allow_pickle=False, theta=theta, log_posterior=density, **arrays)


def _open(members: list[Path], priors: Priors, imported: list[Path] | None) -> NeuralPosterior:
    design = design_of(SimulationSet(imported), priors.training) if imported else None
    return NeuralPosterior(load_estimator(members), priors.training, priors.posterior, design)
