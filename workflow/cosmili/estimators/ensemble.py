"""One or several estimators of the same kind, used as one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from cosmili.core.arrays import Array
from cosmili.core.seeds import Generators, for_each
from cosmili.estimators.estimator import Estimator, LogLikelihood

NUMBERS_PER_SLOPE = 100  # roughly, for the way in which one value depends on one parameter


@dataclass(frozen=True)
class Ensemble:
    """Posteriors are mixed in equal parts.

    Likelihoods and ratios are averaged in the logarithm, since members with different summaries
    or critics differ by arbitrary factors.
    """

    members: list[Estimator]

    @property
    def learns_posterior(self) -> bool:
        return self.members[0].learns_posterior

    @property
    def folds(self) -> int:
        """Those of its cross-validation, or 1 if it had none."""
        return self.members[0].history.get("fold", (0, 1))[1]

    @property
    def evidence_error(self) -> float | None:
        """Of its logarithm. None unless it is a density of all the data, which alone gives one."""
        if not all(each.history.get("whole_density") and not each.front for each in self.members):
            return None
        blueprint, rows = self.members[0].blueprint, self.members[0].history["rows"]
        # A maximum-likelihood fit of p numbers to N rows is off by √(p / N) in its logarithm.
        per_value = (blueprint.shape[0] + 3) / 2 + NUMBERS_PER_SLOPE * blueprint.dimensions
        return float(np.sqrt(blueprint.shape[0] * per_value / rows))

    def blind_to(self, fold: int) -> "Ensemble":
        """The members that never saw the simulations i with i mod `folds` = fold."""
        return Ensemble([member for member in self.members if member.history["fold"][0] == fold])

    def sample(self, x: Array, count: int, rng: Generators) -> Array:
        """Each member gives its share, rounded up, and each observation takes `count` of those."""
        share = -(-count // len(self.members))
        draws = np.concatenate([member.sample(x, share, rng) for member in self.members], axis=1)
        rngs = for_each(rng, len(x))
        return np.stack([r.permutation(each)[:count] for each, r in zip(draws, rngs, strict=True)])

    def log_density(self, latent: Array, x: Array) -> Array:
        densities = [member.log_density(latent, x) for member in self.members]
        return logsumexp(densities, axis=0) - np.log(len(densities))

    def likelihood(self, x: Array) -> LogLikelihood:
        functions = [member.likelihood(x) for member in self.members]
        return lambda latent, indices: np.mean([f(latent, indices) for f in functions], axis=0)
