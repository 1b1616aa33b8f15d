"""The local classifier two-sample test (L-C2ST: Linhart, Gramfort & Rodrigues 2023).

A classifier learns to tell true parameters from posterior draws, given the data, and is asked at
the observation. Here it is a least-squares fit on the held-out simulations nearest to it, so that
the thousand refits of the null distribution are only sums.
"""

import numpy as np
from scipy.special import ndtri

from cosmili.core.arrays import Array
from cosmili.diagnostics.baseline import moment_features
from cosmili.diagnostics.calibration import REMEDY
from cosmili.diagnostics.findings import Finding, Limits, Outcome, mildest, tail_probability
from cosmili.diagnostics.wording import chance

PERMUTATIONS = 1000
# More than the most would be less local, and could only find faults that are too small to count.
NEIGHBOUR_SHARE, MIN_NEIGHBOURS, MAX_NEIGHBOURS = 0.25, 15, 150
ROWS_AT_ONCE = 250
CHANCE = Limits(warn=0.015, fail=0.002)
SIZE = Limits(warn=0.3, fail=0.5)  # the largest coefficient: for a shift, in standard deviations


class LocalTest:
    def __init__(self, latent: Array, rng: np.random.Generator) -> None:
        """`latent` is (simulations, 1 + draws, dimensions), with the truth before its draws."""
        count, size, _ = latent.shape
        self._centres = latent[:, 1:].mean(axis=1)
        pieces = np.split(latent, range(ROWS_AT_ONCE, count, ROWS_AT_ONCE))
        self._ranks = np.concatenate([_ranks_along_own_axes(piece) for piece in pieces])
        self._scores = ndtri((np.arange(size) + 0.5) / size).astype(np.float32)
        neighbours = min(max(int(NEIGHBOUR_SHARE * count), MIN_NEIGHBOURS), MAX_NEIGHBOURS, count)
        self._swaps = rng.integers(size, size=(neighbours, PERMUTATIONS))

    def check(self, centre: Array) -> Outcome:
        """At the observation whose posterior has the latent mean `centre`."""
        near = np.argsort(((self._centres - centre) ** 2).sum(axis=1))[: len(self._swaps)]
        features = moment_features(self._scores[self._ranks[near]])
        coefficients = features[:, 0].mean(axis=0)
        null = np.zeros((PERMUTATIONS, len(coefficients)))
        for row, swaps in zip(features, self._swaps, strict=True):
            null += row[swaps] / len(near)
        # The class probability is ½ + coefficients · features / 4.
        statistic = float((coefficients**2).sum() / 16)
        p_value = tail_probability(statistic, (null**2).sum(axis=1) / 16)
        verdict = mildest(CHANCE.below(p_value), SIZE.above(float(np.abs(coefficients).max())))
        reason = (
            "For data like these, a classifier can tell true parameters from the posterior's draws "
            f"(L-C2ST, {chance(p_value)}). {REMEDY}"
        )
        return Outcome({"statistic": statistic, "p_value": p_value}, [Finding(verdict, reason)])


def _ranks_along_own_axes(latent: Array) -> Array:
    """From truth and draws alike, so that swapping the truth for a draw is an exact permutation."""
    centred = latent - latent.mean(axis=1, keepdims=True)
    left, _, right = np.linalg.svd(centred, full_matrices=False)
    return (left @ right).argsort(axis=1).argsort(axis=1).astype(np.uint16)
