import json

import numpy as np
import pytest
from scipy.special import ndtr, softmax
from scipy.stats import poisson

from cosmili.core.errors import InputError
from cosmili.estimators import batch_loader, lockstep
from cosmili.estimators.loading import load_estimator, save_estimator
from cosmili.estimators.options import LikelihoodSettings, PosteriorSettings
from cosmili.estimators.training import train

METHODS = ["npe", "nle", "nre"]
GRID = np.linspace(-5, 5, 2001)


def exact_moments(log_posterior):
    """Of a one-dimensional density on GRID."""
    weights = softmax(log_posterior)
    return weights @ GRID, np.array([[weights @ (GRID - weights @ GRID) ** 2]])


@pytest.mark.parametrize("backend", ["cosmili", "sbi"])
@pytest.mark.parametrize("method", METHODS)
def test_failed_simulations_are_corrected_for(method, backend, quickly, moments, assert_close):
    """Without the chance of success, NLE and NRE would be off by 0.9 sigma."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(12_000, 1))
    x = rng.normal(latent[:, 0], 1.0)
    failed = rng.random(len(x)) > ndtr(-1.5 * latent[:, 0])
    x[failed] = rng.choice([np.nan, np.inf], failed.sum())
    given = {"architecture": "gaussian", "guide": False}
    if backend == "sbi":
        given = {"backend": backend, "max_epochs": 12, "learning_rate": 2e-3, "batch_size": 400}
    estimator = quickly(method, (latent, x), **given)
    assert estimator.history["failed_rows"] == failed.sum()
    exact = -(GRID**2 + (0.6 - GRID) ** 2) / 2 + np.log(ndtr(-1.5 * GRID))
    assert_close(moments(estimator, np.array([0.6]), 1), exact_moments(exact))


@pytest.mark.parametrize("method", METHODS)
def test_units_do_not_matter(method, linear, quickly, moments, assert_close):
    (latent, x), units = linear.pairs(8000), [1e-12, 1e-150, 1e100]
    estimator = quickly(method, (latent, np.exp(x) * units), architecture="gaussian")
    assert_close(moments(estimator, np.exp(linear.observation) * units, 2), linear.posterior())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(), (3,), (8, 9), (700,)])
def test_ten_simulations_teach_something(method, shape, quickly, moments):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(10, 1))
    x = rng.normal(latent.reshape(10, *[1] * len(shape)), 0.3, (10, *shape))
    estimator = quickly(method, (latent, x))
    json.dumps(estimator.history, allow_nan=False)
    low, high = (moments(estimator, x[[row]], 1)[0] for row in (latent.argmin(), latent.argmax()))
    assert high - low > np.ptp(latent) / 3


def test_constant_and_repeated_columns_change_nothing(linear, quickly, moments, assert_close):
    def padded(x):
        return np.column_stack([np.full(len(x), 7.0), x, x[:, 0] - 2 * x[:, 2], np.zeros(len(x))])

    latent, x = linear.pairs(4000)
    plain = moments(quickly("nle", (latent, x)), linear.observation, 2)
    found = moments(quickly("nle", (latent, padded(x))), padded(linear.observation), 2)
    assert np.vstack(found) == pytest.approx(np.vstack(plain))
    assert_close(found, linear.posterior())


def test_likelihood_of_counts(quickly, moments, assert_close):
    rng = np.random.default_rng(0)
    latent, exposures = rng.normal(size=(10_000, 1)), np.array([0.2, 1, 3, 6])
    counts = rng.poisson(np.exp(latent / 2) * exposures).astype(float)
    estimator, observed = quickly("nle", (latent, counts), max_epochs=8), np.array([[0, 2, 3, 9]])
    exact = poisson.logpmf(observed, np.exp(GRID[:, None] / 2) * exposures).sum(1) - GRID**2 / 2
    assert_close(moments(estimator, observed, 1), exact_moments(exact))


@pytest.mark.parametrize("method", METHODS)
def test_auto_finds_two_modes(method, quickly, on_grid):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(3000, 1))
    x = rng.normal(np.abs(latent - 0.4), 0.15)
    _, log_density = on_grid(quickly(method, (latent, x), max_epochs=14), np.array([[1.0]]), 1)
    exact = softmax(-(GRID**2 + ((np.abs(GRID - 0.4) - 1) / 0.15) ** 2) / 2)
    assert np.abs(softmax(log_density) - exact).sum() / 2 < 0.12


def test_guide_learns_a_narrow_posterior_sooner(quickly):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(3000, 2))
    x = rng.normal(np.sinh(latent @ rng.normal(size=(2, 6)) / 2), 0.01)
    history = quickly("npe", (latent, x), architecture="gaussian", max_epochs=25).history
    assert history["architecture"] == "guided gaussian"


@pytest.mark.parametrize("shape", [(12, 12), (2, 10, 10), (300,), (8, 8, 8)])
def test_a_series_goes_to_a_convolutional_network_and_a_map_to_statistics(shape, quickly):
    """Only the variance of the pixels tells the parameter, so no linear summary would do."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(600, 1))
    x = 1e-9 * rng.normal(size=(600, *shape)) * np.exp(0.3 * latent).reshape(-1, *[1] * len(shape))
    history = quickly("npe", (latent, x), max_epochs=12).history
    assert history["compression"] == ("statistics of the maps" if shape[1:] else "cnn")
    assert history["best_loss"] < 0.7  # the prior's is 1.42


