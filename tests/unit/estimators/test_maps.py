"""The default for maps, step by step, against closed forms."""

import numpy as np
import pytest
import torch

from cosmili.core.parts import Layout
from cosmili.estimators.loading import load_estimator, save_estimator
from cosmili.estimators.maps import learning
from cosmili.estimators.maps.reduction import Reduction
from cosmili.estimators.maps.remainder import transformed
from cosmili.estimators.maps.rows import RowsInMemory
from cosmili.estimators.options import PosteriorSettings
from cosmili.estimators.trainer import Trainer
from cosmili.estimators.training import train

SIDES = (32, 32)
K = np.hypot(*np.ix_(*map(np.fft.fftfreq, SIDES))).clip(1 / 32)
POWER = 0.05 + 0.02 / K**2
SPOT = np.exp(-0.5 * np.hypot(*np.ix_(np.arange(32) - 9, np.arange(32) - 20)) ** 2 / 1.5**2)
QUICK = PosteriorSettings(architecture="gaussian", guide=False, max_epochs=25)


def noise(rng, count):
    return np.fft.ifft2(np.fft.fft2(rng.normal(size=(count, *SIDES))) * np.sqrt(POWER)).real


def reduced(latent, x):
    return Reduction.of(PosteriorSettings(), [(latent, x)], Trainer(0, None, None))


def test_a_matched_filter_is_optimal_for_red_noise_and_no_better_on_its_own_rows():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(3000, 1))
    x = latent[..., None] * SPOT + noise(rng, 3000)
    reduction = reduced(latent[:1000], x[:1000])
    own, fresh = reduction.features[:, 0], reduction.fronts[0](x[1000:])[:, 0]
    gain = np.polyfit(latent[:1000, 0], own, 1)[0]
    exact = np.mean(np.abs(np.fft.fft2(SPOT)) ** 2 / POWER) ** -0.5
    assert np.std(fresh / gain - latent[1000:, 0]) == pytest.approx(exact, rel=0.08)
    assert np.polyfit(latent[1000:, 0], fresh, 1)[0] == pytest.approx(gain, rel=0.04)


def test_a_field_without_a_pattern_gets_no_template_even_if_its_mean_varies():
    rng = np.random.default_rng(1)
    latent = rng.normal(size=(600, 2))
    x = np.exp(0.7 * noise(rng, 600) * np.exp(0.3 * latent[:, :1, None])) + latent[:, 1:, None]
    assert not reduced(latent, x).fronts[0].templates


def test_a_spectrum_with_a_map_is_as_tight_as_both_together_and_is_saved_whole(tmp_path):
    """The variance of the map and one value measure a about equally, and another value b."""
    rng = np.random.default_rng(2)
    latent = rng.normal(size=(2900, 2))
    parts = {
        "map": noise(rng, 2900) * np.exp(0.1 * latent[:, :1, None]),
        "spectrum": latent[:, :1] + np.array([0.22, 0.5]) * rng.normal(size=(2900, 2)),
    }
    parts["spectrum"][:, 1] += latent[:, 1] - latent[:, 0]
    layout = Layout.of(parts)
    x = layout.join(parts)
    estimator = train(QUICK, RowsInMemory(latent[200:], x[200:], layout), seed=0)
    draws = estimator.sample(x[:200], 500, rng)
    exact = np.array([1 + 0.22**-2 + 2 * 1024 * 0.1**2, 1 + 0.5**-2]) ** -0.5
    np.testing.assert_allclose(draws.std(axis=1).mean(axis=0), exact, rtol=0.1)
    np.testing.assert_allclose(np.std(draws.mean(axis=1) - latent[:200], axis=0), exact, rtol=0.15)
    save_estimator(estimator, tmp_path)
    (loaded,) = load_estimator(tmp_path).members
    np.testing.assert_array_equal(loaded.summarise(x[:3]), estimator.summarise(x[:3]))


def test_the_network_finds_what_no_isotropic_statistic_can(tmp_path, monkeypatch):
    """Waves that lean one way or the other have the same spectrum and the same moments."""
    monkeypatch.setattr(learning, "PASSES", 15)
    rng, count = np.random.default_rng(3), 3400
    latent, phase = rng.normal(size=(count, 1)), rng.uniform(0, 7, (count, 1, 1))
    phase, lean = phase + 2 * np.pi * np.arange(16) / 8, np.tanh(latent[..., None] / 2)
    x = np.sin(phase) + lean * np.sin(2 * phase) + rng.normal(0, 0.3, (count, 16, 16))
    estimator = train(QUICK, [(latent[200:], x[200:])], seed=0, symmetries={"": ["shifts"]})
    assert "using half of the simulations" in estimator.history["choices"][0]["reason"]
    save_estimator(estimator, tmp_path)
    draws = load_estimator(tmp_path).sample(x[:200], 300, rng)[..., 0]
    errors = draws.mean(axis=1) - latent[:200, 0]
    assert errors.std() < 0.25
    assert np.std(errors / draws.std(axis=1)) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("symmetries", "sides", "count"),
    [
        (["flips"], (3, 3), 4),
        (["rotations"], (3, 3), 4),
        (["rotations"], (2, 3), 2),
        (["flips", "rotations"], (3, 3), 8),
        (["rotations"], (2, 2, 2), 24),
        (["shifts"], (2, 3), 6),
        ([], (3, 3), 1),
    ],
)
def test_each_symmetry_gives_its_whole_group_and_no_more(symmetries, sides, count):
    torch.manual_seed(0)
    maps = torch.arange(np.prod(sides)).reshape(1, 1, *sides)
    assert len({str(transformed(maps, symmetries).tolist()) for _ in range(600)}) == count
