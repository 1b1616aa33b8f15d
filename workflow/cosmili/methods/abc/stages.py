"""Rejection ABC on the training shards."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cosmili.core.failures import valid_rows
from cosmili.diagnostics.reach import check_design, check_reach, with_outcomes
from cosmili.estimators.design.learned import design_of
from cosmili.methods.abc.fixing import at_fixed_values
from cosmili.methods.abc.options import AbcSettings
from cosmili.methods.abc.rejection import accept, fit_summaries
from cosmili.problem.observations import load_data
from cosmili.problem.prior_section import Priors
from cosmili.storage.chains import save_chains
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import rows_per_chunk

MAX_VALUES_TO_FIT = 25_000_000


def sample_abc(
    output: Path,
    *,
    shards: list[Path],
    priors: Priors,
    data: Mapping[str, Path],
    settings: AbcSettings,
) -> None:
    simulations, training = SimulationSet(shards), priors.training
    groups = simulations.independent
    fitted = min(max(MAX_VALUES_TO_FIT // math.prod(simulations.row_shape), 1000), groups)
    theta, x = simulations.pairs(0, fitted)
    valid = valid_rows(x)
    summariser = fit_summaries(settings, training.to_latent(theta[valid]), x[valid])
    thetas, summaries, labels = [theta[valid]], [summariser.of_fitted_rows], [np.flatnonzero(valid)]
    place = np.full(groups, -1)  # of each simulation among the fitted rows
    place[labels[0]] = np.arange(len(labels[0]))
    step = rows_per_chunk(simulations.row_shape)
    for start in range(fitted, len(simulations), step):
        theta, x = simulations.pairs(start, start + step)
        valid = valid_rows(x)
        thetas.append(theta[valid])
        labels.append((start + np.flatnonzero(valid)) % groups)
        summaries.append(summariser.apply(x)[valid])
        if (known := place[labels[-1]] >= 0).any():
            summaries[-1][known] = summariser.of_siblings(x[valid][known], place[labels[-1][known]])
    theta, shared = np.vstack(thetas), np.concatenate(labels) if groups < len(simulations) else None
    table, offsets = at_fixed_values(theta, np.vstack(summaries), training, priors.posterior)
    chains, prior, design = {}, priors.posterior, design_of(simulations, training)
    for name, observed in zip(data, summariser.apply(load_data(data)), strict=True):
        distances = np.hypot(np.linalg.norm(table - observed, axis=1), offsets)
        chain, outcomes = accept(settings, theta, distances, training, prior, shared, design), {}
        if design or prior is not training:
            outcomes["reach"] = check_reach(chain, prior, training, design, groups)
        if design:
            outcomes["design"] = check_design(chain, prior, design)
        chains[name] = with_outcomes(chain, outcomes)
    save_chains(chains, output)
