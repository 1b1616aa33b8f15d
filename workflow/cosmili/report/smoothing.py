"""GetDist's contours, mended where its automatic smoothing is slow or far too wide."""

from typing import Any

import numpy as np
from getdist import MCSamples
from scipy.spatial.distance import cdist

from cosmili.core.arrays import Array

GRID_CORRELATION = 0.9
# A narrower kernel is taken if it predicts unseen draws better by so many nats. Near a hard edge,
# which GetDist allows for itself, it gains up to 0.3.
NARROWINGS, LEAST_GAIN = 2.0 ** -np.arange(6), 0.4
TESTED_DRAWS, FITTED_DRAWS = 200, 1500
STRAY_SHARE = 0.01
FEWEST_CELLS = 0.5  # across the kernel's thin side, or GetDist's correction at edges is 0 / 0


class Samples(MCSamples):
    def get2DDensityGridData(self, *given: Any, **named: Any) -> Any:
        """For a tight degeneracy GetDist takes up to 960² cells, though 384² give the same contours
        in a sixth of the time. The setting that limits them also limits the kernel's correlation,
        so it is lowered for the grid alone."""
        self.max_corr_2D = GRID_CORRELATION
        return super().get2DDensityGridData(*given, **named)

    def getAutoBandwidth2D(
        self, bins: Array, x: Any, y: Any, first: int, second: int, *given: Any, **named: Any
    ) -> tuple[float, float, float]:
        """On thin arcs or separate modes GetDist may fall back on the width for one Gaussian."""
        self.max_corr_2D = self.ini.float("max_corr_2D")
        found = super().getAutoBandwidth2D(bins, x, y, first, second, *given, **named)
        widths, correlation = np.array(found[:2]), found[2]
        points = self.samples[:, [first, second]]
        root = np.linalg.cholesky([[1, correlation], [correlation, 1]])
        factor = narrowing(np.linalg.solve(root, (points / widths).T).T, self.weights)
        cells = np.array(given[1:3]) / len(bins)
        least = FEWEST_CELLS * cells / np.sqrt(1 - abs(correlation))
        return *np.maximum(factor * widths, least), correlation


def narrowing(points: Array, weights: Array) -> float:
    """The factor for a kernel that is the unit Gaussian in these points, by held-out draws."""
    # Copies of a draw, and its neighbours in a Markov chain, must not predict one another.
    first = np.sort(np.unique(points[:, 0], return_index=True)[1])
    if len(first) < 2 * TESTED_DRAWS:
        return 1.0
    rng, parts = np.random.default_rng(0), np.split(first, [len(first) // 4])
    if not all(weights[part].any() for part in parts):
        return 1.0
    tested, fitted = (
        points[rng.choice(part, count, p=weights[part] / weights[part].sum())]
        for part, count in zip(parts, (TESTED_DRAWS, FITTED_DRAWS), strict=True)
    )
    halved_squares = cdist(tested, fitted, "sqeuclidean") / 2
    nearest = halved_squares.min(axis=1)
    further = (halved_squares - nearest[:, None]).astype(np.float32)
    log_densities = [
        np.log(np.exp(-np.minimum(further / factor**2, 60)).sum(axis=1) / factor**2)
        - nearest / factor**2
        for factor in NARROWINGS.tolist()
    ]
    gains = np.logaddexp(log_densities - log_densities[0], np.log(STRAY_SHARE)).mean(axis=1)
    return float(NARROWINGS[gains.argmax()]) if gains.max() > LEAST_GAIN else 1.0
