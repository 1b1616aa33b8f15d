"""Where the prior of each column ends, once it is derived or cut by constraints."""

from collections.abc import Callable

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.bounds import Ends
from cosmili.core.prior import Prior

DRAWS, REACHES = 20_000, (10**7, 10**12)
NEGLIGIBLE = 1e-3  # of the way from an end to the median


def find_ends(prior: Prior, columns: Callable[[Array], dict[str, Array]]) -> dict[str, Ends]:
    """The lowest and highest value of each column under the prior, or None for an open side.

    An end that moves with the number of draws is only the thinning of a tail, and so is open.
    """
    drawn, spans = prior.draw(DRAWS, np.random.default_rng(0)), map(prior.span, REACHES)
    near, far = (columns(np.vstack([drawn, each[prior.satisfies(each)]])) for each in spans)
    found = {}
    for name, values in near.items():
        if np.isfinite(values[:DRAWS]).any():
            median = np.nanmedian(values[:DRAWS])
            low, high = (_end(f(values), f(far[name]), median) for f in (np.nanmin, np.nanmax))
            found[name] = low, high
    return found


def _end(near: float, far: float, median: float) -> float | None:
    slack = NEGLIGIBLE * abs(median - near)
    if not (np.isfinite(near) and abs(far - near) <= slack):
        return None
    # Draws only approach an edge such as that of a - b > 0.
    return 0.0 if abs(far) < slack and far * median > 0 else float(far)
