import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import qmc

from cosmili.core.designs import design_rows, permute
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.core.seeds import row_seeds

CUBE = Prior({name: Uniform(0, 1) for name in "abc"})
CUT = Prior({"a": Normal(0, 1, 0, 1), "b": Normal(0, 1, -1, 0.5)}, [("ab", [[1, 0.7], [0.7, 1]])])


def test_seeds_are_the_published_splitmix64_sequence():
    assert row_seeds(0, np.arange(2)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@given(count=st.integers(1, 3000), seed=st.integers(0, 2**64 - 1))
def test_permute_is_a_permutation(count, seed):
    assert sorted(permute(np.arange(count), count, seed)) == list(range(count))


@pytest.mark.parametrize("kind", ["latin-hypercube", "sobol", "random"])
@given(count=st.integers(2, 300), share=st.floats(0, 1), seed=st.integers(0, 99))
def test_rows_do_not_depend_on_the_split(kind, count, share, seed):
    split = 1 + int(share * (count - 2))
    parts = [
        design_rows(CUT, kind, count, rows, seed) for rows in (range(split), range(split, count))
    ]
    theta, seeds = design_rows(CUT, kind, count, range(count), seed)
    np.testing.assert_array_equal(np.vstack([part[0] for part in parts]), theta)
    np.testing.assert_array_equal(np.hstack([part[1] for part in parts]), seeds)
    assert CUT.contains(theta).all()


def test_a_hypercube_fills_every_stratum_with_independent_columns():
    theta, seeds = design_rows(CUBE, "latin-hypercube", 20_000, range(20_000), 5)
    assert (np.arange(20_000) == np.sort((20_000 * theta).astype(int), axis=0).T).all()
    correlations = np.corrcoef(np.column_stack([theta, np.arange(20_000)]).T) - np.eye(4)
    assert np.abs(correlations).max() < 0.03
    assert len(set(seeds)) == 20_000


def test_sobol_is_more_even_than_a_hypercube_and_that_than_random_points():
    kinds = ("sobol", "latin-hypercube", "random")
    gaps = [qmc.discrepancy(design_rows(CUBE, kind, 512, range(512), 1)[0]) for kind in kinds]
    assert gaps == sorted(gaps)
