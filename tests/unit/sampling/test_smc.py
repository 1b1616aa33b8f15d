import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cosmili.core.errors import InputError
from cosmili.core.marginals import Logarithmic, Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.sampling.smc import QUICK, THOROUGH, sample


def box(dimensions):
    return Prior({f"t{i}": Uniform(-1, 1) for i in range(dimensions)})


def run(log_likelihood, prior, draws=4000, seed=0, **options):
    """One chain, for a likelihood of theta."""
    rngs = [np.random.default_rng(seed)]
    (chain,) = sample(
        lambda latent, _: log_likelihood(prior.from_latent(latent)),
        prior,
        rngs,
        draws=draws,
        **options,
    )
    return chain


def test_a_conjugate_posterior_with_a_fixed_and_a_tiny_parameter():
    prior = Prior({"rate": Logarithmic(Normal(-20, 1)), "fixed": 3.0, "h": Normal(70, 5)})

    def log_likelihood(theta):
        rate = stats.norm.logpdf(-18, np.log(theta[..., 0]), 0.5)
        return rate + stats.norm.logpdf(61, theta[..., 2], 1)

    chain = run(log_likelihood, prior, draws=10_001)
    rate, h = stats.norm(-18.4, 0.2**0.5), stats.norm(1595 / 26, (25 / 26) ** 0.5)
    assert chain.theta.shape == (10_001, 3)
    assert stats.kstest(np.log(chain.theta[:, 0]), rate.cdf).statistic < 0.02
    assert stats.kstest(chain.theta[:, 2], h.cdf).statistic < 0.02
    assert (chain.theta[:, 1] == 3).all()
    assert len(np.unique(chain.theta[:, 0])) > 9900

    evidence = stats.norm.logpdf([-18, 61], [-20, 70], np.sqrt([1.25, 26])).sum()
    log_rate = np.log(chain.theta[:, 0])
    density = rate.logpdf(log_rate) - log_rate + h.logpdf(chain.theta[:, 2])
    assert chain.log_posterior == pytest.approx(density + evidence)
    diagnostics = json.loads(json.dumps(chain.diagnostics, allow_nan=False))
    assert diagnostics["converged"] is True
    assert diagnostics["ess"] > 8000
    assert diagnostics["log_evidence"] == pytest.approx(evidence, abs=0.02)


@pytest.mark.parametrize(
    ("dimensions", "heavy_sd", "light_sd"), [(1, 0.05, 0.05), (2, 0.06, 0.01), (5, 0.02, 0.05)]
)
def test_separated_modes_get_their_weights(dimensions, heavy_sd, light_sd):
    """In five dimensions, tempering alone loses the heavy mode."""

    def log_likelihood(theta):
        heavy = np.log(0.8) + stats.norm.logpdf(theta, 0.5, heavy_sd).sum(axis=-1)
        light = np.log(0.2) + stats.norm.logpdf(theta, -0.4, light_sd).sum(axis=-1)
        return np.logaddexp(heavy, light)

    chain = run(log_likelihood, box(dimensions))
    assert chain.diagnostics["converged"]
    assert (chain.theta[:, 0] > 0).mean() == pytest.approx(0.8, abs=0.03)
    assert chain.diagnostics["log_evidence"] == pytest.approx(-dimensions * np.log(2), abs=0.03)


def test_a_thin_curved_ridge():
    def across(theta):
        return (theta[..., 1] - 1.5 * theta[..., 0] ** 2 + 0.6) / 0.004

    chain = run(lambda t: -(across(t) ** 2 + ((t[..., 0] - 0.2) / 0.2) ** 2) / 2, box(2))
    assert chain.diagnostics["converged"]
    assert stats.kstest(across(chain.theta), "norm").statistic < 0.035
    assert stats.kstest(chain.theta[:, 0], "norm", (0.2, 0.2)).statistic < 0.035


