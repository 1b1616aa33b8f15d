"""Histograms and peak counts."""

import numpy as np
import pytest
from scipy import ndimage, stats

CASES = pytest.mark.parametrize(
    ("sides", "masked", "periodic", "unit"),
    [
        ((301,), False, False, "sigma_edges"),
        ((40, 33), True, True, "edges"),
        ((16, 13, 18), True, False, "sigma_edges"),
    ],
)
EDGES, WIDTHS = [-1.5, -0.2, 0.4, 0.9, 1.4, 2.5], [0, 0.8]


@pytest.fixture
def case(measured, scipy_smoothed, rng, sides, masked, periodic, unit):
    """A function that measures two channels, their heights by smoothing, and their masks."""
    maps = rng.normal(0.5, 1.5, (2, *sides))
    seen = rng.uniform(size=maps.shape) > 0.03 * masked
    settings = {"mask": seen if masked else None, "periodic": periodic, unit: EDGES}

    def heights(channel, width, mask):
        smooth = scipy_smoothed(channel, width, mask, periodic)
        return smooth if unit == "edges" else (smooth - smooth[mask].mean()) / smooth[mask].std()

    return (
        lambda name, **more: measured(name, maps[None], smoothing=WIDTHS, **settings, **more)[0],
        [[heights(m, w, mask) for m, mask in zip(maps, seen, strict=True)] for w in WIDTHS],
        seen,
    )


@CASES
def test_histograms_agree_with_numpy(case):
    measure, heights, seen = case
    expected = [
        np.histogram(channel[mask], EDGES)[0] / mask.sum()
        for channels in heights
        for channel, mask in zip(channels, seen, strict=True)
    ]
    np.testing.assert_allclose(measure("histogram"), np.ravel(expected))


@CASES
def test_peaks_and_minima_agree_with_scipy(case, periodic, unit):
    measure, heights, seen = case
    mode, expected = "wrap" if periodic else "constant", []
    for channels in heights:
        for sign in 1, -1:
            for channel, mask in zip(channels, seen, strict=True):
                found = sign * channel == ndimage.maximum_filter(sign * channel, 3, mode=mode)
                found &= ndimage.minimum_filter(mask, 3, mode=mode)
                expected.append(np.histogram(channel[found] * (unit == "edges" or sign), EDGES)[0])
    assert np.sum(expected) > 100
    np.testing.assert_array_equal(measure("peaks", minima=True), np.ravel(expected))


def test_a_gaussian_field_has_a_normal_histogram(measured, rng):
    shares = measured("histogram", rng.normal(size=(40, 96, 96)), smoothing=1).mean(axis=0)
    np.testing.assert_allclose(shares, np.diff(stats.norm.cdf(np.linspace(-3, 3, 13))), rtol=0.08)


def test_a_gaussian_field_has_the_density_of_peaks_of_longuet_higgins(measured, rng):
    counts = measured("peaks", rng.normal(size=(40, 128, 128)), smoothing=3, sigma_edges=[-9, 9])
    # n = σ2² / (8π √3 σ1²), and that ratio of spectral moments is 2 / width² for white noise.
    assert counts.mean() == pytest.approx(128**2 * 2 / 3**2 / (8 * np.pi * 3**0.5), rel=0.04)


def test_counts_on_an_edge_fall_in_the_bin_above_and_weights_count(measured, rng):
    counts, mask = rng.poisson(1.3, (20, 15, 15)), rng.uniform(size=(15, 15))
    shares = measured("histogram", counts, mask=mask, smoothing=0, edges=[0, 1, 2, 3])
    expected = [[mask[row == n].sum() / mask.sum() for n in range(3)] for row in counts]
    np.testing.assert_allclose(shares, expected)


def test_empty_regions_hold_no_peaks(measured):
    counts = np.zeros((1, 64, 64), int)
    counts[0, [5, 40], [9, 63]] = 1, 3
    assert measured("peaks", counts, smoothing=[0, 1, 2], sigma_edges=[-99, 99]).tolist() == [
        [2] * 3
    ]
