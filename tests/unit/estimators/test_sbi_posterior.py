import numpy as np
import pytest
import torch
from sbi.diagnostics import check_tarp, run_sbc, run_tarp
from sbi.inference.posteriors.base_posterior import NeuralPosterior as SbiPosterior
from scipy.special import ndtri
from scipy.stats import multivariate_normal

from cosmili.core.errors import InputError
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.estimators.sbi_posterior import as_sbi_posterior

CENTRE, UNITS = np.array([70, 2e-9]), np.array([5, 1e-10])
PRIOR = Prior({"H0": Normal(70, 5), "fixed": 3.0, "A_s": Normal(2e-9, 1e-10)})
every_method = pytest.mark.parametrize("method", ["npe", "nle", "nre"])


@pytest.fixture
def exported(trained):
    def export(method, prior=PRIOR):
        ensemble = Ensemble([trained("cosmili", method, "auto")])
        torch.manual_seed(0)
        return as_sbi_posterior(NeuralPosterior(ensemble, prior, prior))

    return export


@every_method
def test_draws_and_densities_are_in_physical_units(method, exported, linear, assert_close):
    posterior = exported(method).set_default_x(torch.tensor(linear.observation[0]))
    assert isinstance(posterior, SbiPosterior)
    mean, covariance = linear.posterior()
    theta = posterior.sample((2, 3000))
    assert theta.shape == (2, 3000, 2)
    latent = (theta.flatten(0, 1).numpy() - CENTRE) / UNITS
    assert_close((latent.mean(0), np.cov(latent.T)), (mean, covariance))
    exact = multivariate_normal(mean, covariance).logpdf(latent) - np.log(UNITS).sum()
    errors = posterior.log_prob(theta).flatten().numpy() - exact
    assert errors.std() < 0.15
    assert method != "npe" or abs(errors.mean()) < 0.02


@every_method
def test_sbis_own_diagnostics_pass_it(method, exported, linear):
    latent, x = linear.pairs(200, seed=1)
    posterior = exported(method)
    theta, x = torch.tensor(CENTRE + UNITS * latent).float(), torch.tensor(x).float()
    options = {"num_posterior_samples": 100, "show_progress_bar": False}
    reductions = [lambda theta, x: theta[:, 0], lambda theta, x: theta[:, 1], posterior.log_prob]
    ranks, _ = run_sbc(theta, x, posterior, reduce_fns=reductions, **options)
    scores = ndtri((ranks.numpy() + 0.5) / 101)
    assert scores.mean(0) == pytest.approx(0, abs=0.2)
    assert scores.std(0) == pytest.approx(1, abs=0.15)
    # References that depend on the data expose a posterior that ignores them.
    guess = np.linalg.lstsq(linear.matrix, (x.numpy() - linear.offset).T)[0].T
    references = torch.tensor(CENTRE + UNITS * guess).float()
    curve = run_tarp(theta, x, posterior, references=references, **options)
    assert check_tarp(*curve, num_tarp_samples=len(x))[1] > 0.01


@every_method
def test_torchs_seed_fixes_the_draws(method, exported, linear):
    first, second = (exported(method).sample(x=linear.observation) for _ in range(2))
    assert first.shape == (2,)
    assert first.equal(second)


def test_rounding_takes_no_draw_outside_the_prior(exported, linear):
    """Single precision holds only about twenty values between the bounds of `a`."""
    posterior = exported("npe", Prior({"a": Uniform(1.0000001, 1.0000025), "b": Uniform(0, 1)}))
    theta = posterior.sample((2000,), x=linear.mean(np.array([3.0, 0.0])))
    assert posterior.prior.support.check(theta).all()
    assert posterior.log_prob(theta, x=linear.observation).isfinite().all()
    assert posterior.log_prob(torch.tensor([1.0, 2.0]), x=linear.observation) == -torch.inf
    assert posterior.prior.log_prob(posterior.prior.sample((50,))).isfinite().all()


def test_several_observations_need_sample_batched(exported, linear):
    x = linear.pairs(3)[1]
    assert exported("npe").sample_batched((5,), x).shape == (5, 3, 2)
    with pytest.raises(InputError, match="sample_batched"):
        exported("npe").sample((5,), x=x)
