"""Which power or logarithm of each parameter makes the data simplest (Box & Tidwell 1962)."""

from collections.abc import Iterator

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.marginals import Logarithmic
from cosmili.core.prior import Prior
from cosmili.estimators.emulation.basis import KNOTS, Basis
from cosmili.estimators.emulation.rows import Rows
from cosmili.estimators.linear import whitening

MAX_DEGREE, SIMULATIONS_PER_DEGREE = 12, 12
# The basis goes on beyond the simulations for this share of their range, and then stays level.
MARGIN = 0.3
POWERS = (1.0, 0.0, 0.5, -0.5, -1.0, 2.0)  # 0 is the logarithm
MAX_ROWS, MAX_TERMS, MIN_GAIN = 1500, 90, 4.0


def warped_basis(prior: Prior, rows: Rows) -> Basis:
    """Chosen one parameter after another, by the misfit of a quadratic in the main components."""
    candidates, few = list(_candidates(prior, rows.latent)), rows.where(slice(MAX_ROWS))
    chosen, centred = np.array([warps[0] for warps in candidates]), few.y - few.y.mean(0)
    y = centred @ whitening(centred, max(min(2 * len(chosen) + 4, few.groups // 6), 1))
    terms = Basis.of(chosen, few.latent, 2).lowest(2, min(MAX_TERMS, few.groups // 3))

    def misfit(index: int, warp: Array) -> float:
        chosen[index] = warp
        features = Basis.of(chosen, few.latent, 2)(terms, few.latent)
        gram = features.T @ features + 1e-8 * np.eye(len(terms))
        rest = y - features @ np.linalg.solve(gram, features.T @ y)
        return few.groups / 2 * np.linalg.slogdet(rest.T @ rest + 1e-12 * np.eye(y.shape[1]))[1]

    for index in 2 * [i for i, warps in enumerate(candidates) if warps[1:]]:
        losses = [misfit(index, warp) for warp in candidates[index]]
        losses[0] -= MIN_GAIN
        chosen[index] = candidates[index][int(np.argmin(losses))]
    degree = np.clip(rows.groups // SIMULATIONS_PER_DEGREE, 2, MAX_DEGREE)
    return Basis.of(chosen, rows.latent, int(degree))


def _candidates(prior: Prior, latent: Array) -> Iterator[list[Array]]:
    """For each parameter its values at the knots in each unit, that of its prior first."""
    for marginal, column in zip(prior.marginals, latent.T, strict=True):
        logarithmic = isinstance(marginal, Logarithmic)
        natural = getattr(marginal, "base", marginal).from_latent(KNOTS)
        low, high = np.interp([column.min(), column.max()], KNOTS, natural)
        natural = natural.clip(low - MARGIN * (high - low), high + MARGIN * (high - low))
        if not logarithmic and low <= 0:
            yield [natural]
            continue
        logarithm = natural - high if logarithmic else np.log(natural.clip(low / 2) / high)
        others = [power for power in POWERS if power != (not logarithmic)]
        yield [natural, *(np.exp(power * logarithm) if power else logarithm for power in others)]
