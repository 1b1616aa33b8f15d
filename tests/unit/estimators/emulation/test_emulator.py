"""Emulators of models whose mean and noise are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.stats import multivariate_normal
from scipy.stats import t as student

from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.emulation.fitting import MAX_VALUES, Emulation, Units
from cosmili.estimators.emulation.noise import Noise, moments
from cosmili.estimators.layers import as_array, as_tensor

PRIOR = Prior({"a": Normal(0, 1), "b": Normal(0, 1)})


def emulated(latent, x, *, prior=PRIOR, process=False, simulations=None):
    data = TrainingSet([(latent, x)], 0.1, labels=simulations and np.arange(simulations))
    return Emulation.fit(Units.choose(prior, data), data, process=process).estimator()


def gaussian_at(estimator, latent, x):
    """The likelihood's peak and curvature in the data, by finite differences about x."""
    steps = 0.01 * np.array([[-1], [0], [1]])
    points = np.tile(latent, (3, 1, 1))
    low, middle, high = estimator.likelihood(x + steps)(points, np.arange(3))[:, 0]
    variance = 0.01**2 / (2 * middle - low - high)
    return x + variance * (high - low) / 0.02, np.sqrt(variance)


@pytest.mark.parametrize("process", [False, True])
def test_it_follows_a_curved_mean_a_nuisance_and_growing_noise(process):
    rng = np.random.default_rng(4)
    latent = np.column_stack([np.tile(rng.normal(size=300), 6), rng.normal(size=1800)])
    noise = 0.1 * (np.tile(rng.normal(size=300), 6) + rng.normal(size=1800)) / 2**0.5
    a, b = latent.T
    x = np.sin(2 * a) + b * (1 + a / 4) + np.exp(0.4 * a) * noise
    estimator = emulated(latent, x[:, None], process=process, simulations=300)
    for a, b in (-1, 1), (1, -0.5):
        mean, sd = np.sin(2 * a) + b * (1 + a / 4), 0.1 * np.exp(0.4 * a)
        found, width = gaussian_at(estimator, np.array([a, b]), mean)
        assert found == pytest.approx(mean, abs=0.4 * sd)
        assert width == pytest.approx(sd, rel=0.2)


def test_its_density_is_that_of_the_raw_data_and_of_its_own_draws():
    """A power law with noise that multiplies it is linear only in logarithms of both."""
    prior, rng = Prior({"a": Uniform(0.5, 3), "b": Uniform(1, 2)}), np.random.default_rng(0)
    powers, covariance = rng.normal(size=(2, 6)), 0.01**2 * toeplitz(0.7 ** np.arange(6))
    theta = prior.draw(500, rng)
    noise = rng.multivariate_normal(np.zeros(6), covariance, 500)
    latent, x = prior.to_latent(theta), np.exp(np.log(theta) @ powers + noise)
    estimator = emulated(latent[:400], x[:400], prior=prior)
    found = estimator.likelihood(x[400:])(latent[400:, None], np.arange(100))[:, 0]
    exact = multivariate_normal.logpdf(noise, cov=covariance)[400:] - np.log(x[400:]).sum(1)
    assert np.mean(found - exact) == pytest.approx(0, abs=0.15)
    points = as_tensor(np.tile(latent[0], (4000, 1)))
    draws = estimator.network.draw(points, as_tensor(rng.normal(size=(4000, 6))))
    scatter = np.cov((as_array(draws) * estimator.preprocessing.scale.sd).T)
    np.testing.assert_allclose(scatter, covariance, atol=0.3 * 0.01**2)


@pytest.mark.parametrize("values", [40, MAX_VALUES + 100])
def test_noise_is_not_taken_for_the_effect_of_a_parameter(values, moments):
    rng = np.random.default_rng(1)
    latent, slopes = rng.normal(size=(130, 2)), rng.normal(size=values) * 6 / values**0.5
    x = latent[:, :1] * slopes + rng.normal(size=(130, values))
    estimator = emulated(latent[:100], x[:100])
    means, covariances = map(
        np.array, zip(*(moments(estimator, r[None], 2) for r in x[100:]), strict=True)
    )
    assert np.sqrt(np.mean(means[:, 1] ** 2)) < 0.3
    assert np.median(covariances[:, 1, 1]) > 0.85
    variance = 1 / (1 + slopes @ slopes)
    errors = (means[:, 0] - variance * x[100:] @ slopes) ** 2 + variance
    assert 0.7 < np.sqrt(np.mean(errors / covariances[:, 0, 0])) < 1.12


