"""Wrong observations, crashed rows and grids, in small imported suites."""

import numpy as np
import pytest

from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.baseline import Baseline
from cosmili.diagnostics.evidence import examine
from cosmili.diagnostics.findings import worst
from cosmili.diagnostics.residuals import EXCESS, Residuals
from cosmili.diagnostics.strays import find_strays
from cosmili.estimators.design.learned import learn_design
from cosmili.methods.neural.evidence import amortised_evidence
from cosmili.report.tables import departure
from cosmili.storage.shards import new_shard

PRIOR = Prior({"a": Uniform(0, 1), "b": Uniform(0, 1)})
NOISES = {
    "gaussian": lambda s, k, rng: rng.normal(s, 0.1),
    "multiplicative": lambda s, k, rng: np.exp(rng.normal(s - 5 * k, 0.05)),
    "heteroscedastic": lambda s, k, rng: rng.normal(s, 0.01 * np.exp(2 * s[:, :1])),
    "poisson": lambda s, k, rng: 1.0 * rng.poisson(np.exp(2 * s + 2 - 10 * k)),
    "student": lambda s, k, rng: s + 0.1 * rng.standard_t(3, s.shape),
}


def suite(count, values=20, noise="multiplicative", seed=0):
    rng, k = np.random.default_rng(seed), np.linspace(0, 1, values)
    theta = rng.random((count, 2))
    return theta, NOISES[noise](2 * theta[:, :1] + (2 * theta[:, 1:] - 1) * k, k, rng)


def named(theta):
    return {"a": theta[..., 0], "b": theta[..., 1]}


def verdict(outcome):
    return worst(finding.verdict for finding in outcome.findings)


@pytest.mark.parametrize(("count", "values"), [(30, 20), (45, 20), (150, 800)])
def test_one_wrong_value_fails_and_is_named(count, values):
    theta, x = suite(count + 1, values)
    baseline = Baseline(PRIOR.to_latent(theta[1:]), x[1:])
    assert baseline.check_support(x[0]).figures["excess"] < EXCESS.warn
    x[0, 6] *= 20
    (finding,) = baseline.check_support(x[0]).findings
    assert finding.verdict == "fail"
    assert "Value 7 stands out" in finding.reason


@pytest.mark.parametrize(("count", "expected"), [(10, "warn"), (39, "warn"), (40, "pass")])
def test_too_few_simulations_for_a_p_value_are_not_passed_in_silence(count, expected):
    theta, x = suite(count)
    assert verdict(Baseline(theta, x).check_support(np.median(x, axis=0))) == expected


@pytest.mark.parametrize("noise", NOISES)
def test_correct_data_seldom_raise_an_alarm(noise):
    ratios = []
    for seed, count in enumerate([30, 30, 60, 200]):
        theta, x = suite(count + 75, noise=noise, seed=seed)
        assert not np.any(find_strays(theta[:count], x[:count]))
        residuals = Residuals(x[:count], 2)
        ratios += [residuals.excess(row).ratio for row in x[count:]]
    assert np.mean(np.array(ratios) > EXCESS.warn) <= 0.01
    assert max(ratios) < EXCESS.fail


def test_a_first_count_or_a_rounded_constant_is_no_surprise():
    x = np.column_stack([suite(50, noise="poisson")[1], np.zeros(50), np.full(50, 1 / 3)])
    residuals, usual = Residuals(x, 2), np.median(x, axis=0)[:-2]
    assert residuals.excess(np.append(usual, [1, 0.333])).ratio < 1
    assert residuals.excess(np.append(usual, [100, 0.333])).value == 20
    assert residuals.excess(np.append(usual, [0, 0.4])).value == 21
    assert Residuals(np.ones((20, 3)), 1).excess(np.ones(3)).ratio == 0


@pytest.mark.parametrize(
    ("rows", "spoil"),
    [
        ([3, 50, 70], np.zeros_like),
        ([3], lambda x: np.full_like(x, -99)),
        ([3, 50], lambda x: x[0]),
        ([3], lambda x: 1000 * x),
        ([3, 9], lambda x: x / 1e6),
        ([3], lambda x: x + 1e6 * (np.arange(20) == 4)),
    ],
)
def test_crashed_rows_are_found(rows, spoil):
    theta, x = suite(100)
    x[rows] = spoil(x[rows])
    assert np.flatnonzero(np.any(find_strays(theta, x), axis=0)).tolist() == rows


def test_empty_counts_and_a_line_given_twice_have_not_crashed():
    theta, x = suite(200)
    theta[1], x[1] = theta[0], x[0]
    counts = 1.0 * np.random.default_rng(0).poisson(x * theta[:, :1])
    assert 2 < (~counts.any(axis=1)).sum() < 40
    assert not np.any([find_strays(theta, x), find_strays(theta, counts)])


def test_crashed_rows_are_named_as_in_the_files_and_hide_no_wrong_data(tmp_path):
    theta, x = suite(101)
    theta[:, 0] /= 2
    wrong = x[100] * np.where(np.arange(20) == 6, 20, 1)
    x[[17, 90]], x[40], x[5] = 0, 1000 * x[40], np.nan
    rows, path = np.random.default_rng(0).permutation(100), tmp_path / "imported.zarr"
    with new_shard(path, theta[rows], rows, {"outside_prior": 0}) as shard:
        shard.append(x[rows])
    np.savez(tmp_path / "draws.npz", log_posterior=[])
    evidence = amortised_evidence(
        method="m",
        draws=tmp_path / "draws.npz",
        members=[],
        training=[path],
        compression=None,
        priors=type("Priors", (), {"training": PRIOR}),
        columns=named,
        seed=0,
    )
    (finding,) = evidence.suite.findings
    assert finding.verdict == "warn"
    assert "rows 18 and 91 are constant or identical, and row 41 lies far" in finding.reason
    assert verdict(evidence.baseline.check_support(wrong)) == "fail"
    results = {"m": {"diagnostics": {"suite": evidence.suite.figures}}}
    assert departure(results) == "a is distributed differently"


def grid(low, high):
    return np.stack(np.meshgrid(*[np.linspace(low, high, 15)] * 2), axis=-1).reshape(-1, 2)


def test_only_a_grid_over_the_whole_prior_follows_it():
    assert learn_design(PRIOR.to_latent(grid(0, 1)), PRIOR) is None
    assert learn_design(PRIOR.to_latent(grid(0, 0.7)), PRIOR) is not None


def test_truths_on_a_bound_are_left_out_of_calibration(tmp_path):
    rng, truth = np.random.default_rng(0), grid(0, 1)
    x = rng.normal(truth, 0.02)
    draws = np.abs(1 - np.abs(1 - rng.normal(x[:, None], 0.02, (len(x), 100, 2))))
    theta = np.concatenate([truth[:, None], draws], axis=1)
    np.savez(tmp_path / "d.npz", theta=theta, log_posterior=-((theta - x[:, None]) ** 2).sum(-1))
    for prior, count in (PRIOR, 13 * 13), (Prior({"a": Uniform(0, 1), "b": Normal(0, 1)}), 13 * 15):
        baseline = Baseline(prior.to_latent(truth), x)
        calibration = examine(tmp_path / "d.npz", x, baseline, prior, named, rng).calibration
        assert calibration.figures["held_out"] == count
        assert verdict(calibration) == "pass" or prior is not PRIOR
