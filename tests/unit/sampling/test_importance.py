import json

import numpy as np
import pytest
from scipy import stats

from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.sampling.importance import Candidates, Round, propose, refine, weigh
from cosmili.sampling.options import ImportanceSettings

PRIOR = Prior({"a": Uniform(-5, 5), "fixed": 2.0, "b": Uniform(-5, 5)})
X, SD = np.array([1.5, -4.8]), np.array([0.05, 0.4])
POSTERIOR = stats.truncnorm((-5 - X) / SD, (5 - X) / SD, X, SD)
LOG_EVIDENCE = np.log((stats.norm.cdf(5, X, SD) - stats.norm.cdf(-5, X, SD)) / 10).sum()


def log_likelihood(theta):
    return stats.norm.logpdf(X, theta[:, [0, 2]], SD).sum(axis=-1)


def start(scale=1.0, shift=0.0):
    offsets = POSTERIOR.rvs((2000, 2), np.random.default_rng(0)) - POSTERIOR.mean()
    free = np.clip(POSTERIOR.mean() + scale * offsets + shift * POSTERIOR.std(), -5, 5)
    return Chain(PRIOR.with_fixed(free), np.ones(2000), np.zeros(2000))


def run(chain, likelihood=log_likelihood, prior=PRIOR, **settings):
    settings = ImportanceSettings(**{"effective_samples": 4000, **settings})
    return refine(chain, likelihood, prior, np.random.default_rng(1), settings)


def assert_correct(chain):
    free = chain.theta[:, [0, 2]]
    mean = np.average(free, axis=0, weights=chain.weights)
    sd = np.sqrt(np.cov(free.T, aweights=chain.weights).diagonal())
    assert chain.diagnostics["converged"] is True
    assert (mean - POSTERIOR.mean()) / POSTERIOR.std() == pytest.approx(0, abs=0.05)
    assert sd == pytest.approx(POSTERIOR.std(), rel=0.04)
    assert chain.diagnostics["log_evidence"] == pytest.approx(
        LOG_EVIDENCE, abs=4 * chain.diagnostics["log_evidence_error"]
    )
    assert chain.diagnostics["log_evidence_error"] < 0.02


def test_a_good_start_wastes_few_calls():
    chain = run(start())
    assert_correct(chain)
    assert chain.diagnostics["efficiency"] > 0.7
    assert 4000 <= chain.diagnostics["ess"] < 6000
    assert chain.log_posterior == pytest.approx(log_likelihood(chain.theta) - np.log(100))


@pytest.mark.parametrize(("scale", "shift"), [(0.2, 0), (0, 0), (1, 8), (30, 10)])
def test_a_poor_start_is_adapted(scale, shift):
    assert_correct(run(start(scale, shift)))


def test_a_mode_that_the_start_lacks_is_found():
    def two_modes(theta):
        other = stats.norm.logpdf([-3, 2], theta[:, [0, 2]], 0.3).sum(axis=-1)
        return np.logaddexp(log_likelihood(theta), other)

    chain = run(start(), two_modes)
    share = np.average(chain.theta[:, 0] < 0, weights=chain.weights)
    assert share == pytest.approx(0.01 / (0.01 + np.exp(LOG_EVIDENCE)), abs=0.03)


def test_resampling_keeps_one_draw_for_so_many_candidates():
    chain = run(start(scale=2), oversampling=8)
    assert_correct(chain)
    assert chain.weights.tolist() == 4000 * [1]
    assert chain.diagnostics["likelihood_calls"] >= 32_000
    assert len(np.unique(chain.theta[:, 0])) > 3960


@pytest.mark.parametrize("settings", [{"rounds": 1, "max_calls": 5000}, {"max_calls": 101}])
def test_a_handful_of_effective_samples_is_not_converged(settings):
    calls = []

    def needle(theta):
        calls.append(len(theta))
        return 1e4 * log_likelihood(theta)

    diagnostics = run(start(30), needle, **settings).diagnostics
    assert json.loads(json.dumps(diagnostics, allow_nan=False))["converged"] is False
    assert diagnostics["likelihood_calls"] == sum(calls) <= settings["max_calls"]


def test_nan_is_zero_likelihood():
    chain = run(start(), lambda t: np.where(t[:, 0] > X[0], log_likelihood(t), np.nan))
    assert chain.theta[:, 0].min() > X[0]
    assert chain.diagnostics["log_evidence"] == pytest.approx(LOG_EVIDENCE - np.log(2), abs=0.04)
    with pytest.raises(InputError, match="zero or NaN at all"):
        run(start(), lambda theta: np.full(len(theta), np.nan), max_calls=1000)


def test_a_fixed_number_of_stored_rounds_gives_the_same_chain(tmp_path):
    settings, rng = ImportanceSettings(effective_samples=4000), np.random.default_rng(1)
    rounds = []
    for _ in range(settings.rounds):
        propose(start(), rounds, PRIOR, rng, settings).save(tmp_path / "round.npz")
        candidates = Candidates.load(tmp_path / "round.npz")
        rounds.append(Round(candidates, log_likelihood(PRIOR.from_latent(candidates.latent))))
    assert len(rounds[-1].candidates) == 0
    assert weigh(rounds, PRIOR, rng, settings).diagnostics == run(start()).diagnostics