@pytest.mark.parametrize(("texture", "chosen"), [(0, "canonical"), (0.5, "cnn")])
def test_a_series_is_compressed_linearly_only_if_its_texture_adds_nothing(texture, chosen, quickly):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(1200, 1))
    noise = rng.normal(size=(1200, 576)) * np.exp(texture * latent)
    x = 0.3 * latent * rng.normal(size=576) + noise
    assert quickly("npe", (latent, x), max_epochs=2).history["compression"] == chosen


@pytest.mark.parametrize(("noise", "brief"), [(0.5, True), (0.002, False)])
def test_training_is_brief_only_where_that_reaches_the_true_posterior(noise, brief):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(1500, 1))
    x = np.sin(rng.normal(latent, noise) * (0.3 if brief else 3))
    history = train(PosteriorSettings(width=32, depth=2), [(latent, x)], seed=0).history
    assert history["brief"] == brief
    assert ("schedule" in [entry["setting"] for entry in history["choices"]]) != brief
    if brief:
        entropy = np.log(2 * np.pi * np.e / (1 + noise**-2)) / 2
        assert history["best_loss"] == pytest.approx(entropy, abs=0.15)


@pytest.mark.parametrize(("noise", "whole"), [(1, False), (0.001, True)])
def test_the_last_cycle_is_trained_only_while_there_is_more_to_learn(noise, whole):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(1000, 1))
    x = rng.normal(np.sin(3 * latent) if whole else latent, noise)
    settings = LikelihoodSettings(architecture="gaussian", width=16, depth=2, batch_size=300)
    history = train(settings, [(latent, x)], seed=0).history
    assert len(history["validation_loss"]) in ([200] if whole else [25, 75])


def test_thousands_of_values_stay_calibrated(quickly):
    rng = np.random.default_rng(0)
    latent, sizes = rng.normal(size=(1500, 1)), np.geomspace(1, 1e6, 2100)
    x = rng.normal(0.2 * latent * rng.normal(size=2100), 1) * sizes
    estimator = quickly("npe", (latent[:1000], x[:1000]), architecture="gaussian", guide=False)
    draws = estimator.sample(x[1000:], 200, rng)[..., 0]
    assert draws.std(1).mean() < 1.3 / np.sqrt(1 + 0.04 * 2100)
    assert np.std((draws.mean(1) - latent[1000:, 0]) / draws.std(1)) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_users_module_compresses(method, linear, quickly, moments, assert_close, tmp_path):
    (tmp_path / "net.py").write_text(
        "from torch import nn\n\n"
        "def build(shape):\n"
        "    return nn.Sequential(nn.Linear(shape[0], 8), nn.BatchNorm1d(8), nn.Linear(8, 2))\n"
    )
    given = {"compression": f"{tmp_path}/net.py:build", "max_epochs": 14}
    save_estimator(quickly(method, linear.pairs(15_000), **given), tmp_path / "saved")
    estimator = load_estimator(tmp_path / "saved")
    assert estimator.members[0].summarise(linear.observation).shape == (1, 2)
    assert_close(moments(estimator, linear.observation, 2), linear.posterior())


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("net = 3", "must be a torch module"),
        ("net = torch.nn.Linear(5, 2)", "fails on a batch"),
        ("net = torch.nn.Flatten(0)", "fails on a batch"),
    ],
)
def test_bad_modules_are_refused(code, message, linear, quickly, tmp_path):
    (tmp_path / "net.py").write_text(f"import torch\n{code}\n")
    with pytest.raises(InputError, match=message):
        quickly("npe", linear.pairs(20), compression=f"{tmp_path}/net.py:net")


