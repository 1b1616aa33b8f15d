"""Truncated sequential NPE (Deistler, Gonçalves & Macke 2022).

Each round draws from the prior times an acceptance, which is 1 over the last posterior and falls
off with its tails. That is flat where the next posterior lies, so NPE's loss needs no correction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.designs import design_rows
from cosmili.core.failures import valid_rows
from cosmili.core.marginals import Normal
from cosmili.core.parts import Layout
from cosmili.core.prior import Prior
from cosmili.core.progress import OnProgress
from cosmili.core.seeds import derive_rng, derive_seed, row_seeds
from cosmili.estimators.cross_validation import cross_validate
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.groups import Groups
from cosmili.estimators.maps.rows import RowsInMemory
from cosmili.estimators.spills import within_constraints
from cosmili.methods.tsnpe.options import TsnpeSettings
from cosmili.sampling.smc import sample

REGION_DRAWS, POOL = 100_000, 20_000
# The acceptance falls more slowly than the posterior, or one round's error would bias the next.
TAIL_POWER = 0.3
FOLDS = 10  # each member leaves one out


class Simulated(NamedTuple):
    theta: Array
    x: Array
    # ln(acceptance) of this round, at the rows of all rounds up to and including it.
    log_acceptance: Array
    pool: Array  # further theta from the same proposal, at which an emulator can draw


@dataclass(frozen=True, kw_only=True)
class Region(Groups):
    """A proposal, which is known by many points that follow it."""

    points: Array

    def draw(self, rows: int, rng: np.random.Generator) -> Array:
        return self.points[rng.integers(len(self.points), size=rows)]


@dataclass(frozen=True)
class Zoomed:
    """An NPE on whitened coordinates, since a late round's region is a thin sliver of the prior."""

    estimator: Ensemble
    prior: Prior
    centre: Array
    axes: Array

    def sample(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        return within_constraints(
            self.prior, lambda: self.centre + self.estimator.sample(x, count, rng) @ self.axes.T
        )

    def log_density(self, latent: Array, x: Array) -> Array:
        white = (latent - self.centre) @ np.linalg.inv(self.axes).T
        return self.estimator.log_density(white, x) - np.linalg.slogdet(self.axes).logabsdet

    def log_ratio(self, latent: Array, x: Array) -> Array:
        """The log of the posterior over the prior."""
        return self.log_density(latent, x) - self.prior.latent_log_density(latent)


@dataclass(frozen=True)
class Tsnpe:
    prior: Prior
    settings: TsnpeSettings
    observed: Array
    seed: int
    progress: OnProgress | None = None
    layout: Layout | None = None  # if the data are in named parts

    def propose(self, rounds: Sequence[Simulated]) -> tuple[Array, Array, Array, Array]:
        """Theta, the seeds, `log_acceptance` and `pool` of the next round."""
        prior, count, round_index = self.prior, self.settings.simulations, len(rounds)
        if not rounds:
            theta, seeds = design_rows(prior, "latin-hypercube", count, range(count), self.seed)
            return theta, seeds, np.zeros(count), prior.draw(POOL, derive_rng(self.seed, "pool"))
        npe, x, rng = (
            self._fit(rounds),
            self.observed[None],
            derive_rng(self.seed, "region", round_index),
        )
        densities = npe.log_density(npe.sample(x, REGION_DRAWS, rng), x)
        threshold = np.quantile(densities, self.settings.tail)

        def log_acceptance(latent: Array, _: Array | None = None) -> Array:
            return TAIL_POWER * np.minimum(npe.log_density(latent, x) - threshold, 0)

        theta, pool = np.split(
            sample(log_acceptance, prior, [rng], draws=count + POOL)[0].theta, [count]
        )
        so_far = prior.to_latent(np.vstack([*(each.theta for each in rounds), theta]))
        seeds = row_seeds(derive_seed(self.seed, "noise", round_index), np.arange(count))
        return theta, seeds, log_acceptance(so_far[None])[0], pool

    def posterior(
        self, rounds: Sequence[Simulated], draws: int, held_out: int, held_out_draws: int
    ) -> tuple[Chain, dict[str, Array]]:
        """The chain, and draws at the last round's first `held_out` rows, each after its truth."""
        prior, rng, last = self.prior, derive_rng(self.seed, "sample"), rounds[-1]
        npe = self._fit(rounds, held_out, self.settings.members)

        def with_density(latent: Array, x: Array) -> tuple[Array, Array]:
            theta = prior.from_latent(latent)
            return theta, npe.log_ratio(latent, x) + prior.log_density(theta)

        x = self.observed[None]
        theta, log_posterior = with_density(npe.sample(x, draws, rng), x)
        chain = Chain(theta[0], np.ones(draws), log_posterior[0], {"ess": draws})
        valid = np.flatnonzero(valid_rows(last.x[:held_out]))
        truths, x = prior.to_latent(last.theta[valid]), last.x[valid]
        theta, log_posterior = with_density(
            np.hstack([truths[:, None], npe.sample(x, held_out_draws, rng)]), x
        )
        return chain, {"theta": theta, "log_posterior": log_posterior}

    def _fit(self, rounds: Sequence[Simulated], held_out: int = 0, members: int = 1) -> Zoomed:
        """An NPE trained on the rows of every round, thinned to follow the last one's proposal."""
        rng, count = derive_rng(self.seed, "thin", len(rounds)), self.settings.simulations
        own = np.concatenate([each.log_acceptance[-count:] for each in rounds])
        kept = np.log(rng.random(len(own))) < rounds[-1].log_acceptance - own
        kept[len(own) - count :][:held_out] = False
        rows = rng.permutation(np.flatnonzero(kept))
        latent = self.prior.to_latent(np.vstack([each.theta for each in rounds])[rows])
        x = np.concatenate([each.x for each in rounds])[rows]
        sizes, directions = np.linalg.eigh(np.atleast_2d(np.cov(latent.T)))
        centre, axes = latent.mean(axis=0), directions * np.sqrt(sizes) @ directions.T
        pool = self.prior.to_latent(rounds[-1].pool)
        white, points = ((each - centre) @ np.linalg.inv(axes).T for each in (latent, pool))
        unit = Prior({name: Normal(0, 1) for name in self.prior.free_names})
        estimator = cross_validate(
            self.settings.estimator,
            RowsInMemory(white, x, self.layout or Layout.whole(x.shape[1:])),
            Region(len(x), unit, points=points),
            folds=max(FOLDS, members),
            members=members,
            seed=int(rng.integers(2**63)),
            progress=self.progress,
        )
        return Zoomed(estimator, self.prior, centre, axes)
