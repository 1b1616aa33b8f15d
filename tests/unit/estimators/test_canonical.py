import numpy as np
import pytest
from scipy.linalg import subspace_angles, toeplitz

from cosmili.estimators import batch_loader
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.canonical import fit_canonical
from cosmili.estimators.moments import covariance, training_rows
from cosmili.estimators.options import PosteriorSettings
from cosmili.estimators.preprocessing import fit_preprocessing
from cosmili.estimators.shrinkage import shrunk
from cosmili.estimators.traits import MeasuredTraits


def canonical(latent, x):
    return fit_canonical(latent, x, lambda: [(latent, x)])


def test_moments_are_those_of_the_rows_that_train():
    rng = np.random.default_rng(0)
    latent, x = rng.normal(size=(9000, 1)), rng.normal(1, 1, (9000, 3))
    x[::7, 1] = np.nan
    edges = [100, 100, 300, 8000]
    data = TrainingSet(list(zip(np.split(latent, edges), np.split(x, edges), strict=True)), 0.1)
    expected = np.hstack([latent, x])[np.isfinite(x[:, 1])][data.held_out :]
    moments, rows = covariance(np.hstack(block) for block in training_rows(data))
    assert rows == len(expected)
    assert moments == pytest.approx(np.cov(expected.T, bias=True))


def test_siblings_are_not_counted_as_rows():
    latent = np.tile(np.arange(50.0), 4)[:, None]
    data = TrainingSet([(latent, latent)], 0.1, labels=np.arange(50))
    assert sorted(np.concatenate([x for _, x in training_rows(data)])[:, 0]) == list(range(50))


@pytest.mark.parametrize(
    "truth", [np.ones(200), np.repeat([1, 30], 100), np.geomspace(1, 1e6, 200)]
)
def test_shrunk_variances_are_those_of_new_rows(truth):
    x = np.random.default_rng(0).normal(0, np.sqrt(truth), (1000, 200))
    variances, axes = np.linalg.eigh(x.T @ x / 1000)
    fresh = truth @ axes**2
    assert np.mean(np.abs(np.log(shrunk(variances, 1000) / fresh))) < 0.06
    assert np.mean(np.abs(np.log(variances / fresh))) > 0.15


def test_canonical_axes_span_the_sufficient_statistics():
    rng = np.random.default_rng(0)
    latent, templates = rng.normal(size=(20_000, 3)), rng.normal(size=(3, 12))
    factor = np.eye(12) + 0.5 * np.eye(12, k=-1)
    amplitudes = np.column_stack([latent[:, :2], latent[:, :2].prod(1)])
    x = amplitudes @ templates + rng.normal(size=(20_000, 12)) @ factor.T
    axes, count, responses = canonical(latent, x)
    assert count == 3
    assert responses == pytest.approx([1, 1, 0], abs=0.02)
    sufficient = np.linalg.solve(factor @ factor.T, templates.T)
    assert subspace_angles(axes[:, :3], sufficient).max() < 0.1


def test_repeated_values_give_no_summaries_of_rounding_errors():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(1000, 3))
    axes = canonical(latent, np.tile(rng.normal(latent[:, :2]), 10)).axes
    assert axes.shape == (20, 2)


@pytest.mark.parametrize("compression", ["canonical", "score"])
@pytest.mark.parametrize(
    ("values", "correlation", "allowed"),
    # Least squares on all 5,400 training rows would leave √(values / rows), or 0.19 σ of 200.
    [(200, 0, 0.08), (200, 0.9, 0.22), (700, 0, 0.18)],
)
def test_summaries_learn_from_rows_beyond_the_sample(
    monkeypatch, compression, values, correlation, allowed
):
    monkeypatch.setattr(batch_loader, "SAMPLE_VALUES", 600 * values)
    rng = np.random.default_rng(0)
    factor = np.linalg.cholesky(toeplitz(correlation ** np.arange(values))).T
    templates = rng.normal(size=(3, values)) * np.sqrt(30 / values)
    latent = rng.normal(size=(6000, 3))
    x = rng.normal(latent @ templates) @ factor
    data = TrainingSet(list(zip(np.split(latent, 10), np.split(x, 10), strict=True)), 0.1)
    settings = PosteriorSettings(compression=compression)
    summarise = fit_preprocessing(settings, *data.sample, None, data)[0]
    axes = summarise(factor) - summarise(np.zeros((1, values)))
    assert axes.shape[1] == 3
    seen = templates @ np.linalg.qr(axes)[0]
    exact, ours = (np.diag(np.linalg.inv(np.eye(3) + t @ t.T)) for t in (templates, seen))
    # The variance that summaries add to a posterior is the mean square of its shift.
    assert np.sqrt(np.mean(ours / exact - 1)) < allowed


@pytest.mark.parametrize("shape", [(40,), (8, 8)])
@pytest.mark.parametrize(
    ("second", "scatter", "tells_all"), [(1, 0, True), (0, 0, False), (1, 0.2, False)]
)
def test_a_weak_mean_tells_all_if_it_follows_every_parameter_in_fixed_noise(
    shape, second, scatter, tells_all
):
    rng = np.random.default_rng(0)
    latent, template = rng.normal(size=(2000, 2)), rng.choice([-0.15, 0.15], np.prod(shape))
    x = rng.normal(np.outer(latent @ [1, second], template), np.exp(scatter * latent[:, :1]))
    x = x.reshape(-1, *shape)
    traits = MeasuredTraits(latent, x, lambda: [(latent, x)], screened=False)
    assert traits.is_field == (len(shape) == 2)
    assert traits.mean_tells_all == tells_all
