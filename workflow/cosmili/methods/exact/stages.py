"""Sequential Monte Carlo on the true likelihood."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng
from cosmili.problem.likelihood import Likelihood
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.sampling.best_fit import best_fit
from cosmili.sampling.smc import sample
from cosmili.storage.chains import save_chains


def sample_exact(
    output: Path,
    *,
    model: Model,
    prior: PriorSection,
    data: Mapping[str, Path],
    draws: int,
    seed: int,
) -> None:
    likelihood, built, names = Likelihood(model, data), prior.build(), list(data)

    def batched(latent: Array, rows: Array) -> Array:
        pairs = zip(built.from_latent(latent), rows, strict=True)
        return np.stack([likelihood(names[row], theta) for theta, row in pairs])

    rngs = [derive_rng(seed, "sample", "exact", name) for name in names]
    chains = sample(batched, built, rngs, draws=draws, progress=Progress("sampling exact"))
    found = {}
    for name, chain in zip(names, chains, strict=True):
        theta = best_fit(chain, partial(likelihood, name), built)
        best = likelihood.goodness_at(name, theta, derive_rng(seed, "best fit", name))
        chain = replace(chain, diagnostics=chain.diagnostics | {"best_fit": best})
        found[name] = likelihood.publishable(chain)
    save_chains(found, output)