class CountedBlocks(list):
    reads = 0

    def __getitem__(self, index):
        self.reads += 1
        return super().__getitem__(index)


@pytest.mark.parametrize("memory_bytes", [1000, None])
def test_each_training_row_comes_once_an_epoch(memory_bytes, monkeypatch):
    monkeypatch.setattr(batch_loader, "SAMPLE_ROWS", 150)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)  # a GPU would hold them all
    rows = np.arange(1000.0)[:, None]
    x = np.where((rows % 7 == 0) | (rows // 50 == 1), np.nan, rows)
    source = CountedBlocks(zip(np.split(rows, 20), np.split(x, 20), strict=True))
    data = batch_loader.TrainingSet(source, 0.1, memory_bytes)
    batches = batch_loader.BatchLoader(data, lambda x, rng: batch_loader.as_tensor(x))
    reads, seen = source.reads, list(batches.epoch(0, 16, np.random.default_rng(0)))
    assert source.reads - reads == (20 if memory_bytes else 0)
    assert all(latent.equal(y) for latent, y in seen)
    everything = np.concatenate([y for _, y in [batches.validation, *seen]])
    assert np.array_equal(np.sort(everything[:, 0]), x[np.isfinite(x)])


def test_streaming_asks_for_fresh_simulations(linear, quickly):
    asked = []

    def simulate(count):
        asked.append(count)
        return linear.pairs(count, seed=len(asked))

    given = {"architecture": "gaussian", "options": {"simulate": simulate}}
    quickly("nle", linear.pairs(100), **given)
    assert not asked
    quickly("nle", linear.pairs(100), stream=True, **given)
    assert asked == [90, 90]


@pytest.mark.parametrize("stop", [2, 9, 14])
def test_resuming_gives_the_same_network(stop, linear, quickly, on_grid, monkeypatch, tmp_path):
    monkeypatch.setattr(lockstep, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    latent, x = linear.pairs(300)
    checkpoint, lines = tmp_path / "checkpoint", []

    def run(**options):
        estimator = quickly("npe", (latent, np.exp(x)), max_epochs=7, options=options)
        return on_grid(estimator, np.exp(linear.observation), 2)[1]

    def interrupt(line, share=None):
        lines.append(line)
        if len(lines) == stop:
            raise KeyboardInterrupt

    whole = []
    expected = run(progress=lambda line, share: whole.append(line))
    checkpoint.write_bytes(b"damaged")
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=checkpoint, progress=interrupt)
    assert run(
        checkpoint=checkpoint, progress=lambda line, share: lines.append(line)
    ) == pytest.approx(expected, rel=1e-4)
    assert lines == whole


@pytest.mark.parametrize(
    ("x", "given", "message"),
    [
        (np.full((20, 2), np.nan), {}, "0 of 20"),
        (np.eye(3), {}, "simulations.count"),
        (np.ones((20, 2)), {}, "same data"),
        (np.eye(20), {"stream": True}, "needs a simulator"),
        (np.eye(20), {"guide": True}, "Set it to auto"),
        (np.eye(20), {"compression": "moped"}, "needs a simulator"),
        (np.eye(32).reshape(32, 2, 2, 2, 2, 2), {"compression": "cnn"}, "1 to 3 dimensions"),
    ],
)
def test_bad_input_names_its_cause(x, given, message, quickly):
    with pytest.raises(InputError, match=message):
        quickly("npe", (np.linspace(-1, 1, len(x))[:, None], x), **given)
