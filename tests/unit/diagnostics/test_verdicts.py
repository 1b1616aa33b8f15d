import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.accuracy.planted_faults import planted_run
from cosmili.core.chain import Chain
from cosmili.core.marginals import Logarithmic, Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.agreement import check_against_reference, check_members
from cosmili.diagnostics.calibration import information_gain, truth_ranks
from cosmili.diagnostics.edges import check_edges
from cosmili.diagnostics.findings import tail_probability, worst
from cosmili.diagnostics.local import LocalTest
from cosmili.diagnostics.predictive import goodness_of_fit


def verdict(outcome):
    return worst(finding.verdict for finding in outcome.findings)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("narrow", "too narrow"),
        ("shifted", "too high"),
        ("prior", "ignores information"),
        ("distorted", "do not look like"),
    ],
)
def test_planted_faults_fail_for_the_right_reason(fault, words):
    result = planted_run(fault, seed=1000)
    assert result["verdict"] == "fail"
    assert any(words in reason for reason in result["reasons"])


def test_correct_posteriors_pass():
    verdicts = [planted_run("none", seed)["verdict"] for seed in range(1000, 1006)]
    assert verdicts.count("pass") >= 5


def test_ranks_are_uniform_even_with_ties():
    rng = np.random.default_rng(0)
    assert stats.kstest(truth_ranks(rng.integers(3, size=(3000, 9)), rng), "uniform").pvalue > 0.01


def test_information_gain_of_a_gaussian():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(2000, 1, 2)) * np.sqrt([0.99, 0.75]) + rng.normal(
        size=(2000, 201, 2)
    ) * [0.1, 0.5]
    assert information_gain(latent) == pytest.approx(-np.log(0.1 * 0.5), abs=0.06)


def test_the_local_test_sees_a_fault_only_where_it_is():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(250, 1, 2))
    latent = centres + 0.1 * rng.normal(size=(250, 201, 2))
    latent[:, 0, 1] += 0.1 * (centres[:, 0, 0] > 0.5)
    test = LocalTest(latent, rng)
    assert verdict(test.check(np.array([1.5, 0]))) == "fail"
    assert verdict(test.check(np.array([-1.5, 0]))) == "pass"


@given(chi_square=st.floats(8, 35), scale=st.sampled_from([1e-200, 1, 1e30]))
def test_the_goodness_of_fit_is_that_of_chi_square_for_gaussian_data(chi_square, scale):
    rng = np.random.default_rng(0)
    mixing = scale * (np.eye(20) + 0.3 * np.tri(20))
    x = np.full(20, np.sqrt(chi_square / 20)) @ mixing
    found = goodness_of_fit(x, rng.normal(size=(2000, 20)) @ mixing)
    # A covariance from 2,000 rows leaves a chi-square uncertain by 3%.
    assert stats.chi2(20).isf(found) == pytest.approx(chi_square, rel=0.1)


def test_extrapolated_tails_raise_no_more_false_alarms_than_they_claim():
    draws = np.random.default_rng(0).pareto(2, size=(5000, 51)) + 1
    p_values = np.array([tail_probability(row[0], row[1:]) for row in draws])
    assert 0.001 < (p_values < 0.005).mean() < 0.009


@pytest.mark.parametrize(
    ("peak", "sd", "expected"),
    [(1.1, 0.05, "warn"), (1, 0.004, "warn"), (0.8, 0.05, "pass"), (1, 2, "pass")],
)
def test_edges(peak, sd, expected):
    theta = stats.truncnorm(-peak / sd, (1 - peak) / sd, peak, sd).rvs((5000, 1), random_state=0)
    chain = Chain(theta, np.ones(5000), np.zeros(5000))
    assert verdict(check_edges(chain, Prior({"a": Uniform(0, 1)}))) == expected


@pytest.mark.parametrize("marginal", [Normal(0, 1, -5, 5), Logarithmic(Normal(0, 2))])
def test_the_tail_of_a_prior_is_not_its_edge(marginal):
    prior = Prior({"a": marginal})
    theta = prior.from_latent(np.random.default_rng(0).normal(-2.5, 0.4, (5000, 1)))
    assert verdict(check_edges(Chain(theta, np.ones(5000), np.zeros(5000)), prior)) == "pass"


@pytest.mark.parametrize(
    ("ours", "expected"),
    [((0.1, 1.05), "pass"), ((0.3, 1), "warn"), ((-0.5, 1), "fail"), ((0, 0.7), "fail")],
)
def test_agreement(ours, expected):
    assert verdict(check_against_reference({"a": ours}, {"a": (0, 1)}, "exact")) == expected


def test_members_that_disagree_warn():
    assert verdict(check_members({"a": (0, 1)}, [{"a": (-0.1, 1)}, {"a": (0.1, 1)}])) == "pass"
    assert verdict(check_members({"a": (0, 1)}, [{"a": (-0.6, 0.8)}, {"a": (0.6, 0.8)}])) == "warn"
