"""The density of an earlier chain, and the check that it fits."""

from functools import cache
from typing import Any

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.gaussians import Gaussians
from cosmili.core.marginals import Marginal
from cosmili.readers.chain_formats import Draws
from cosmili.readers.chains import OtherChain
from cosmili.sampling.weights import effective_size, systematic_resample

MAX_MASS_OUTSIDE = 0.002
FEWEST_DRAWS, DRAWS_PER_PARAMETER, COMPARED_DRAWS = 200, 50, 2000
# Of a good fit: the largest gap between distribution functions, and the share of draws whose
# nearest neighbour is of their own kind, where 0.5 is ideal. Chance is allowed for besides.
MAX_GAP, MAX_TOLD_APART = 0.02, 0.57


@cache  # each of a run's many uses of the prior would fit it again
def fit_density(settings: str, marginals: tuple[tuple[str, Marginal], ...]) -> dict[str, Any]:
    """The fields of a `Density` fitted to a chain. `settings` is its OtherChain as JSON."""
    source = OtherChain.model_validate_json(settings)
    draws = source.read({})
    if not (matched := {name: each for name, each in marginals if name in draws.values}):
        raise InputError(
            f"it has none of the free parameters, only {', '.join(draws.values)}. Match them with "
            "`rename: {THEIRS: YOURS}`."
        )
    latent, weights = _within(draws, matched)
    size, rng = effective_size(weights), np.random.default_rng(0)
    if size < (needed := max(FEWEST_DRAWS, DRAWS_PER_PARAMETER * len(matched))):
        raise InputError(f"it has {size:.0f} effective draws, but a density needs {needed}.")
    if np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(latent.T)))[0] < 1e-9:
        raise InputError(f"in it, one of {', '.join(matched)} follows from the others.")
    mixture = Gaussians.fit(latent[systematic_resample(weights, 4 * round(size), rng)], size)
    _check_fit(mixture, latent, weights, list(matched))
    return {"names": list(matched)} | {k: each.tolist() for k, each in vars(mixture).items()}


def _within(draws: Draws, marginals: dict[str, Marginal]) -> tuple[Array, Array]:
    """The latent values and weights of the draws that lie within the parameters' own priors."""
    inside = draws.weights > 0
    for name, marginal in marginals.items():
        values = draws.values[name]
        within = (values > marginal.low) & (values < marginal.high)
        if (share := np.average(~within, weights=draws.weights)) > MAX_MASS_OUTSIDE:
            raise InputError(
                f"{share:.1%} of it lies beyond the prior of {name} under `parameters`: it runs "
                f"from {values.min():.4g} to {values.max():.4g}. Widen that, or check the units."
            )
        inside &= within
    latent = [each.to_latent(draws.values[name][inside]) for name, each in marginals.items()]
    return np.column_stack(latent), draws.weights[inside]


def _check_fit(mixture: Gaussians, latent: Array, weights: Array, names: list[str]) -> None:
    rng, size = np.random.default_rng(1), effective_size(weights)
    drawn, levels = mixture.draw(20 * COMPARED_DRAWS, rng), np.linspace(0.01, 0.99, 50)
    below = [
        weights @ (latent < each) / weights.sum() for each in np.quantile(drawn, levels, axis=0)
    ]
    gaps = np.abs(below - levels[:, None]).max(axis=0)
    # Evenly along the chain, since draws that follow one another are alike.
    rows = np.unique(systematic_resample(weights, min(COMPARED_DRAWS, int(size) // 2), rng))
    own = np.unique(latent[rows], axis=0)
    both = np.vstack([own, drawn[: len(own)]])
    both = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(np.cov(both.T))), both.T).T
    nearest = scipy.spatial.KDTree(both).query(both, [2])[1][:, 0]
    told_apart = np.mean((nearest < len(own)) == (np.arange(len(both)) < len(own)))
    if gaps.max() > MAX_GAP + 2 / np.sqrt(size):
        fault = f"the distribution of {names[gaps.argmax()]} is off by {gaps.max():.0%}"
    elif told_apart > MAX_TOLD_APART + 1 / np.sqrt(len(own)):
        fault = f"its draws can be told from the chain's {told_apart:.0%} of the time"
    else:
        return
    raise InputError(
        f"no density fits it well: {fault}. Leave out any burn-in with `burn_in: 0.3`, give a "
        "longer chain, or sample parameters in which it is less curved."
    )
