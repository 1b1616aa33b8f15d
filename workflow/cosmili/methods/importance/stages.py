"""Importance sampling for a batch of observations."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.chain import Chain
from cosmili.core.prior import Prior
from cosmili.core.progress import Progress
from cosmili.core.seeds import derive_rng
from cosmili.problem.likelihood import Likelihood
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.sampling.importance import Candidates, Round, propose, refine, weigh
from cosmili.sampling.options import ImportanceSettings
from cosmili.storage.atomic import published
from cosmili.storage.chains import chain_file, save_chains


@dataclass(frozen=True)
class Given:
    """The arguments that the three stages share."""

    method: str
    start: Path
    model: Model
    prior: PriorSection
    data: Mapping[str, Path]
    settings: ImportanceSettings
    seed: int
    rounds: list[list[Path]]  # so far: each one's candidates, and then their evaluations

    @cached_property
    def built_prior(self) -> Prior:
        return self.prior.build()

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.model, self.data)

    def unrefined(self, name: str) -> Chain:
        return Chain.load(self.start / chain_file(name))

    def so_far(self, name: str) -> tuple[list[Round], np.random.Generator]:
        """An observation's finished rounds, and its generator as the last of them left it."""
        rng, rounds = derive_rng(self.seed, "sample", self.method, name), []
        entry = f"arr_{list(self.data).index(name)}"
        for folder, *evaluations in self.rounds:
            values = np.concatenate([np.load(path)[entry] for path in evaluations])
            rounds.append(Round(Candidates.load(folder / f"{name}.npz"), values))
            rng.bit_generator.state = json.loads((folder / f"{name}.json").read_text())
        return rounds, rng


def refine_posteriors(output: Path, **arguments: Any) -> None:
    """Runs all the rounds or, if other jobs have run them as `shards`, only weighs the draws."""
    given, chains = Given(**arguments), {}
    prior, progress = given.built_prior, Progress(f"refining {given.method}")
    for name in given.data:
        rounds, rng = given.so_far(name)
        if rounds:
            chain = weigh(rounds, prior, rng, given.settings)
        else:
            likelihood = partial(given.likelihood, name)
            chain = refine(given.unrefined(name), likelihood, prior, rng, given.settings, progress)
        chains[name] = given.likelihood.publishable(chain)
    save_chains(chains, output)


def propose_candidates(output: Path, *, round_index: int, **arguments: Any) -> None:
    given = Given(**arguments)
    with published(output) as draft:
        draft.mkdir()
        for name in given.data:
            rounds, rng = given.so_far(name)
            drawn = propose(given.unrefined(name), rounds, given.built_prior, rng, given.settings)
            drawn.save(draft / f"{name}.npz")
            # Handed on, so that the chain is the same however many jobs make it.
            (draft / f"{name}.json").write_text(json.dumps(rng.bit_generator.state))


def evaluate_candidates(
    output: Path, *, round_index: int, shard: int, shards: int, **arguments: Any
) -> None:
    given, values = Given(**arguments), []
    for name in given.data:
        latent = Candidates.load(given.rounds[round_index][0] / f"{name}.npz").latent
        ours = np.array_split(latent, shards)[shard]
        values.append(given.likelihood(name, given.built_prior.from_latent(ours)))
    with published(output) as draft:
        np.savez(draft, *values)
