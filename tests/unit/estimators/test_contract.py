"""What every backend, method, architecture and compression must do."""

import json

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from cosmili.core.errors import InputError
from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.loading import load_estimator, save_estimator
from cosmili.estimators.moped import derivative_design
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.estimators.timing_estimate import estimate_training
from cosmili.sampling.smc import QUICK

CASES = [
    *[("npe", name, "none", False) for name in ("gaussian", "mixture", "maf", "nsf")],
    *[("npe", name, "none", True) for name in ("gaussian", "mixture", "nsf")],
    *[("nle", name, "none", False) for name in ("gaussian", "mixture", "maf", "nsf")],
    *[("nre", name, "none", False) for name in ("gaussian", "mixture", "bilinear")],
    ("nre", "mixture", "none", True),
    *[("npe", "gaussian", name, False) for name in ("pca", "moped", "mlp", "cnn")],
    *[("nle", "gaussian", name, False) for name in ("score", "canonical", "moped", "mlp")],
    *[("nre", "mixture", name, False) for name in ("score", "mlp")],
]
BACKENDS = [
    *[("cosmili", method, "auto") for method in ("npe", "nle", "nre")],
    *[("sbi", method, "auto") for method in ("npe", "nle", "nre", "fmpe")],
    ("sbi", "npe", "nsf"),
    ("sbi", "npe", "mixture"),
]
every_backend = pytest.mark.parametrize("case", BACKENDS, ids="-".join)
STANDARD = Prior({"a": Normal(0, 1), "b": Normal(0, 1)})


def draw(estimator, x, count, seeds, prior=STANDARD):
    posterior = NeuralPosterior(Ensemble([estimator]), STANDARD, prior)
    chains = posterior.chains(x, [np.random.default_rng(seed) for seed in seeds], count, QUICK)
    return np.stack([chain.theta for chain in chains])


@every_backend
@pytest.mark.parametrize(("centre", "sd"), [([0, 0], [1, 1]), ([0.6, 0], [0.3, 0.5])])
def test_draws_match_the_closed_form_under_either_prior(
    case, centre, sd, trained, linear, assert_close
):
    """Pooled over observations, so an error in any one mean shows as a width too large."""
    latent, x = linear.pairs(60, seed=1)
    x += linear.mean(centre + latent * sd) - linear.mean(latent)
    prior = Prior(dict(zip("ab", map(Normal, centre, sd), strict=True))) if centre[0] else STANDARD
    means, covariance = linear.posterior(x, centre, sd)
    residuals = (draw(trained(*case), x, 150, range(60), prior) - means[:, None]).reshape(-1, 2)
    assert_close((residuals.mean(0), np.cov(residuals.T)), (0, covariance))


@pytest.mark.parametrize(
    "case", [case for case in BACKENDS if SETTINGS[case[1]].learns_posterior], ids="-".join
)
def test_a_learned_posterior_is_normalised_and_close_to_the_closed_form(case, trained, linear):
    latent, x = linear.pairs(3000, seed=1)
    means, covariance = linear.posterior(x)
    exact = multivariate_normal(cov=covariance).logpdf(latent - means)
    divergence = np.mean(exact - trained(*case).log_density(latent[:, None], x)[:, 0])
    assert -0.01 < divergence < 0.06  # the prior's is 2.5


@every_backend
def test_draws_depend_on_their_own_observation_and_generator(case, trained, linear):
    x = linear.pairs(3, seed=1)[1]
    together = draw(trained(*case), x, 50, [5, 6, 7])
    assert draw(trained(*case), x[1:2], 50, [6])[0] == pytest.approx(together[1], abs=1e-3)
    assert draw(trained(*case), x[1:2], 50, [5])[0] != pytest.approx(together[1], abs=0.1)


