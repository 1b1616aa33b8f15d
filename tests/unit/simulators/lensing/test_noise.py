import jax
import numpy as np
import pytest
from jax_cosmo.angular_cl import gaussian_cl_covariance
from scipy.stats import multivariate_normal

from cosmili.readers.surveys.survey import Entry
from cosmili.simulators.gaussian_noise import FixedNoise
from cosmili.simulators.lensing.noise import ModeCountingNoise

ELL = np.array([20.0, 50.0, 300.0])
ENTRIES = [Entry("cl", pair, ell) for pair in [(0, 0), (0, 1), (1, 1)] for ell in ELL]
SPECTRA = np.array([[3.0, 2, 1], [2, 1.5, -0.5], [5, 4, 2]])
KEPT = np.array([1, 2, 3, 4, 6, 7, 8])


class TwoBins:
    n_tracers = 2


@pytest.fixture(scope="module")
def covariance():
    shape_noise = np.outer([0.5, 0, 0.2], np.ones(3))
    whole = jax.jit(
        lambda spectra: gaussian_cl_covariance(ELL, [TwoBins], spectra, shape_noise, 0.1, False)
    )
    return np.array(whole(SPECTRA))[np.ix_(KEPT, KEPT)]


@pytest.mark.parametrize("kind", ["fixed", "mode counting"])
def test_draws_and_density_have_the_covariance_of_jax_cosmo(kind, covariance):
    noise = FixedNoise(covariance)
    if kind == "mode counting":
        noise = ModeCountingNoise(ENTRIES, KEPT, np.array([0.5, 0.2]), f_sky=0.1)
    keys = jax.random.split(jax.random.key(0), 400_000)
    draws = np.array(jax.jit(jax.vmap(noise.draw, (None, 0)))(SPECTRA.ravel(), keys))
    white = np.linalg.solve(np.linalg.cholesky(covariance), draws.T)
    np.testing.assert_allclose(white @ white.T / len(draws), np.eye(len(KEPT)), atol=0.008)
    density = jax.jit(noise.log_density)(SPECTRA.ravel(), draws[0])
    assert density == pytest.approx(multivariate_normal.logpdf(draws[0], cov=covariance), rel=1e-10)


def test_a_bin_counts_the_modes_of_its_multipoles():
    entries = [Entry("cl", (0, 0), 15.0, edges=(9.5, 20.5))]
    noise = ModeCountingNoise(entries, np.array([0]), np.array([1.0]), f_sky=0.5)
    variance = 2 * 3**2 / (0.5 * sum(2 * ell + 1 for ell in range(10, 21)))
    density = jax.jit(noise.log_density)(np.array([2.0]), np.array([0.3]))
    assert density == pytest.approx(multivariate_normal.logpdf(0.3, cov=variance))
