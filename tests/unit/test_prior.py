import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.problem.parameters import Parameter

CASES = [
    ({"uniform": [-1, 3]}, stats.uniform(-1, 4)),
    ({"log_uniform": [2e-9, 3e-7]}, stats.loguniform(2e-9, 3e-7)),
    ({"normal": [70, 3]}, stats.norm(70, 3)),
    ({"log_normal": [-3, 0.5]}, stats.lognorm(0.5, scale=np.exp(-3))),
    ({"normal": [1, 2], "bounds": [0, None]}, stats.truncnorm(-0.5, np.inf, 1, 2)),
    ({"normal": [0, 1], "bounds": [9, 11]}, stats.truncnorm(9, 11)),
    ({"uniform": [0, 4], "bounds": [1, 9]}, stats.uniform(1, 3)),
]
# The prior of the JLA supernovae, which is cut hard on all four sides.
JLA = Prior(
    {"Omega_m": Normal(0.3, 0.4, 0, 0.6), "fixed": 7.0, "w": Normal(-0.75, 0.75, -1.5, 0)},
    [(["Omega_m", "w"], [[1, -0.8], [-0.8, 1]])],
)


@pytest.mark.parametrize(("settings", "expected"), CASES)
@given(latent=st.floats(-5, 5))
def test_each_marginal_matches_scipy(settings, expected, latent):
    prior = Prior({"p": Parameter(**settings).distribution()})
    theta = prior.from_latent(np.array([latent]))
    assert theta[0] == pytest.approx(expected.ppf(stats.norm.cdf(latent)), rel=1e-7, abs=1e-12)
    assert prior.to_latent(theta)[0] == pytest.approx(latent, abs=1e-5)
    assert prior.log_density(theta) == pytest.approx(expected.logpdf(theta[0]), abs=1e-7)


@pytest.mark.parametrize(("settings", "expected"), CASES)
def test_no_latent_point_leaves_the_support_and_bounds_stay_finite(settings, expected):
    prior = Prior({"p": Parameter(**settings).distribution()})
    theta = prior.from_latent(np.array([[-40.0], [40.0]]))
    assert prior.contains(theta).all()
    assert np.isfinite(prior.to_latent(theta)).all()
    assert prior.log_density(np.array([expected.support()[0] - 1])) == -np.inf


def test_a_cut_correlated_gaussian_is_normalised_and_drawn_exactly():
    cells = (np.arange(300) + 0.5) / 300
    free = np.stack(np.meshgrid(0.6 * cells, -1.5 * cells), axis=-1).reshape(-1, 2)
    mass = np.exp(JLA.log_density(JLA.with_fixed(free))) * 0.9 / len(free)
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    uncut = stats.multivariate_normal([0.3, -0.75], [[0.16, -0.24], [-0.24, 0.5625]]).pdf(free)
    np.testing.assert_allclose(mass / mass.sum(), uncut / uncut.sum())
    theta = JLA.draw(200_000, np.random.default_rng(0))
    assert (theta[:, 1] == 7).all()
    np.testing.assert_allclose(np.cov(theta[:, [0, 2]].T), np.cov(free.T, aweights=mass), rtol=0.02)


def test_the_latent_density_integrates_to_one():
    axis = np.linspace(-6, 6, 200)
    density = np.exp(JLA.latent_log_density(np.stack(np.meshgrid(axis, axis), axis=-1)))
    assert density.sum() * (axis[1] - axis[0]) ** 2 == pytest.approx(1, abs=1e-3)
