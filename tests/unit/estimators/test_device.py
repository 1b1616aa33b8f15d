"""What a GPU would be asked to do, on a stand-in for one."""

import numpy as np
import pytest
import torch

from cosmili.estimators import placement
from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.lockstep import complete, together
from cosmili.estimators.loop import advance, stack
from cosmili.estimators.maps import learning
from cosmili.estimators.maps.reduction import Reduction
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.steps import Project, Scale, Select
from cosmili.estimators.trainer import Trainer
from cosmili.estimators.training import training
from fake_device import fake_device


def test_the_stand_in_refuses_what_cuda_would_and_counts():
    with fake_device() as counts:
        there = torch.ones(3).to("cuda")
        with pytest.raises(RuntimeError, match="two devices"):
            there[1:] * torch.ones(2)
        with pytest.raises(TypeError, match="NumPy"):
            there.numpy()
        assert (there * 2).sum().item() == 6
    assert (counts["uploads"], counts["waits"]) == (1, 1)


@pytest.mark.parametrize(
    ("method", "architecture", "compression"),
    [("npe", "mixture", "cnn"), ("nle", "nsf", "none"), ("nre", "mixture", "none")],
)
def test_eight_networks_take_about_the_launches_of_one(method, architecture, compression, new_fit):
    def counted(size):
        with fake_device() as counts:
            fits = [new_fit(method, architecture, compression, seed) for seed in range(size)]
            stack(fits)
            batch = [fit.loader.validation for fit in fits]
            counts.clear()
            fits[0].stack.step(batch, 0.01, 2)
            step = counts.copy()
            advance(fits, range(size))
        return step["launches"], step["waits"] + step["uploads"], counts["waits"]

    (one, *waits_of_one), (eight, *waits_of_eight) = counted(1), counted(8)
    assert eight < 1.35 * one
    assert waits_of_one == waits_of_eight == [0, 2]  # in a step, and in an epoch


@pytest.mark.parametrize("method", ["npe", "nle"])
def test_whole_trainings_keep_to_the_device(method, linear, moments, monkeypatch):
    latent, x = linear.pairs(220)
    x[:8] = np.nan
    given = {"architecture": "gaussian", "guide": method == "npe", "batch_size": 100}
    settings = SETTINGS[method](width=8, depth=1, max_epochs=2, **given)

    monkeypatch.setattr("cosmili.estimators.success.EPOCHS", 1)
    with fake_device():
        _, trained = complete(together(training(settings, [(latent, x)], seed=s) for s in (0, 1)))
        assert trained.device.type == "cuda"
        found, _ = moments(trained, linear.observation, 2)
    assert found == pytest.approx(linear.posterior()[0], abs=0.25)


def test_preprocessing_on_the_device_keeps_double_precision(monkeypatch):
    monkeypatch.setattr(placement, "VALUES_AT_ONCE", 100)
    x = 1e-150 * (1e9 + np.random.default_rng(0).normal(size=(60, 2, 2)))
    select, project = Select(np.array([3, 0, 1])), Project(np.ones(3), np.eye(3)[:, 1:] + 0.5)
    scale = Scale.fit(select(x))
    with fake_device() as counts:
        y = placement.applied([select, scale, project], x)
        assert y.is_cuda
        assert counts["launches"] > 3 * 7
        assert not counts["waits"]
        assert as_array(y) == pytest.approx(project(scale(select(x))), abs=1e-6)


def test_batches_of_large_rows_grow_with_the_device():
    data = TrainingSet([(np.zeros((8, 1)), np.zeros((8, 256, 256), np.float32))], 0.1)

    def largest(gigabytes):
        with fake_device(gigabytes * 10**9):
            return BatchLoader(data, lambda x, _: as_tensor(x)).largest_batch

    assert [largest(size) for size in (0.2, 8, 80)] == [7, 32, 190]


def test_maps_are_scaled_masked_and_augmented_on_the_device(monkeypatch):
    patched = {"MIN_SIMULATIONS": 0, "VALIDATION_ROWS": (8, 8), "EPOCHS": 1, "PASSES": 1}
    patched |= {"MIN_GAIN": -np.inf, "_residuals": lambda *given: given[2]}
    for name, value in patched.items():
        monkeypatch.setattr(learning, name, value)
    rng = np.random.default_rng(0)
    latent, x = rng.normal(size=(60, 1)), rng.normal(size=(60, 16, 16))
    x[:, :2] = 0
    maps = Reduction.of(SETTINGS["npe"](), [(latent, x)], Trainer(0, None, None))
    with fake_device():
        (front,) = maps.with_remainder({"": ["shifts", "flips", "rotations"]}).fronts
        parts = front.description.layout.split(x)
        y = front.learned.inputs(front.description, maps.features, parts)
        assert y.is_cuda
        assert np.array_equal(as_array(y)[:, 1:] == 0, x.reshape(60, -1) == 0)
