"""The finite differences of MOPED compression."""

from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.seeds import derive_seed, row_seeds
from cosmili.estimators.moped import derivative_design
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.tasks.simulate import store_matched


def simulate_derivatives(
    output: Path,
    *,
    model: Model,
    prior: PriorSection,
    seed: int,
    purpose: str,
    about: dict[str, Any],
) -> None:
    built = prior.build()
    latent, pairs = derivative_design(np.zeros(built.dimensions))
    seeds = row_seeds(derive_seed(seed, purpose), pairs)
    store_matched(output, model, built.from_latent(latent), seeds, about)
