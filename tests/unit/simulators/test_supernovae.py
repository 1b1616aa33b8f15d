import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from benchmarks.accuracy.costly_methods import GRID, JLA_PRIOR
from cosmili.cosmology.distances import distance_integral
from cosmili.sampling.weights import normalised
from cosmili.simulators.supernovae.options import SupernovaeOptions


@pytest.fixture
def models(survey_file):
    folder = survey_file("jla")
    light_curves, moduli = folder / "jla_lcparams.txt", folder / "jla_mub.txt"
    binned = SupernovaeOptions(
        name="supernovae", moduli=moduli, covariance=folder / "jla_mub_covmatrix.dat"
    )
    return {
        "D": (SupernovaeOptions(name="supernovae", light_curves=light_curves), light_curves),
        "B": (binned, moduli),
    }


@given(matter=st.floats(0, 1), w=st.floats(-3, 0))
def test_distances_match_quadrature(matter, w):
    def inverse_hubble(z):
        return (matter * (1 + z) ** 3 + (1 - matter) * (1 + z) ** (3 * (1 + w))) ** -0.5

    z = np.array([0.01, 0.5, 2.3])
    nodes, integral = distance_integral(z)
    found = integral @ (np.exp(nodes) * inverse_hubble(np.expm1(nodes)))
    np.testing.assert_allclose(
        found, [integrate.quad(inverse_hubble, 0, end)[0] for end in z], rtol=1e-4
    )


@pytest.mark.parametrize(
    ("model", "expected"),
    [("D", [0.2377, -0.8649, 0.0862, 0.1679]), ("B", [0.2166, -0.8576, 0.1028, 0.1936])],
)
def test_the_posterior_of_the_real_data(models, model, expected):
    options, path = models[model]
    x = np.tile(options.read_observation(path), (len(GRID), 1))
    weights = normalised(
        JLA_PRIOR.log_density(GRID) + options.build(JLA_PRIOR.names).log_likelihood(GRID, x)
    )
    found = [*(weights @ GRID), *np.sqrt(np.diag(np.cov(GRID.T, aweights=weights, ddof=0)))]
    np.testing.assert_allclose(found, expected, atol=2e-4)


@pytest.mark.parametrize("names", [["Omega_m"], ["Omega_m", "M"]])
def test_simulations_and_the_likelihood_are_the_same_gaussian(models, names):
    options, _ = models["B"]
    simulator, theta = options.build(names), np.tile([0.3, 0.2][: len(names)], (100_000, 1))
    x = simulator.simulate(theta, np.arange(len(theta)))
    mean = FlatLambdaCDM(H0=70, Om0=0.3).distmod(options.catalogue().z).value + 0.2 * ("M" in names)
    covariance = options.noise_covariance() + (0.0 if "M" in names else 0.1**2)
    white = np.linalg.solve(np.linalg.cholesky(covariance), (x - mean).T)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=0.012)
    np.testing.assert_allclose(np.cov(white), np.eye(len(mean)), atol=0.016)
    expected = stats.multivariate_normal.logpdf(x[:5], mean, covariance)
    np.testing.assert_allclose(simulator.log_likelihood(theta[:5], x[:5]), expected, atol=1e-6)
