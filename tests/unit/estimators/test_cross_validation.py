"""Few simulations, learned fold by fold, against closed forms."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.estimators import contest, distillation
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.cross_validation import cross_validate
from cosmili.estimators.fine_tuning import fine_tune
from cosmili.estimators.folds import Folds
from cosmili.estimators.groups import Groups
from cosmili.estimators.loading import load_estimator, save_folds
from cosmili.estimators.lockstep import complete
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.scores import held_out_scores
from cosmili.estimators.trainer import Trainer

PRIOR = Prior({"a": Normal(0, 1), "b": Normal(0, 1)})
SLOPES, NOISE = np.random.default_rng(0).normal(size=(2, 24)), 1.0
EXACT = np.linalg.inv(np.eye(2) + SLOPES @ SLOPES.T / NOISE**2)


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    monkeypatch.setattr(distillation, "MAX_DRAWS", 5000)
    monkeypatch.setattr(distillation, "GUIDE_DRAWS", 1000)
    monkeypatch.setattr(contest, "ROWS_OF_A_FOLD", 60)
    monkeypatch.setattr(contest, "ROWS_TO_CHOOSE", 60)


def boxes(count, rows=1, seed=1, slopes=SLOPES):
    """Four fifths of the noise's variance is cosmic."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(count, 2))
    x = np.tile(latent @ slopes + NOISE * 0.8**0.5 * rng.normal(size=(count, 24)), (rows, 1))
    return np.tile(latent, (rows, 1)), x + NOISE * 0.2**0.5 * rng.normal(size=x.shape)


def learned(method, block, count=None, *, cheap=None, members=2, **given):
    settings = SETTINGS[method](**{"width": 16, "depth": 2, "max_epochs": 4} | given)
    groups, pretraining = Groups(count or len(block[0]), PRIOR), cheap and [cheap]
    options = {"folds": 5, "seed": 0, "pretraining": pretraining, "members": members}
    return cross_validate(settings, [block], groups, **options)


def learner(ensemble):
    return ensemble.members[0].history["choices"][0]["choice"]


def test_folds_part_whole_simulations_across_blocks_and_failures():
    label = np.arange(300) % 50.0
    x = np.where(label == 7, np.nan, label)
    source = [(label[i : i + 7, None], x[i : i + 7, None]) for i in range(0, 300, 7)]
    folds = Folds(source, Groups(50, PRIOR), 5, 0.1)
    for fold in range(5):
        tested, data = folds.tested(fold)[1].ravel(), folds.without(fold)
        assert tested.tolist() == [i for i in range(fold, 50, 5) if i != 7]
        assert sorted(data.sample[1].ravel()) == sorted(x[(label % 5 != fold) & (label != 7)])
        assert len(set(zip(data.labels, data.sample[1].ravel(), strict=True))) == 49 - len(tested)
    assert folds.without(0, share=0.5).rows == 6 * 19


@pytest.mark.parametrize("noise", [3.0, 0.003])
def test_a_likelihood_is_scored_as_its_posterior_would_be(noise):
    """The thin posterior is also a degenerate one."""
    rng, matrix = np.random.default_rng(0), np.array([[1.0, 1.0], [1.0, 1.02]])
    latent = rng.normal(size=(100, 2))
    x = latent @ matrix + noise * rng.normal(size=(100, 2))

    def likelihood(x):
        return lambda points, rows: -(((points @ matrix - x[rows, None]) / noise) ** 2).sum(-1) / 2

    estimator = SimpleNamespace(learns_posterior=False, likelihood=likelihood)
    covariance = np.linalg.inv(np.eye(2) + matrix @ matrix.T / noise**2)
    offsets = latent - x @ matrix.T @ covariance / noise**2
    exact = multivariate_normal.logpdf(offsets, cov=covariance) - PRIOR.latent_log_density(latent)
    found = held_out_scores(estimator, Groups(100, PRIOR), latent, x, rng)
    assert np.abs(found - exact).mean() < 0.05