@pytest.mark.parametrize("kind", ["white", "banded", "shared mode", "both"])
def test_a_covariance_costs_little_precision_with_two_rows_for_each_value(kind):
    """The sample's own would double the variance of a best fit."""
    rng, size = np.random.default_rng(2), 60
    covariance = toeplitz((0.8 if kind in ("banded", "both") else 0.0) ** np.arange(size))
    covariance = covariance + (kind in ("shared mode", "both"))
    rows = rng.multivariate_normal(np.zeros(size), covariance, 2 * size)
    found = Noise.choose(rows, np.arange(len(rows)))(moments(rows))
    slopes = rng.normal(size=(size, 20))
    weights = np.linalg.solve(found, slopes)
    variances = (weights * (covariance @ weights)).sum(0) / (weights * slopes).sum(0) ** 2
    assert np.mean(variances * (slopes * np.linalg.solve(covariance, slopes)).sum(0)) < 1.15


def test_an_outlier_in_heavy_tailed_noise_does_not_drag_the_posterior(moments):
    rng = np.random.default_rng(3)
    latent, slopes = rng.normal(size=(300, 2)), rng.normal(size=(2, 20))
    estimator = emulated(latent, latent @ slopes + rng.standard_t(3, size=(300, 20)))
    x = rng.standard_t(3, size=(1, 20))
    x[0, np.abs(slopes[0]).argmax()] = 25
    exact = SimpleNamespace(
        learns_posterior=False,
        likelihood=lambda x: lambda at, _: student.logpdf(x - at @ slopes, 3).sum(-1),
    )
    (mean, covariance), (found, spread) = (moments(each, x, 2) for each in (exact, estimator))
    assert (found - mean) / np.sqrt(covariance.diagonal()) == pytest.approx(0, abs=0.6)
    assert spread.diagonal() ** 0.5 == pytest.approx(covariance.diagonal() ** 0.5, rel=0.2)


def test_a_value_that_was_positive_only_by_chance_may_be_negative(moments):
    rng = np.random.default_rng(4)
    latent, slopes = rng.normal(size=(200, 2)), rng.normal(size=(2, 10))
    spectrum = np.exp(latent @ slopes + 0.2 * rng.normal(size=(200, 10)))
    estimator = emulated(latent, np.column_stack([spectrum, np.abs(rng.normal(2.8, 1, 200))]))
    usual, low = (moments(estimator, np.array([[*np.ones(10), v]]), 2) for v in (2.8, -0.3))
    assert (low[0] - usual[0]) / np.sqrt(usual[1].diagonal()) == pytest.approx(0, abs=0.4)


ODDITIES = {
    "no noise": lambda mean, noise: mean,
    "no signal": lambda mean, noise: noise,
    "tiny": lambda mean, noise: 1e-46 * np.exp(mean + noise),
    "huge offset": lambda mean, noise: 1e9 + mean + noise,
    "yes or no": lambda mean, noise: 1.0 * (mean + noise > 0),
    "mostly zero": lambda mean, noise: (mean + noise - 1).clip(0),
    "repeated": lambda mean, noise: np.tile(mean + noise, 2),
    "one noise for all": lambda mean, noise: mean + noise[:, :1],
    "Cauchy": lambda mean, noise: mean + noise / noise[::-1],
}


@pytest.mark.parametrize("oddity", ODDITIES)
@settings(max_examples=2, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([1, 2, 9]),
    st.sampled_from([1, 3, 40]),
    st.sampled_from([(36, 1), (90, 1), (36, 3)]),
    st.booleans(),
)
def test_odd_data_give_a_finite_likelihood(oddity, dimensions, values, sizes, process):
    rng, (count, rows) = np.random.default_rng(0), sizes
    prior = Prior({f"p{i}": Uniform(1, 2) for i in range(dimensions)})
    latent = np.tile(rng.normal(size=(count, dimensions)), (rows, 1))
    mean = latent @ rng.normal(size=(dimensions, values)) / dimensions**0.5 + latent[:, :1] ** 2 / 3
    x = ODDITIES[oddity](mean, 0.3 * rng.normal(size=mean.shape))
    estimator = emulated(
        latent, x, prior=prior, process=process, simulations=count if rows > 1 else None
    )
    points = 3 * rng.normal(size=(5, 50, dimensions))
    assert np.isfinite(estimator.likelihood(x[:5])(points, np.arange(5))).all()
