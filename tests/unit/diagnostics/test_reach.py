import json
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.problems.designs import DESIGNS, NOISE, PRIOR, Ideal, KnownDesign, posterior_draws
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.findings import worst
from cosmili.diagnostics.reach import (
    MARGIN,
    check_design,
    check_network,
    check_reach,
    with_outcomes,
)
from cosmili.diagnostics.standing import Standing
from cosmili.diagnostics.verdicts import Result, assess
from cosmili.estimators import loading
from cosmili.estimators.design.axes import Axis
from cosmili.estimators.design.factors import Factor
from cosmili.estimators.design.learned import Design, learn_design
from cosmili.estimators.design.shapes import Blend, Even
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.results import Results
from cosmili.sampling.smc import QUICK
from cosmili.storage.shards import new_shard

FLAT = KnownDesign(lambda a, b: np.ones_like(a), (0.6, 0.6), None)


@cache
def design_of(name, count=600):
    return learn_design(PRIOR.to_latent(DESIGNS[name].draw(count, np.random.default_rng(1))), PRIOR)


def judged(posterior, at):
    x = np.array([*at, 0.6])
    (chain,) = posterior.chains(x[None], [np.random.default_rng(0)], 2000, QUICK)
    chain = with_outcomes(chain, check_network(posterior, chain, x, 600))
    named = (
        {"found": Result(x, chain, Standing())},
        posterior.prior,
        lambda theta: {"a": theta[:, 0]},
    )
    return chain.theta, assess(*named)["found"]


@pytest.mark.parametrize("learns_posterior", [True, False])
@pytest.mark.parametrize("name", ["box", "hole"])
def test_a_posterior_is_right_where_covered_and_fails_elsewhere(name, learns_posterior):
    known = DESIGNS[name]
    posterior = NeuralPosterior(Ideal(known, learns_posterior), PRIOR, PRIOR, design_of(name))
    theta, result = judged(posterior, known.covered)
    assert result["verdict"] == "pass"
    np.testing.assert_allclose((theta.mean(axis=0) - [*known.covered, 0.6]) / NOISE, 0, atol=0.12)
    np.testing.assert_allclose(theta.std(axis=0), NOISE, rtol=0.08)
    result = judged(posterior, known.uncovered)[1]
    assert result["verdict"] == "fail"
    assert {"box": "a above 0.", "hole": "at a from 0."}[name] in result["reasons"][0]


@pytest.mark.parametrize("learns_posterior", [True, False])
@pytest.mark.parametrize("under_design", [True, False])
def test_the_prior_or_the_design_applies_as_asked(learns_posterior, under_design):
    known, rng, x = DESIGNS["logarithmic"], np.random.default_rng(0), np.array([0.13, 0.13, 0.6])
    ideal, design = Ideal(known, learns_posterior), design_of("logarithmic")
    posterior = NeuralPosterior(ideal, PRIOR, PRIOR, design, under_design)
    (chain,) = posterior.chains(x[None], [rng], 6000, QUICK)
    exact = posterior_draws(x, 6000, rng, known.density if under_design else None)
    # The two differ by 0.0037.
    np.testing.assert_allclose(chain.theta.mean(axis=0)[:2], exact.mean(axis=0)[:2], atol=0.0014)
    np.testing.assert_allclose(
        posterior.log_density(chain.theta[None], x[None])[0], chain.log_posterior, atol=1e-5
    )


def test_a_parameter_that_the_data_leave_free_is_not_quietly_cut_to_the_suite():
    narrow = KnownDesign(lambda a, b: np.abs(a - 0.6) < 0.015, (0.6, 0.6), None)
    design = learn_design(PRIOR.to_latent(narrow.draw(500, np.random.default_rng(0))), PRIOR)
    result = judged(NeuralPosterior(Ideal(narrow, False), PRIOR, PRIOR, design), (0.6, 0.6))[1]
    assert result["verdict"] == "fail"
    assert "a below 0.585 and above 0.61" in result["reasons"][0]