@pytest.mark.parametrize(("method", "rows"), [("nle", 20), ("npe", 1), ("nre", 1)])
def test_a_stored_ensemble_is_calibrated_and_near_the_exact_width(moments, tmp_path, method, rows):
    fitted = learned(method, boxes(80, rows), 80, members=None, architecture="gaussian")
    assert "emulator" in learner(fitted)
    save_folds(fitted, tmp_path)
    ensemble, x = load_estimator(tmp_path), boxes(20, seed=2)[1]
    assert [member.history["fold"] for member in ensemble.members] == [[i, 5] for i in range(5)]
    means, covariances = zip(*(moments(ensemble, row[None], 2) for row in x), strict=True)
    sds, exact = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)), np.sqrt(np.diag(EXACT))
    errors = np.array(means) - x @ SLOPES.T @ EXACT / NOISE**2
    assert np.sqrt(((errors**2 + exact**2) / sds**2).mean(axis=0)).max() < 1.12
    assert np.median(sds / exact, axis=0).max() < 1.4


def test_the_learning_curve_sees_when_more_simulations_would_help():
    few, many = (learned("nle", boxes(n), members=None).members[0].history for n in (100, 2000))
    assert many["learning_curve"]["simulations"] == [400, 800, 1600]
    assert (
        many["learning_curve"]["gain_if_doubled"] < 0.05 < few["learning_curve"]["gain_if_doubled"]
    )


def test_the_network_wins_where_the_noise_is_far_from_gaussian():
    rng = np.random.default_rng(5)
    latent = rng.normal(size=(1500, 2))
    x = latent + 0.2 * rng.normal(size=latent.shape) + rng.choice([-4, 4], size=latent.shape)
    fitted = learned("npe", (latent, x), members=1, architecture="mixture", max_epochs=20)
    assert learner(fitted) == "network"


@pytest.mark.parametrize("method", ["npe", "nle"])
def test_the_emulated_posterior_allows_for_failures(moments, method):
    latent, x = boxes(600, slopes=SLOPES * [[1], [0]])
    x[latent[:, 1] > 0] = np.nan
    fitted = learned(method, (latent, x), members=1, architecture="gaussian")
    assert "emulator" in learner(fitted)
    assert moments(fitted, np.zeros((1, 24)), 2)[0][1] == pytest.approx(-0.8, abs=0.25)


def wavy(count, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(count, 2))
    mean = latent @ SLOPES[:, :10] + np.sin(2 * latent @ SLOPES[:, 10:20])
    return latent, mean + shift * (SLOPES[0, :10] + latent[:, :1]) + 0.1 * rng.normal(
        size=mean.shape
    )


def test_a_wrong_cheap_model_helps_and_a_useless_one_does_no_harm():
    costly, (latent, x) = wavy(60, 1), wavy(200, 2)
    useless = wavy(2000, 3)[0], wavy(2000, 4)[1]
    alone, helped, unhelped = (
        held_out_scores(
            learned("nle", costly, cheap=cheap),
            Groups(200, PRIOR),
            latent,
            x,
            np.random.default_rng(0),
        ).mean()
        for cheap in (None, wavy(2000, 3, shift=0.5), useless)
    )
    assert helped > alone + 1.5
    assert unhelped > alone - 0.2


@pytest.mark.parametrize("method", ["npe", "nle"])
def test_a_pretrained_network_is_corrected_by_the_costly_rows(quickly, moments, method):
    """The cheap data are shifted by five standard deviations of the posterior."""
    (latent, x), sd, zero = boxes(3000, seed=3), EXACT[0, 0] ** 0.5, np.zeros((1, 24))
    cheap = quickly(method, (latent, x + 5 * sd * SLOPES[0]), architecture="gaussian", guide=False)
    cheap = replace(cheap, settings=cheap.settings.model_copy(update={"max_epochs": None}))
    tuned = complete(fine_tune(cheap, Trainer(0, None, None), TrainingSet([boxes(100)], 0.1)))
    assert moments(cheap, zero, 2)[0][0] == pytest.approx(-5 * sd, rel=0.15)
    assert moments(tuned, zero, 2)[0][0] == pytest.approx(0, abs=0.7 * sd)
