import numpy as np
import pytest

from cosmili.core.chain import Chain
from cosmili.methods.abc.options import AbcSettings
from cosmili.methods.abc.rejection import fit_summaries
from cosmili.methods.abc.stages import sample_abc
from cosmili.problem.prior_section import Priors, PriorSection
from cosmili.storage.chains import chain_file
from cosmili.storage.shards import new_shard

FREE = {"a": {"uniform": [0, 2]}, "c": {"uniform": [-0.5, 0.5]}}


def chain(folder, theta, x, observed, new=None, **about):
    with new_shard(folder / "rows.zarr", theta, np.arange(len(x)), about) as shard:
        shard.append(x)
    np.save(folder / "data.npy", observed)
    priors = Priors(PriorSection(parameters=FREE), new and PriorSection(parameters=FREE | new))
    given = {"shards": [folder / "rows.zarr"], "data": {"data": folder / "data.npy"}}
    sample_abc(folder / "out", **given, priors=priors, settings=AbcSettings())
    return Chain.load(folder / "out" / chain_file("data"))


@pytest.mark.parametrize("values", [4, 16])
def test_a_parameter_that_the_new_prior_fixes_is_not_marginalised(tmp_path, values):
    rng = np.random.default_rng(0)
    theta = rng.uniform([0, -0.5], [2, 0.5], (20_000, 2))
    x = theta.sum(axis=1, keepdims=True) + 0.05 * values**0.5 * rng.normal(size=(20_000, values))
    found = chain(tmp_path, theta, x, np.ones(values), {"c": {"fixed": 0.4}})
    assert (found.theta[:, 1] == 0.4).all()
    assert found.theta[:, 0].mean() == pytest.approx(0.6, abs=0.02)
    assert 0.045 < found.theta[:, 0].std() < 0.11  # exactly 0.05, and 0.3 if marginalised


def test_an_unstated_design_is_divided_out_and_must_cover_the_posterior(tmp_path):
    rng = np.random.default_rng(0)
    theta = np.column_stack([2 * 100 ** -rng.random(40_000), rng.uniform(-0.5, 0.2, 40_000)])
    x, found = rng.normal(theta, [0.25, 0.04]), {}
    for c in (-0.2, 0.2):
        (folder := tmp_path / str(c)).mkdir()
        found[c] = chain(folder, theta, x, np.array([0.9, c]), outside_prior=0)
    # Under the design itself it is 0.82.
    assert found[-0.2].weights @ found[-0.2].theta[:, 0] == pytest.approx(0.9, abs=0.035)
    assert not found[-0.2].diagnostics["tests"]["reach"]["findings"]
    ((verdict, reason),) = found[0.2].diagnostics["tests"]["reach"]["findings"]
    assert verdict == "fail"
    assert "c above 0.2" in reason


def test_a_siblings_summaries_come_from_a_fit_without_its_simulation():
    rng = np.random.default_rng(0)
    latent, x = rng.normal(size=(60, 2)), rng.normal(size=(60, 30))
    summariser = fit_summaries(AbcSettings(), latent, x)
    np.testing.assert_allclose(summariser.of_siblings(x, np.arange(60)), summariser.of_fitted_rows)


def test_siblings_count_as_one_draw(tmp_path):
    rng = np.random.default_rng(0)
    theta = rng.uniform([0, -0.5], [2, 0.5], (80, 2))
    x = np.tile(theta + 0.1 * rng.normal(size=(80, 2)), (50, 1))
    found = chain(tmp_path, np.tile(theta, (50, 1)), x, np.array([1.0, 0]), groups=80)
    assert found.diagnostics["ess"] <= len(np.unique(found.theta[:, 0]))
    assert found.diagnostics["findings"][-1][0] == "fail"


def test_noise_that_multiplies_the_signal_loses_little_in_the_summaries(tmp_path):
    rng = np.random.default_rng(0)
    theta, slopes = rng.uniform([0, -0.5], [2, 0.5], (20_000, 2)), 3 * rng.normal(size=(2, 12))
    x = np.exp(rng.normal(theta @ slopes, 1))
    found = chain(tmp_path, theta, x, np.exp(np.array([1.2, 0.1]) @ slopes))
    exact = np.sqrt(np.diag(np.linalg.inv(slopes @ slopes.T)))
    assert (found.theta.mean(0) - [1.2, 0.1]) / exact == pytest.approx(0, abs=0.25)
    assert found.theta.std(0) == pytest.approx(exact, rel=0.2)
