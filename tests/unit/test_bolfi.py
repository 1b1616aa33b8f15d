import numpy as np
import pytest
from scipy import stats

from benchmarks.accuracy.costly_methods import run_bolfi
from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.methods.bolfi.options import BolfiSettings
from cosmili.methods.bolfi.rounds import Bolfi

PRIOR = Prior({"a": Normal(0, 1)})
SLOPE, GRID = np.linspace(0.3, 1, 60), np.linspace(-4, 4, 801)


def posterior(simulate, observed, declared=None, **settings):
    def each_row(theta, seeds):
        return np.array(
            [simulate(a, np.random.default_rng(s)) for (a,), s in zip(theta, seeds, strict=True)]
        )

    bolfi = Bolfi(
        PRIOR, BolfiSettings(rounds=3, repeats=60, **settings), observed, declared, seed=0
    )
    return bolfi.posterior(run_bolfi(bolfi, each_row)[0], 4000)[0]


def assert_matches(chain, log_likelihood):
    weights = stats.norm.pdf(GRID) * np.exp(log_likelihood - log_likelihood.max())
    mean, sd = np.average(GRID, weights=weights), np.sqrt(np.cov(GRID, aweights=weights, ddof=0))
    assert chain.theta.mean() == pytest.approx(mean, abs=0.2 * sd)
    assert chain.theta.std() == pytest.approx(sd, rel=0.12)


@pytest.mark.parametrize("declared", [None, np.eye(60)], ids=["black box", "noise alone"])
@pytest.mark.parametrize("seeded", [True, False], ids=["matched seeds", "ignored seeds"])
def test_nuisances_are_marginalised_not_frozen(declared, seeded):
    own = np.random.default_rng(1)

    def simulate(a, rng):
        rng = rng if seeded else own
        return a * SLOPE + rng.normal() + rng.normal(size=60)

    observed = 0.5 * SLOPE + 0.8 + own.normal(size=60)
    exact = stats.multivariate_normal(cov=np.eye(60) + 1).logpdf(observed - GRID[:, None] * SLOPE)
    assert_matches(posterior(simulate, observed, declared), exact)


def test_noise_that_grows_with_the_parameter():
    chain = posterior(lambda a, rng: [a + 0.5 * np.exp(0.5 * a) * rng.normal()], np.array([0.4]))
    assert_matches(chain, stats.norm.logpdf(0.4, GRID, 0.5 * np.exp(0.5 * GRID)))


def test_failures_are_allowed_for():
    def simulate(a, rng):
        return [a + 0.7 * rng.normal() if rng.random() < stats.logistic.sf(2 * a) else np.nan]

    exact = stats.norm.logpdf(0.5, GRID, 0.7) + stats.logistic.logsf(2 * GRID)
    assert_matches(posterior(simulate, np.array([0.5])), exact)
