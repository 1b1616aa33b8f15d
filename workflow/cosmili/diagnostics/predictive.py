"""The posterior predictive check: do simulations from the posterior look like the data?"""

from collections.abc import Sequence

import numpy as np
import scipy

from cosmili.core.arrays import Array
from cosmili.diagnostics.constants import constants_of, unrounded
from cosmili.diagnostics.findings import Finding, Limits, Outcome, tail_probability
from cosmili.diagnostics.wording import chance

CHANCE = Limits(warn=0.05, fail=0.001)
BAND_LEVELS = (0.025, 0.16, 0.5, 0.84, 0.975)
MIN_REPLICAS = 20


def goodness_of_fit(x: Array, replicas: Array) -> float:
    """The chance that a replica lies as far from the others as `x` does, by Mahalanobis distance.

    The data join the replicas as an equal, so the p-value needs no Gaussian assumption.
    """
    pool = np.vstack([x.reshape(1, -1), replicas.reshape(len(replicas), -1)])
    pool = unrounded(pool, constants_of(pool[1:]))
    pool = pool.compress(np.ptp(pool, axis=0) > 0, axis=1)
    if not pool.size:
        return 1.0
    pool = pool - pool.mean(axis=0)
    pool /= np.abs(pool).max(axis=0)  # first, since the squares of tiny data would underflow
    pool /= pool.std(axis=0)
    rows, values = pool.shape
    # The ridge keeps a covariance from few rows invertible, and fades as rows are added.
    ridge = values**2 / rows
    gram = pool.T @ pool if values <= rows else pool @ pool.T
    gram[np.diag_indices_from(gram)] += ridge
    inverse_root, _ = scipy.linalg.lapack.dtrtri(
        scipy.linalg.cholesky(gram, lower=True), lower=True
    )
    if values <= rows:
        leverage = np.square(pool @ inverse_root.T).sum(axis=1)
    else:
        leverage = 1 - ridge * np.square(inverse_root).sum(axis=0)
    left_out = leverage / (1 - leverage)  # the distance under the covariance of all other rows
    return tail_probability(left_out[0], left_out[1:])


def fit_of_groups(x: Array, replicas: Array, groups: Sequence[Array]) -> float:
    """The least chance of these groups of values, allowing for their number.

    A fault in a few values would be lost among all the others.
    """
    chances = [goodness_of_fit(x[group], replicas.take(group, axis=1)) for group in groups]
    return min(min(chances) * len(chances), 1.0)


def check_fit(p_value: float, replicas: int) -> Outcome:
    if replicas < MIN_REPLICAS:
        reason = (
            f"Only {replicas} simulations from the posterior succeeded, too few to test the fit. "
            "Raise diagnostics.replicas, or see why the simulator fails there."
        )
        return Outcome({"replicas": replicas}, [Finding("warn", reason)])
    reason = (
        f"Simulations from the posterior do not look like the data ({chance(p_value)}). "
        "See the figure of predictions. The model may lack an effect, or understate the noise. "
        "If the posterior was learned, it may instead need more simulations."
    )
    return Outcome(
        {"p_value": p_value, "replicas": replicas}, [Finding(CHANCE.below(p_value), reason)]
    )