@pytest.mark.parametrize(
    ("at", "expected"),
    [((0.63, 0.57), "pass"), ((0.72, 0.6), "fail"), ((0.685, 0.685), "fail")],
    ids=["agreeing", "one parameter", "only jointly"],
)
def test_a_new_prior_may_not_rest_on_the_far_tail(at, expected):
    prior = Prior({"a": Normal(0.6, 0.005), "b": Normal(0.6, 0.005), "c": Uniform(0.1, 1.1)})
    result = judged(NeuralPosterior(Ideal(FLAT, True), PRIOR, prior), at)[1]
    assert result["verdict"] == expected
    assert ("far tail" in str(result["reasons"])) == (expected == "fail")
    assert judged(NeuralPosterior(Ideal(FLAT, False), PRIOR, prior), at)[1]["verdict"] == "pass"


def test_a_stated_design_must_cover_the_posterior_too():
    wider = Prior({"a": Uniform(0, 2), "b": Uniform(0.1, 1.1), "c": Uniform(0.1, 1.1)})
    posterior = NeuralPosterior(Ideal(FLAT, True), PRIOR, wider)
    assert judged(posterior, (0.95, 0.6))[1]["verdict"] == "pass"
    assert "a above 1.1" in judged(posterior, (1.08, 0.6))[1]["reasons"][0]


def test_an_npe_keeps_a_margin_only_where_the_data_constrain_it():
    rng, design = np.random.default_rng(0), design_of("box")
    near = np.column_stack([rng.normal(0.765, 0.015, 4000), rng.normal(0.7, 0.03, (4000, 2))])
    sliver = learn_design(PRIOR.to_latent(rng.uniform([0.3, 0.1, 0.108], 1.1, (5000, 3))), PRIOR)
    free = np.column_stack([near[:, :2], rng.uniform(0.108, 1.1, 4000)])

    def verdict(theta, design, margin):
        chain = Chain(theta, np.ones(4000), np.zeros(4000))
        findings = check_reach(chain, PRIOR, PRIOR, design, 600, margin).findings
        return worst(finding.verdict for finding in findings)

    assert verdict(near, design, 1) != "fail"
    assert verdict(near, design, MARGIN) == "fail"
    assert sliver.box[0, 2] > 0.107
    assert verdict(free, sliver, MARGIN) == "pass"


def test_loaded_results_refuse_a_posterior_that_the_suite_does_not_cover(tmp_path, monkeypatch):
    theta = DESIGNS["box"].draw(300, np.random.default_rng(0))
    with new_shard(tmp_path / "imported.zarr", theta, theta[:, 0], {"outside_prior": 0}) as shard:
        shard.append(theta)
    prior = {"parameters": {name: {"uniform": [0.1, 1.1]} for name in "abc"}}
    manifest = {"format": 1, "prior": prior, "training_prior": prior, "estimators": {"npe": []}}
    (tmp_path / "manifest.json").write_text(
        json.dumps(manifest | {"simulations": ["imported.zarr"]})
    )
    monkeypatch.setattr(loading, "load_estimator", lambda _: Ideal(DESIGNS["box"], True))
    results = Results(tmp_path)
    assert results.sample([0.5, 0.8, 0.6], draws=500)[:, 0].mean() == pytest.approx(0.5, abs=0.01)
    with pytest.raises(InputError, match=r"a above 0\.[78]"):
        results.sample([0.8, 0.8, 0.6], draws=500)


def test_a_value_fixed_beyond_the_suite_is_refused_by_name():
    prior = Prior({"a": 0.9, "b": Uniform(0.1, 1.1), "c": Uniform(0.1, 1.1)})
    posterior = NeuralPosterior(Ideal(DESIGNS["box"], False), PRIOR, prior, design_of("box"))
    with pytest.raises(InputError, match="the prior of a lies outside the simulations"):
        judged(posterior, (0.7, 0.6))


@pytest.mark.parametrize(("shift", "expected"), [(0.1, []), (0.6, ["fail"])])
def test_a_rival_design_that_would_move_the_posterior_counts(shift, expected):
    tilted = SimpleNamespace(log_density=lambda unit: shift * unit[:, 0] / NOISE[0])
    factor = Factor(
        [0], [Axis(PRIOR.marginals[0], "prior")], Blend((Even(1),) * 4), rivals=(tilted,)
    )
    theta = posterior_draws(np.full(3, 0.6), 4000, np.random.default_rng(0))
    chain = Chain(theta, np.ones(4000), np.zeros(4000))
    outcome = check_design(chain, PRIOR, Design(PRIOR, [factor], ""))
    assert outcome.figures["error"] == pytest.approx(shift, rel=0.1)
    assert [finding.verdict for finding in outcome.findings] == expected
