import numpy as np
import pytest

from benchmarks.problems.designs import DESIGNS, PRIOR
from cosmili.core.marginals import Logarithmic, Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.design.departure import departure
from cosmili.estimators.design.learned import learn_design
from cosmili.estimators.groups import Groups
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import new_shard

TIED = Prior(
    {"a": Normal(0, 1, low=-1), "b": Normal(2, 3), "c": Uniform(0, 1)},
    [(["a", "b"], [[1, 0.9], [0.9, 1]])],
)


@pytest.mark.parametrize(("prior", "count", "trials"), [(PRIOR, 100, 300), (TIED, 1000, 6)])
def test_draws_of_the_prior_are_seldom_taken_for_a_design(prior, count, trials):
    latent = prior.to_latent(prior.draw(trials * count, np.random.default_rng(0)))
    alarms = [departure(points, prior) for points in np.split(latent, trials)]
    assert sum(map(bool, alarms)) <= 0.025 * trials


def test_departures_from_the_prior_are_named():
    rng = np.random.default_rng(0)
    theta = PRIOR.draw(300, rng)

    def found(theta, prior=PRIOR):
        return departure(prior.to_latent(theta), prior)

    assert found(0.1 + (theta - 0.1) ** [1, 1.6, 1]).startswith("b is")
    assert found(theta[theta[:, 2] < 1.06]).startswith("c is")  # too little for Kolmogorov's test
    assert "depend on each other" in found(np.sort(theta, axis=0))
    assert "a and b" in found(theta[np.hypot(*(theta[:, :2] - 0.6).T) > 0.17])
    assert "a and b" in found(rng.permuted(TIED.draw(300, rng), axis=0), TIED)


@pytest.mark.parametrize("name", ["box", "logarithmic", "band", "clumps"])
def test_the_density_and_the_draws_are_the_designs(name):
    known, rng = DESIGNS[name], np.random.default_rng(0)
    groups = Groups(500, PRIOR, learn_design(PRIOR.to_latent(known.draw(500, rng)), PRIOR))
    fresh, flat = known.draw(4000, rng), PRIOR.draw(50_000, rng)

    def over_prior(theta):
        latent = PRIOR.to_latent(theta)
        return np.exp(groups.log_density(latent[None])[0] - PRIOR.latent_log_density(latent))

    exact = known.density(*fresh.T[:2]) / known.density(*flat.T[:2]).mean()
    assert np.median(np.abs(over_prior(fresh) / exact - 1)) < 0.15
    assert over_prior(flat).mean() == pytest.approx(1, abs=0.04)
    drawn = PRIOR.from_latent(groups.draw(4000, rng))
    np.testing.assert_allclose(drawn.mean(axis=0), fresh.mean(axis=0), atol=0.03)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(fresh.T), atol=0.008)


def test_thirty_flat_parameters_under_priors_of_every_kind():
    kinds = [Uniform(0, 4), Normal(2, 1), Logarithmic(Uniform(-1, 2))]
    prior = Prior({f"p{i}": kinds[i % 3] for i in range(30)})
    theta = np.random.default_rng(0).uniform(1, 3, (1100, 30))
    design, latent = learn_design(prior.to_latent(theta[:1000]), prior), prior.to_latent(theta)
    np.testing.assert_allclose(design.box, np.tile([[1], [3]], 30), atol=0.02)
    in_theta = design.log_density(latent) - prior.latent_log_density(latent)
    assert np.median(in_theta + prior.log_density(theta)) == pytest.approx(-30 * np.log(2), abs=0.1)


@pytest.mark.parametrize(("repeats", "about"), [(1, {}), (30, {"groups": 100})])
def test_a_stored_suite_counts_each_simulation_once(tmp_path, repeats, about):
    def stored(name, theta):
        theta = np.tile(theta, (repeats, 1))
        with new_shard(tmp_path / name, theta, theta[:, 0], about | {"outside_prior": 0}) as shard:
            shard.append(theta)
        return Groups.of(SimulationSet([tmp_path / name]), PRIOR)

    rng = np.random.default_rng(0)
    assert stored("whole", PRIOR.draw(100, rng)).design is None
    box = stored("part", DESIGNS["box"].draw(100, rng)).design.box
    np.testing.assert_allclose(box, [[0.3, 0.4, 0.1], [0.8, 1, 1.1]], atol=0.03)
