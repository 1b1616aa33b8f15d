"""Constraints, best fits and tensions, against closed forms."""

import re

import numpy as np
import pytest
from scipy import stats

from cosmili.core.chain import Chain
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.limits import constraint
from cosmili.readers.chain_formats import Draws
from cosmili.report.tables import cell
from cosmili.report.tension import independent, tension
from cosmili.sampling.best_fit import best_fit, chi_square

ONES = np.ones(20_000)
LEVELS = (np.arange(len(ONES)) + 0.5) / len(ONES)


def quoted(found):
    return cell({"constraints": {"a": found}, "diagnostics": {"sampler": {"ess": 1e4}}}, "a")


@pytest.mark.parametrize("unit", [1, 1e-46])
def test_a_skewed_posterior_has_its_mode_and_shortest_interval(unit):
    found = constraint(unit * stats.gamma(4).ppf(LEVELS), ONES, (0, None))
    assert found["mode"] / unit == pytest.approx(3, abs=0.1)
    np.testing.assert_allclose(np.array(found["hpd_68"]) / unit, [1.553, 5.149], atol=0.05)
    assert "upper_95" not in found
    assert re.fullmatch(r"\(?4.0 \+1.[12] −2.[45](\)e-46)?", quoted(found))


def test_a_posterior_at_a_bound_has_a_limit_and_a_flat_one_none():
    values = stats.expon.ppf(LEVELS)
    found = constraint(values, ONES, (0, 50))
    assert quoted(found | {"at_physical_bound": True}) == "< 3.00 (95%)"
    assert constraint(-values, ONES, (-50, 0))["lower_95"] == pytest.approx(-2.996, abs=0.01)
    assert not {"upper_95", "lower_95"} & constraint(LEVELS, ONES, (0, 1)).keys()


def test_an_angle_is_averaged_on_the_circle():
    angles = stats.norm(-0.02, 0.2).ppf(LEVELS) % (2 * np.pi)
    assert quoted(constraint(angles, ONES, (0, 2 * np.pi), periodic=True)) == "-0.02 ± 0.20"


def test_the_best_fit_and_its_chi_square_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    design, x = rng.normal(size=(40, 8)), rng.normal(size=40)
    prior = Prior({f"a{i}": Uniform(-3, 3) if i else Normal(0, 100) for i in range(8)})
    solution, (least,), *_ = np.linalg.lstsq(design, x)
    theta = rng.multivariate_normal(solution, np.linalg.inv(design.T @ design), 500)

    def likelihood(theta, x=x):
        return stats.norm.logpdf(x, theta @ design.T).sum(axis=-1)

    chain = Chain(theta, np.ones(500), likelihood(theta) + prior.log_density(theta))
    best = best_fit(chain, likelihood, prior)
    np.testing.assert_allclose(best, solution, atol=0.005)
    replicas = rng.normal(design @ best, size=(1000, 40))
    assert chi_square(lambda x: likelihood(best, x), x, replicas) == pytest.approx(least, abs=0.05)
    assert chi_square(lambda x: -np.abs(x).sum(axis=-1), x, replicas) is None


@pytest.mark.parametrize(("size", "distance"), [(1, 0.5), (2, 3), (4, 5.5)])
def test_the_tension_of_gaussians(size, distance):
    rng, names = np.random.default_rng(size), list("abcd"[:size])
    mixing, rows = rng.normal(size=(size, size)), rng.normal(size=(2, len(ONES), size))
    rows[0, :, 0] += distance * np.sqrt(2)
    chains = [Draws(dict(zip(names, (each @ mixing).T, strict=True)), ONES) for each in rows]
    exact = stats.norm.isf(stats.chi2.sf(distance**2, size) / 2)
    assert tension(*chains, names) == pytest.approx(exact, abs=0.1)


def test_the_tension_of_a_skewed_posterior_is_not_that_of_its_moments():
    """Gamma(3) has the same density at 0.105 as at 9."""
    rng = np.random.default_rng(0)
    skewed, sharp = rng.gamma(3, size=len(ONES)), rng.normal(9, 0.01, len(ONES))
    exact = stats.norm.isf((stats.gamma(3).sf(9) + stats.gamma(3).cdf(0.105)) / 2)
    found = tension(Draws({"a": skewed}, ONES), Draws({"a": sharp}, ONES), ["a"])
    assert found == pytest.approx(exact, abs=0.15)


def test_a_parameter_that_follows_from_others_is_left_out_of_the_tension():
    matter, sigma8, h = np.random.default_rng(0).uniform(0.2, 0.9, (3, len(ONES)))
    values = {"m": matter, "s": sigma8, "S8": sigma8 * np.sqrt(matter / 0.3), "h": h}
    assert independent([Draws(values, ONES)], list(values)) == ["m", "s", "h"]


def test_a_flat_posterior_is_quoted_without_a_lopsided_interval():
    values = np.random.default_rng(0).uniform(0, 1, 20_000)
    found = constraint(values, 1 + 0.1 * values, (0, 1))
    result = {"constraints": {"a": found}, "diagnostics": {"sampler": {"ess": 20_000}}}
    assert cell(result, "a") == "0.51 ± 0.29"
