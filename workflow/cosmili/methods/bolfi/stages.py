"""BOLFI's next points, and its posteriors after the last round."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.methods.bolfi.options import BolfiSettings
from cosmili.methods.bolfi.rounds import Bolfi, Simulated
from cosmili.methods.round_shards import StoredRounds, read_rounds, save_proposal
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.storage.chains import save_chains


def propose_bolfi(output: Path, **given: Any) -> None:
    bolfi, rounds = _open(**given)
    save_proposal(output, *bolfi.propose(rounds))


def conclude_bolfi(
    output: Path, *, observations: Mapping[str, Mapping[str, Any]], draws: int, **given: Any
) -> None:
    chains, details = {}, {}
    for name, own in observations.items():
        bolfi, rounds = _open(**given, **own)
        chains[name], details[name] = bolfi.posterior(rounds, draws)
    save_chains(chains, output, details)


def _open(
    *,
    prior: PriorSection,
    settings: BolfiSettings,
    noise: Model | None,
    data: Path,
    seed: int,
    rounds: StoredRounds,
) -> tuple[Bolfi, list[Simulated]]:
    x, declared = np.load(data), noise.options.noise_covariance() if noise else None
    simulated = [(each["theta"], each["x"]) for each in read_rounds(rounds, x.shape)]
    return Bolfi(prior.build(), settings, x, declared, seed), simulated