def test_thirty_correlated_parameters():
    rng = np.random.default_rng(1)
    design, data = rng.normal(size=(40, 30)), rng.normal(size=40) * 4
    prior = Prior({f"t{i}": Normal(0, 1) for i in range(30)})
    chain = run(lambda theta: -((theta @ design.T - data) ** 2).sum(axis=-1) / 2, prior)

    precision = np.eye(30) + design.T @ design
    mean = np.linalg.solve(precision, design.T @ data)
    white = (chain.theta - mean) @ np.linalg.cholesky(precision)
    evidence = stats.multivariate_normal.logpdf(data, cov=np.eye(40) + design @ design.T)
    assert chain.diagnostics["converged"]
    assert abs(white.mean(axis=0)).max() < 0.07
    assert white.var() == pytest.approx(1, abs=0.02)
    assert chain.diagnostics["log_evidence"] == pytest.approx(
        evidence + 20 * np.log(2 * np.pi), abs=0.05
    )


def test_a_posterior_five_deviations_out_in_the_prior():
    chain = run(lambda t: -(((t[..., 0] - 5) / 0.1) ** 2) / 2, Prior({"a": Normal(0, 1)}))
    assert stats.kstest(chain.theta[:, 0], "norm", (500 / 101, 101**-0.5)).statistic < 0.035


@pytest.mark.parametrize("zero", [np.nan, -1e30, -1e300])
def test_a_likelihood_that_is_zero_in_nearly_all_of_the_prior(zero):
    chain = run(lambda t: np.where((t > [0.9, 0.8]).all(axis=-1), 0.0, zero), box(2))
    assert chain.diagnostics["converged"]
    assert stats.kstest(chain.theta[:, 1], "uniform", (0.8, 0.2)).statistic < 0.035
    assert chain.diagnostics["log_evidence"] == pytest.approx(np.log(0.005), abs=0.04)


def test_a_likelihood_that_is_zero_everywhere_is_an_input_error():
    with pytest.raises(InputError, match="zero or NaN at all"):
        run(lambda theta: np.full(theta.shape[:-1], np.nan), box(2))


def test_failure_is_reported_among_more_modes_than_particles():
    def needles(theta):
        return 30 * np.cos(40 * theta).sum(axis=-1) + 3 * np.sin(997 * theta).sum(axis=-1)

    effort = replace(THOROUGH, attempts=1, at_the_end=replace(THOROUGH.at_the_end, max_fits=3))
    assert not run(needles, box(4), draws=1000, effort=effort).diagnostics["converged"]


def noisy_squares(prior, data, calls=None):
    def log_likelihood(latent, observations):
        if calls is not None:
            calls[observations] += latent.shape[1]
        theta = prior.from_latent(latent)
        mean = np.stack([theta[..., 0] + theta[..., 1] ** 2, theta[..., 1]], axis=-1)
        return -(((data[observations, None] - mean) / [0.02, 0.3]) ** 2).sum(axis=-1) / 2

    return log_likelihood


def test_a_chain_does_not_depend_on_its_company():
    prior, data, calls = box(2), np.array([[0.3, 0.1], [1.5, -0.9], [-0.9, 0]]), np.zeros(3)
    rngs = [np.random.default_rng(seed) for seed in range(3)]
    chains = sample(noisy_squares(prior, data, calls), prior, rngs, draws=100, effort=QUICK)
    (alone,) = sample(
        noisy_squares(prior, data[1:]), prior, [np.random.default_rng(1)], draws=100, effort=QUICK
    )
    np.testing.assert_array_equal(alone.theta, chains[1].theta)
    assert [chain.diagnostics["likelihood_calls"] for chain in chains] == calls.tolist()


def test_quick_chains_have_the_true_width():
    """The same observation forty times: a bias of a few percent would spoil a calibration."""
    prior = Prior({f"t{i}": Normal(0, 1) for i in range(6)})
    chains = sample(
        lambda latent, _: -50 * ((latent - 1) ** 2).sum(axis=-1),
        prior,
        np.random.default_rng(0).spawn(40),
        draws=200,
        effort=QUICK,
    )
    white = (np.array([chain.theta for chain in chains]) - 100 / 101) * 101**0.5
    assert white.std() == pytest.approx(1, abs=0.015)
    assert white.mean(axis=1).var() < 1.5 / 200
    assert sum(chain.diagnostics["converged"] for chain in chains) >= 38
