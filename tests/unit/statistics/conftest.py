from itertools import count

import numpy as np
import pytest
from scipy import ndimage

from cosmili.statistics import options

KINDS = {
    "power": options.PowerOptions,
    "moments": options.MomentsOptions,
    "histogram": options.HistogramOptions,
    "peaks": options.PeaksOptions,
    "wavelets": options.WaveletsOptions,
}


@pytest.fixture(scope="session")
def built_in(tmp_path_factory):
    """The options of a statistic by its name, with a mask given as an array."""
    folder, numbers = tmp_path_factory.mktemp("masks"), count()

    def make(name, mask=None, **settings):
        if isinstance(mask, np.ndarray):
            np.save(path := folder / f"{next(numbers)}.npy", mask)
            mask = path
        return KINDS[name](name=name, mask=mask, **settings)

    return make


@pytest.fixture(scope="session")
def measured(built_in):
    """A statistic of some rows, which must have the shape that `check` foretold."""

    def measure(name, rows, **settings):
        statistic, shape = built_in(name, **settings), rows.shape[1:]
        values = statistic.build(shape)(rows)
        assert values.shape == (len(rows), *statistic.check(shape))
        assert values.dtype == np.float64
        return values

    return measure


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def scipy_smoothed():
    """One channel, averaged over its observed pixels in real space."""

    def smooth(values, width, mask=None, periodic=True):
        mask = np.ones(values.shape) if mask is None else 1.0 * mask
        mode = "wrap" if periodic else "constant"
        total, weight = (
            ndimage.gaussian_filter(a, width, mode=mode, truncate=6) for a in (values * mask, mask)
        )
        return total / np.where(weight > 0, weight, 1)

    return smooth
