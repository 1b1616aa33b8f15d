"""What every built-in statistic promises, with no settings."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.parametrize("name", ["power", "moments", "histogram", "peaks", "wavelets"])

SEEDS = st.integers(0, 2**32 - 1)
SERIES, MAP, BOX = (25,), (2, 16, 19), (8, 9, 10)


@pytest.fixture(scope="module")
def default(built_in):
    return cache(lambda name, shape: built_in(name).build(shape))


def drawn(seed, shape, rows=1):
    return np.random.default_rng(seed).gamma(3, size=(rows, *shape))


def assert_same(name, values, expected):
    np.testing.assert_allclose(values, expected, rtol=1e-5 if name == "wavelets" else 1e-8)


@pytest.mark.parametrize("shape", [MAP, BOX])
@given(seed=SEEDS, axis=st.sampled_from([-1, -2]), shift=st.integers(0, 19), flip=st.booleans())
def test_shifts_and_flips_change_nothing(default, name, shape, seed, axis, shift, flip):
    rows, measure = drawn(seed, shape), default(name, shape)
    moved = np.roll(np.flip(rows, axis) if flip else rows, shift, axis)
    assert_same(name, measure(moved), measure(rows))


@given(seed=SEEDS)
def test_the_order_of_channels_only_orders_the_values(default, name, seed):
    rows, measure = drawn(seed, MAP), default(name, MAP)
    assert_same(name, np.sort(measure(rows[:, ::-1])), np.sort(measure(rows)))


@given(seed=SEEDS, exponent=st.integers(-30, 30))
def test_values_scale_with_a_power_of_the_unit(default, name, seed, exponent):
    rows, measure = drawn(seed, SERIES).astype(np.float32), default(name, SERIES)
    unit = 2.0 ** round(exponent * np.log2(10))
    powers = {"power": 2, "moments": [1, *2 * [2, 0, 0]], "wavelets": [1, 1, 0]}.get(name, 0)
    assert_same(name, measure(rows * unit), measure(rows) * unit ** np.array(powers))


def test_a_large_offset_costs_no_digits(default, name):
    rows, measure = np.round(drawn(0, BOX) * 1000), default(name, BOX)
    kept = slice(name == "moments", None)
    assert_same(name, measure(rows + 1e15)[:, kept], measure(rows)[:, kept])


@given(seed=SEEDS, count=st.integers(1, 70), spoiler=st.sampled_from([np.nan, np.inf, -np.inf]))
def test_a_row_depends_on_no_other_and_a_faulty_one_is_nan(default, name, seed, count, spoiler):
    rows, measure = drawn(seed, MAP, count + 1), default(name, MAP)
    rows[0, 1, seed % 16, 3] = spoiler
    values = measure(rows)
    assert np.isnan(values[0]).all()
    np.testing.assert_array_equal(values[-1], measure(rows[-1:])[0])


@pytest.mark.parametrize("dtype", ["u1", "i8", ">f4", "f2"])
def test_the_type_of_the_numbers_does_not_matter(default, name, dtype):
    counts, measure = np.round(drawn(0, BOX)), default(name, BOX)
    assert_same(name, measure(counts.astype(dtype)), measure(counts))


def test_a_constant_map_has_no_fluctuations(default, name):
    values = default(name, BOX)(np.full((1, *BOX), 0.1))[0]
    assert values[values != 0].tolist() == {"moments": [0.1], "histogram": [1]}.get(name, [])


def test_masked_pixels_are_ignored(built_in, name):
    rows, mask = drawn(0, SERIES).repeat(3, axis=0), np.arange(25) % 6 > 0
    rows[1, ~mask] = np.nan
    rows[2, 1] = np.inf
    values = built_in(name, mask=mask).build(SERIES)(rows)
    assert np.isfinite(values[0]).all()
    np.testing.assert_array_equal(values[1], values[0])
    assert np.isnan(values[2]).all()


@pytest.mark.parametrize("shape", [MAP, BOX])
def test_no_default_value_is_constant(default, name, shape):
    values = default(name, shape)(np.random.default_rng(0).normal(size=(500, *shape)))
    assert np.all(values.std(axis=0) > 1e-3 * abs(values).max(axis=0))
