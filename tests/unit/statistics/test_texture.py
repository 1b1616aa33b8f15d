"""The default statistics of a map, and what counts as one."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmili.core.parts import Layout
from cosmili.diagnostics.predictive import fit_of_groups
from cosmili.statistics.description import Description
from cosmili.statistics.options import TextureOptions

CENTRE, SIZE, SKEW, CURVATURE = 1, 2, 3, 4  # places in the texture of one channel
RNG = np.random.default_rng(0)


@cache
def texture(shape):
    return TextureOptions(name="texture").build(shape)


def gaussian(count, sides, slope=2.0):
    """Of unit variance in each map, and zero mean."""
    axes = tuple(range(1, len(sides) + 1))
    k = np.sqrt(sum(each**2 for each in np.ix_(*map(np.fft.fftfreq, sides))))
    white = np.fft.fftn(np.random.default_rng(1).normal(size=(count, *sides)), axes=axes)
    maps = np.fft.ifftn(white * np.where(k > 0, k, np.inf) ** (-slope / 2), axes=axes).real
    return maps / maps.std(axis=axes, keepdims=True)


@pytest.mark.parametrize("sides", [(48, 48), (14, 14, 14)])
@pytest.mark.parametrize("skew", [-0.4, 0.05, 1.5])
def test_the_logarithm_of_a_lognormal_field_is_found(sides, skew):
    found = texture(sides)(3 * np.expm1(skew * gaussian(30, sides)) / skew)
    assert found[:, SKEW].mean() == pytest.approx(skew, abs=0.015)
    assert found[:, SKEW].std() < 0.03
    assert np.exp(found[:, SIZE]).mean() == pytest.approx(3, rel=0.01)
    assert found[:, CURVATURE].mean() == pytest.approx(skew / 3, abs=0.005)


@given(st.integers(-25, 25), st.floats(-1e6, 1e6))
def test_units_and_offsets_move_only_the_amplitudes(power, offset):
    maps, unit = np.exp(0.5 * gaussian(2, (48, 48))), 10.0**power
    plain, moved = texture((48, 48))(maps), texture((48, 48))(unit * (maps + offset))
    np.testing.assert_allclose(moved[:, SIZE], plain[:, SIZE] + np.log(unit), atol=1e-3)
    np.testing.assert_allclose(moved[:, CENTRE] / unit - offset, plain[:, CENTRE], atol=1e-3)
    np.testing.assert_allclose(moved[:, -50:], plain[:, -50:], atol=2e-3)


def test_empty_and_sparse_maps_are_no_failures_but_nan_is():
    maps = np.zeros((4, 48, 48))
    maps[1, 3, 3], maps[2], maps[3, 5, 5] = 1, RNG.poisson(0.05, (48, 48)), np.nan
    assert np.isfinite(texture((48, 48))(maps)).all(axis=1).tolist() == [True, True, True, False]


def described(rows):
    return Description.of(Layout.whole(rows.shape[1:]), {"x": rows})


def test_pixels_that_never_vary_are_masked_whatever_an_observation_holds_there():
    seen = RNG.random((24, 24)) > 0.2
    description, observed = described(gaussian(40, (24, 24)) * seen), gaussian(1, (24, 24))
    np.testing.assert_array_equal(
        description.texture("x", observed), description.texture("x", observed * seen)
    )


@pytest.mark.parametrize(
    ("rows", "is_map"),
    [
        (RNG.normal(size=(60, 8, 13)), True),
        (RNG.normal(size=(60, 16, 16, 3)), True),
        (RNG.normal(size=(60, 32, 32)) + RNG.normal(size=(60, 1, 1)) * np.arange(32), True),
        (RNG.normal(1, 0.1, (60, 55, 20)) * np.geomspace(1, 1e3, 20), False),
        (RNG.normal(1, 0.1, (60, 15, 20)) * np.linspace(1, 3, 20), False),
        (RNG.normal(size=(60, 3, 500)), False),
    ],
    ids=["noise", "channels last", "template", "steep spectra", "small table", "series"],
)
def test_what_counts_as_a_map(rows, is_map):
    assert bool(described(rows).maps) == is_map


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        (lambda x: x, False),
        (lambda x: x.round(3), False),
        (lambda x: x * (np.arange(24) > 1), True),
        (lambda x: x + 0.15 * RNG.normal(size=x.shape), True),
    ],
    ids=["none", "rounded", "a mask", "more noise"],
)
def test_a_few_replicas_show_a_fault_in_one_group_of_a_maps_statistics(fault, found):
    maps = gaussian(101, (24, 24), slope=3)
    description = described(maps[1:])
    x, rows = (description.for_tests({"x": each})["x"] for each in (fault(maps[:1]), maps[1:]))
    groups = [np.arange(x.size)[group] for group in description.groups("x")]
    assert (fit_of_groups(x[0], rows, groups) < 0.05) == found