@every_backend
def test_storage_keeps_the_density_and_the_history(case, trained, linear, on_grid, tmp_path):
    save_estimator(estimator := trained(*case), tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {"estimator.json", "weights.safetensors"}
    (loaded,) = load_estimator(tmp_path).members
    before, after = (on_grid(each, linear.observation, 2)[1] for each in (estimator, loaded))
    assert after == pytest.approx(before, rel=1e-5, abs=1e-5)
    assert loaded.settings == estimator.settings
    history = loaded.history
    assert len(history["training_loss"]) == len(history["validation_loss"]) > 0
    chosen = {entry["setting"]: entry["choice"] for entry in history["choices"]}
    assert chosen["architecture"] == history["architecture"]
    assert chosen["compression"] == history["compression"] == "none"


@pytest.mark.parametrize("backend", ["cosmili", "sbi"])
def test_likelihood_is_normalised_in_raw_units_and_follows_indices(backend, linear, trained):
    latent, x = linear.pairs(200, seed=1)
    indices = np.random.default_rng(0).integers(200, size=300)
    exact = multivariate_normal(cov=linear.noise @ linear.noise.T).logpdf(x - linear.mean(latent))
    found = trained(backend, "nle", "auto").likelihood(x)(latent[indices, None], indices)
    errors = found[:, 0] - exact[indices]
    assert abs(errors.mean()) < 0.05
    assert np.abs(errors).mean() < 0.2


@pytest.mark.parametrize(("backend", "method"), [case[:2] for case in BACKENDS[:7]])
def test_timing_estimate_grows_with_the_simulations(backend, method, linear):
    settings = SETTINGS[method](backend=backend, width=16, max_epochs=50)
    few, _ = estimate_training(settings, *linear.pairs(300), 300)
    latent, x = linear.pairs(300)
    x = np.hstack([x, np.zeros((300, 8000))])  # so wide that the stand-in set stays small
    many, estimator = estimate_training(settings, latent, x, 3_000_000)
    assert 0 < 30 * few < many
    theta = draw(estimator, x[:2], 20, [0, 1])
    assert np.all(theta.std(1) > 0)


@pytest.mark.parametrize(("method", "architecture", "compression", "guide"), CASES)
def test_each_of_our_networks_finds_the_posterior_and_survives_storage(
    method, architecture, compression, guide, linear, quickly, moments, assert_close, tmp_path
):
    design, seeds = derivative_design(np.zeros(2))
    noise = np.random.default_rng(1).normal(size=(seeds.max() + 1, 3)) @ linear.noise.T
    estimator = quickly(
        method,
        linear.pairs(8000),
        architecture=architecture,
        compression=compression,
        guide=guide,
        max_epochs={"bilinear": 20, "mixture": 6}.get(architecture, 3),
        options={"derivatives": linear.mean(design) + noise[seeds]},
    )
    save_estimator(estimator, tmp_path)
    found = moments(estimator, linear.observation, 2)
    assert_close(found, linear.posterior())
    loaded = moments(load_estimator([tmp_path]), linear.observation, 2)
    assert np.vstack(loaded) == pytest.approx(np.vstack(found), abs=1e-6)


@pytest.mark.parametrize("guide", [False, True])
@pytest.mark.parametrize("architecture", ["gaussian", "mixture", "maf", "nsf"])
def test_draws_follow_the_normalised_density(architecture, guide, quickly, on_grid):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(1500, 2))
    x = rng.normal(latent[:, :1] + 0.5 * latent[:, 1:] ** 2 + latent[:, 1:], 0.4)
    estimator = quickly("npe", (latent, x), architecture=architecture, guide=guide, max_epochs=5)
    points, log_density = on_grid(estimator, np.array([[1.0]]), 2)
    mass = np.exp(log_density) * (points[1, 0] - points[0, 0]) ** 2
    assert mass.sum() == pytest.approx(1, abs=0.01)
    draws = estimator.sample(np.array([[-2.0], [1.0]]), 20_000, rng)[1]
    for power in 1, 2, 3:
        found, expected = np.tanh(draws) ** power, mass @ np.tanh(points) ** power
        assert found.mean(0) == pytest.approx(expected, abs=0.02)
    assert np.tanh(draws).prod(1).mean() == pytest.approx(mass @ np.tanh(points).prod(1), abs=0.02)


def test_ensemble_mixes_its_members(linear, quickly, moments, assert_close, tmp_path):
    latent, x = linear.pairs(8000)
    shifts = {"left": -0.3, "right": 0.5}
    for name, shift in shifts.items():
        member = quickly("npe", (latent + shift, x), architecture="gaussian", guide=False)
        save_estimator(member, tmp_path / name)
    ensemble = load_estimator([tmp_path / name for name in shifts])
    mean, covariance = linear.posterior()
    mixed = mean + 0.1, covariance + 0.4**2
    assert_close(moments(ensemble, linear.observation, 2), mixed)
    first_half = ensemble.sample(linear.observation, 8000, np.random.default_rng(0))[0, :4000]
    assert_close((first_half.mean(0), np.cov(first_half.T)), mixed)
    assert ensemble.sample(linear.observation, 1, np.random.default_rng(0)).shape == (1, 1, 2)


@pytest.mark.parametrize(
    ("x", "message"),
    [(np.zeros((1, 4)), "shape"), (np.zeros(3), "shape"), ([[0, np.nan, 0]], "NaN")],
)
def test_bad_observations_are_refused(x, message, linear, quickly):
    with pytest.raises(InputError, match=message):
        quickly("nle", linear.pairs(20), architecture="gaussian").likelihood(x)


def test_damaged_and_newer_folders_are_refused(linear, quickly, tmp_path):
    save_estimator(quickly("nle", linear.pairs(20), architecture="gaussian"), tmp_path)
    description = json.loads((tmp_path / "estimator.json").read_text())
    description["settings"]["width"] += 1
    (tmp_path / "estimator.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match="do not fit"):
        load_estimator(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="Train it again"):
        load_estimator(tmp_path)
    (tmp_path / "estimator.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer"):
        load_estimator(tmp_path)
