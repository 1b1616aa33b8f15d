from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import stats


@pytest.mark.parametrize(
    ("sides", "masked", "periodic"),
    [
        ((41,), False, False),
        ((16, 21), False, True),
        ((9, 12, 8), True, True),
        ((20, 17), True, False),
    ],
)
def test_moments_agree_with_scipy(measured, scipy_smoothed, rng, sides, masked, periodic):
    maps = rng.lognormal(size=(3, *sides)) + rng.lognormal(size=sides)
    mask = rng.uniform(size=sides) > 0.3 if masked else None
    seen = mask if masked else np.ones(sides, bool)
    expected = [maps[:, seen].mean(axis=1)]
    for width in 0, 0.7, 2:
        smooth = np.array([scipy_smoothed(m, width, mask, periodic)[seen] for m in maps])
        z = stats.zscore(smooth, axis=1)
        expected += [
            np.cov(smooth, bias=True)[np.triu_indices(3)],
            [np.mean(a * b * c) for a, b, c in combinations_with_replacement(z, 3)],
            stats.kurtosis(smooth, axis=1),
        ]
    values = measured("moments", maps[None], mask=mask, periodic=periodic, smoothing=[0, 0.7, 2])
    np.testing.assert_allclose(values[0], np.concatenate(expected), rtol=1e-9)


def test_cumulants_of_each_channel(measured, rng):
    maps = rng.gamma(2, size=(2, 16, 16))
    settings = {"smoothing": 0, "cross": False, "mean": False, "standardised": False}
    second, third, fourth = (stats.moment(maps, n, axis=(1, 2)) for n in (2, 3, 4))
    expected = np.concatenate([second, third, fourth - 3 * second**2])
    np.testing.assert_allclose(measured("moments", maps[None], **settings)[0], expected)


def test_each_channel_may_have_weights_of_its_own(measured, rng):
    maps = rng.gamma(2, size=(2, 16, 16))
    mask = rng.uniform(size=maps.shape) * (rng.uniform(size=maps.shape) > 0.3)
    means = np.average(maps, (1, 2), mask)
    (a, b), (u, v) = maps - means[:, None, None], mask
    values = measured("moments", maps[None], mask=mask, smoothing=0, standardised=False)[0]
    terms = [
        (a * a, u),
        (a * b, np.sqrt(u * v)),
        (b * b, v),
        (a**3, u),
        (a * a * b, np.cbrt(u * u * v)),
    ]
    np.testing.assert_allclose(values[:7], [*means, *(np.average(x, weights=w) for x, w in terms)])
