"""TSNPE's next proposal, and its posteriors after the last round."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.progress import Progress
from cosmili.methods.round_shards import StoredRounds, read_rounds, save_proposal
from cosmili.methods.tsnpe.options import TsnpeSettings
from cosmili.methods.tsnpe.truncation import Simulated, Tsnpe
from cosmili.problem.prior_section import PriorSection
from cosmili.storage.chains import save_chains
from cosmili.storage.sets import SimulationSet


def propose_tsnpe(output: Path, **given: Any) -> None:
    tsnpe, rounds = _open(**given)
    theta, seeds, log_acceptance, pool = tsnpe.propose(rounds)
    save_proposal(output, theta, seeds, log_acceptance=log_acceptance, pool=pool)


def conclude_tsnpe(
    output: Path,
    *,
    observations: Mapping[str, Mapping[str, Any]],
    draws: int,
    held_out: int,
    held_out_draws: int,
    **given: Any,
) -> None:
    chains, details = {}, {}
    for name, own in observations.items():
        tsnpe, rounds = _open(**given, **own)
        chains[name], details[name] = tsnpe.posterior(rounds, draws, held_out, held_out_draws)
    save_chains(chains, output, details)


def _open(
    *, prior: PriorSection, settings: TsnpeSettings, data: Path, seed: int, rounds: StoredRounds
) -> tuple[Tsnpe, list[Simulated]]:
    x, progress = np.load(data), Progress(f"tsnpe, round {len(rounds)}")
    simulated = [
        # A proposal of format 1 has no pool.
        Simulated(each["theta"], each["x"], each["log_acceptance"], each.get("pool", each["theta"]))
        for each in read_rounds(rounds, x.shape)
    ]
    layout = SimulationSet(rounds[0]["shards"], x.shape).layout if rounds else None
    return Tsnpe(prior.build(), settings, x, seed, progress, layout), simulated
