"""Angles, small counts and known noise, against closed forms."""

import numpy as np
import pytest
from scipy import special, stats

from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.loading import load_estimator, save_estimator
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.estimators.signal import fit_signal
from cosmili.estimators.training import train
from cosmili.sampling.smc import QUICK


def chain_at(observed, method, prior, simulate, folder, **settings):
    rng = np.random.default_rng(0)
    theta = prior.draw(5000, rng)
    pairs = prior.to_latent(theta), simulate(theta, rng).astype(float)
    save_estimator(train(SETTINGS[method](**settings), [pairs], seed=0), folder)
    posterior = NeuralPosterior(Ensemble(load_estimator(folder).members), prior, prior)
    return posterior.chains(np.array([observed], dtype=float), [rng], 2000, QUICK)[0]


@pytest.mark.parametrize("method", ["npe", "nle"])
def test_a_narrow_posterior_across_the_ends_of_a_period(method, tmp_path):
    def simulate(phi, rng):
        return rng.normal(np.hstack([np.cos(phi), np.sin(phi)]), 0.05)

    prior, settings = Prior({"phi": Uniform(0, 2 * np.pi)}), {"periodic": [0], "max_epochs": 25}
    chain = chain_at([1, 0], method, prior, simulate, tmp_path, architecture="gaussian", **settings)
    angles = np.angle(np.exp(1j * chain.theta))
    assert (angles.mean(), angles.std()) == pytest.approx((0, 0.05), abs=0.01)
    exact = np.log(special.i0e(400) / (2 * np.pi * 0.05**2)) if method == "nle" else None
    assert chain.diagnostics.get("log_evidence") == pytest.approx(exact, abs=0.2)


@pytest.mark.parametrize(("method", "tolerance"), [("npe", 0.2), ("nle", 0.1)])
def test_no_counts_give_the_poisson_limit(method, tolerance, tmp_path):
    def simulate(s, rng):
        return rng.poisson(s / 5, (len(s), 5))

    settings = {"max_epochs": 25} if method == "nle" else {}
    chain = chain_at([0] * 5, method, Prior({"s": Uniform(0, 30)}), simulate, tmp_path, **settings)
    assert np.quantile(chain.theta, 0.95) == pytest.approx(2.996, rel=tolerance)
    assert "log_evidence" not in chain.diagnostics


def test_a_known_noise_shows_every_direction_of_a_curved_signal_and_no_other():
    rng, size = np.random.default_rng(0), 120
    noise = stats.wishart(2 * size, np.eye(size)).rvs(random_state=rng)
    root, patterns = np.linalg.cholesky(noise), rng.normal(size=(3, size))
    t = rng.normal(size=(20_000, 1))
    heights = np.hstack([np.exp(3 * t), np.sin(40 * t), 0.1 * np.sign(np.cos(90 * t))])
    x = (heights @ patterns + rng.normal(size=(len(t), size))) @ root.T
    found = fit_signal(noise, x, lambda: [(t, x)])
    kept = np.linalg.norm(patterns @ root.T @ found.axes, axis=1) / np.linalg.norm(patterns, axis=1)
    assert (found.axes.shape[1], kept.min() > 0.98) == (3, True)
    for wrong in (0.7, 1.3):
        assert fit_signal(wrong * noise, x, lambda: [(t, x)]) is None


def test_training_recovers_from_a_rate_that_makes_it_diverge(linear):
    settings = SETTINGS["nle"](architecture="gaussian", learning_rate=3, max_epochs=30)
    history = train(settings, [linear.pairs(2000, seed=0)], seed=0).history
    losses = np.array(history["validation_loss"], dtype=float)
    assert not (losses < history["best_loss"] + 100).all()
    assert losses[-1] < history["best_loss"] + 5
