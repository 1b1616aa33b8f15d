"""Priors with constraints, and priors from a chain."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cosmili.config.checks import check_analysis
from cosmili.config.reading import parse_analysis
from cosmili.core.chain import Chain
from cosmili.core.designs import design_rows
from cosmili.core.errors import InputError
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.edges import check_edges
from cosmili.estimators.spills import within_constraints
from cosmili.problem.new_prior import ChainPrior
from cosmili.sampling.smc import sample

BOX = {"w0": {"uniform": [-3, 1]}, "wa": {"uniform": [-3, 2]}}


def analysis(folder, **settings):
    settings = {"name": "a", "simulator": "unit_gaussian", "parameters": BOX} | settings
    settings = {"observations": {"x": {"values": [0, 0]}}, "methods": ["exact"]} | settings
    check_analysis(parsed := parse_analysis(settings, folder))
    return parsed


def write_chain(folder, rows, names=("w", "wa")):
    np.savetxt(folder / "chain.txt", np.column_stack([np.ones((len(rows), 2)), rows]))
    (folder / "chain.paramnames").write_text("\n".join(names))
    return {"chain": "chain"}


def test_the_posterior_and_the_evidence_are_those_of_the_cut_prior(tmp_path):
    prior = analysis(tmp_path, derived={"early": "w0 + wa"}, constraints="early < 0").prior
    assert np.exp(prior.log_mass) == pytest.approx(1 - 4.5 / 20, abs=0.003)

    def likelihood(latent, _):
        return stats.norm.logpdf(prior.from_latent(latent), [-0.5, 0.5], [0.3, 1]).sum(-1)

    (chain,) = sample(likelihood, prior, [np.random.default_rng(0)], draws=10_000)
    assert chain.theta.sum(axis=1).max() < 0
    np.testing.assert_allclose(chain.theta.mean(axis=0), [-0.569, -0.263], atol=0.025)
    assert chain.diagnostics["log_evidence"] == pytest.approx(-3.435, abs=0.04)


@given(st.floats(-1, 2), st.integers(1, 199))
def test_a_cut_design_is_the_same_however_it_is_sharded(least, split):
    columns = {"a": Normal(0, 1, low=-1), "b": Normal(0, 1), "c": Uniform(0, 1), "d": 2.0}
    prior = Prior(columns, [(["a", "b"], [[1, 0.5], [0.5, 1]])], [f"{least} <= a + b < d + c"])
    whole, *parts = (
        design_rows(prior, "latin-hypercube", 200, rows, 1)[0]
        for rows in (range(200), range(split), range(split, 200))
    )
    np.testing.assert_array_equal(whole, np.vstack(parts))
    assert prior.contains(whole).all()
    assert (whole[:, :2].sum(axis=1) >= least).all()
    assert len(np.unique(whole[:, 2])) == 200


def test_a_chain_gives_its_density_and_keeps_it_without_its_files(tmp_path):
    rng = np.random.default_rng(0)
    first = rng.normal(-1, 0.2, 6000)
    rows = np.column_stack([first, rng.normal(4 * (first + 1) ** 2 - 1, 0.1)])
    section = analysis(tmp_path, new_prior=write_chain(tmp_path, rows)).prior_section
    stored = section.self_contained().model_dump(mode="json")
    (tmp_path / "chain.txt").unlink()
    prior = ChainPrior.model_validate(stored).build()
    theta = prior.draw(20_000, rng)
    exact = stats.norm.logpdf(theta[:, 0], -1, 0.2)
    exact += stats.norm.logpdf(theta[:, 1], 4 * (theta[:, 0] + 1) ** 2 - 1, 0.1)
    assert 0 < np.mean(prior.log_density(theta) - exact) < 0.08
    np.testing.assert_allclose(theta.std(axis=0), rows.std(axis=0), rtol=0.05)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lambda u: np.column_stack([np.cos(70 * u), np.sin(70 * u)]) * u[:, None], "no density"),
        (lambda u: np.column_stack([u[::-1] ** 2, 70 * u]), "beyond the prior of wa"),
        (lambda u: np.column_stack([u[:50], u[50:100]]), "50 effective draws"),
    ],
)
def test_a_chain_that_would_make_a_wrong_prior_is_refused(tmp_path, rows, message):
    new_prior = write_chain(tmp_path, rows(np.random.default_rng(0).random(2000)))
    with pytest.raises(InputError, match=message):
        analysis(tmp_path, new_prior=new_prior)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constraints": ["w0 + wa"]}, "is no inequality"),
        ({"constraints": ["w + wa < 0"]}, "constraints: unknown name 'w'"),
        ({"constraints": ["w0 > 1"]}, "leave under 0.1%"),
        ({"constraints": ["w0 < 0"], "methods": ["bolfi"]}, "bolfi takes neither"),
        (
            {"constraints": ["w0 < 0"], "observations": {"x": {"truth": {"w0": 0.5, "wa": 0}}}},
            "breaks the `constraints`",
        ),
        ({"parameters": {"a": {"normal": [0, 1], "periodic": True}}}, "needs a `uniform` prior"),
    ],
)
def test_faults_are_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        analysis(tmp_path, **settings)


def test_a_posterior_that_is_piled_against_a_constraint_is_told_and_derived_ones_have_ends(
    tmp_path,
):
    parsed = analysis(tmp_path, derived={"gap": "-w0 - wa"}, constraints="gap > 0")
    rng = np.random.default_rng(0)
    for beyond, warns in ((0, False), (2.5, True)):
        theta = rng.normal([-1, 1 + beyond * 0.1 * 2**0.5], 0.1, (300_000, 2))
        theta = theta[parsed.prior.contains(theta)]
        chain = Chain(theta, np.ones(len(theta)), np.zeros(len(theta)))
        assert bool(check_edges(chain, parsed.prior).findings) == warns
    assert parsed.columns.ends_of(parsed.columns(theta))["gap"] == (0, 6)


def test_what_spills_over_a_constraint_is_mirrored_back():
    prior = Prior({"a": Normal(0, 1), "b": Normal(0, 1)}, constraints=["a < b"])
    rng = np.random.default_rng(0)
    inside = prior.draw(20_000, rng) / 10
    latent = within_constraints(prior, lambda: rng.normal(inside, 0.04)[None])
    gaps = np.diff(latent[0])
    assert gaps.min() > 0
    assert np.mean(gaps < 0.02) == pytest.approx(2 * stats.norm.cdf(0.02 / 0.152) - 1, abs=0.01)


def test_a_half_open_prior_keeps_its_one_end_in_what_is_derived_from_it(tmp_path):
    parameters = {"m": {"normal": [0, 1], "bounds": [0, None]}, "a": {"normal": [0, 1]}}
    settings = {"parameters": parameters, "derived": {"twice": "2 * m"}, "constraints": "a < m + 9"}
    columns = analysis(tmp_path, **settings).columns
    ends = columns.ends_of(columns(np.ones((1, 2))))
    assert (ends["m"], ends["twice"], ends["a"][0]) == ((0, None), (0, None), None)
