"""Training sets whose rows share a simulation. Row i comes from simulation i mod their number."""

import numpy as np
import pytest

from cosmili.core.allocation import BASE_MEMORY
from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.groups import Groups
from cosmili.estimators.layers import as_tensor
from cosmili.estimators.sbi_backend import fitting as sbi_fitting

PRIOR = Prior({"a": Normal(0, 1), "b": Normal(0, 1)})
SLOPES, NOISE = np.random.default_rng(0).normal(size=(2, 40)), 1.2


def boxes(count, rows, seed=1):
    """Four fifths of the noise's variance is cosmic."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(count, 2))
    x = np.tile(latent @ SLOPES + NOISE * 0.8**0.5 * rng.normal(size=(count, 40)), (rows, 1))
    return np.tile(latent, (rows, 1)), x + NOISE * 0.2**0.5 * rng.normal(size=x.shape)


@pytest.mark.parametrize("memory", [None, BASE_MEMORY + 2000], ids=["held", "from disk"])
def test_validation_rows_have_no_siblings_in_training(memory):
    label = np.arange(1000) % 100.0
    x = np.where(np.arange(1000) % 7 == 0, np.nan, label)
    source = [(label[i : i + 64, None], x[i : i + 64, None]) for i in range(0, 1000, 64)]
    data = TrainingSet(source, 0.1, memory, labels=np.arange(100))
    loader = BatchLoader(data, lambda x, _: as_tensor(x))
    assert (loader.held is None) == bool(memory)
    trained = np.vstack([y.cpu() for _, y in loader.epoch(0, 50, np.random.default_rng(0))])
    assert sorted(trained.ravel()) == sorted(x[x >= 15])
    assert loader.validation[1].max() < 15
    np.testing.assert_array_equal(data.labels, data.sample[1][:, 0])
    assert len(set(independent := data.independent_sample[1].ravel())) == len(independent)


@pytest.mark.parametrize("method", ["npe", "nle", "nre", "fmpe"])
def test_sbi_validates_on_whole_simulations(quickly, monkeypatch, method):
    trainers, hold_out = [], sbi_fitting._hold_out
    monkeypatch.setattr(
        sbi_fitting, "_hold_out", lambda *given: (trainers.append(given[0]), hold_out(*given))
    )
    options = {"groups": Groups(60, PRIOR)}
    quickly(method, boxes(60, 4), backend="sbi", max_epochs=1, options=options)
    (stock,) = trainers
    a = stock.get_simulations()[0][:, 0]
    sides = [set(a[rows].tolist()) for rows in (stock.train_indices, stock.val_indices)]
    assert [len(side) for side in sides] == [48, 12]
    assert not sides[0] & sides[1]
