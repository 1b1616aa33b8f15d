"""The set for pretraining: what is refused, what it depends on, and what estimators get."""

import shutil

import numpy as np
import pytest
import yaml

from cosmili.cli.check import check_project
from cosmili.core.errors import InputError
from cosmili.estimators.blocks import CheapBlocks
from cosmili.pipeline.launch import open_graph
from cosmili.storage.sets import SimulationSet
from projects import ANALYSES

BASE = """
name: test
simulator: {name: unit_gaussian}
parameters: {a: {uniform: [0, 1]}, b: {normal: [5, 2]}}
simulations: {count: 100}
pretraining: {simulator: unit_gaussian, count: 500}
observations: {mock: {truth: {a: 0.5, b: 0}}}
"""
SUITE = "pretraining: {theta: theta.txt, x: x.npy%s}\n"
OWN = "pretraining: {simulator: {function: 'linear.py:simulate'}, count: 500%s}\n"
THETA = np.random.default_rng(0).uniform(-0.5, 1, (900, 2))


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ANALYSES / "linear.py", tmp_path)

    def make(change, theta=THETA, header="a B_typo"):
        np.savetxt("theta.txt", theta, header=header)
        np.save("x.npy", theta)
        return open_graph(yaml.safe_load(BASE) | (yaml.safe_load(change) or {}), tmp_path)[0]

    return make


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("methods: [exact, abc]", "pretraining: none of the methods (exact, abc) uses it"),
        ("npe: {pretraining: false}", "pretraining: none of the methods (npe) uses it"),
        ("npe: {backend: sbi}", "npe: the sbi backend cannot use pretraining"),
        ("methods: [npe, fmpe]", "set fmpe.pretraining to false"),
        ("npe: {stream: true}", "npe: stream cannot use pretraining"),
        ("diagnostics: {folds: 1}", "which diagnostics.folds: 1 turns off"),
        ("simulations: {count: 10}", "pretraining: cross-validation in 5 folds needs at least 20"),
        ("pretraining: {count: 500}", "pretraining: add the key 'simulator'"),
        ("pretraining: {simulator: unit_gaussian, count: 9}", "pretraining.count: at least 100"),
        (OWN % "00000, shard_size: 1", "pretraining.shard_size: 1 makes over"),
        (OWN % ", without: [bb]", "pretraining.without: unknown parameter 'bb'. Did you mean 'b'?"),
        (OWN % ", without: [a, b]", "pretraining.without: it lists every free parameter"),
        (
            "pretraining: {simulator: lensing, count: 500}",
            "pretraining.simulator: parameters.a: the lensing simulator has no such",
        ),
        (
            "pretraining: {simulator: unit_gaussian, count: 500, without: b}",
            "pretraining: its data have the shape (1,), but the costly data have (2,)",
        ),
        (SUITE % ", columns: {b: bee}", "pretraining: theta has no column 'bee', only a, B_typo"),
        (
            SUITE % "" + "parameters: {c: {uniform: [0, 1]}, b: {normal: [5, 2]}}\n"
            "observations: {o: {values: [0, 0]}}",
            "theta has no column in which a parameter varies",
        ),
        (
            SUITE % "" + "parameters: {a: {uniform: [0.45, 0.55]}, b: {normal: [5, 2]}}",
            "of 900 rows lie within the prior, but 100 are needed",
        ),
    ],
)
def test_a_fault_gets_one_line_with_its_key(graph, change, message):
    with pytest.raises(InputError) as raised:
        graph(change)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_variant_without_it_is_the_estimator_of_an_analysis_without_it(graph):
    variants = "{plain: {method: npe, pretraining: false}, stock: {method: fmpe, pretraining: no}}"
    both = graph(f"{{variants: {variants}, methods: [npe, plain, stock]}}").estimators
    alone = graph("pretraining:").estimators["npe"].members[0].key
    assert both["plain"].members[0].key == alone != both["npe"].members[0].key


def test_the_prior_of_a_parameter_that_it_lacks_is_not_in_its_key(graph):
    def key(a, b):
        parameters = f"parameters: {{a: {{normal: [0, {a}]}}, b: {{normal: [0, {b}]}}}}\n"
        tie = "correlations: [{parameters: [a, b], matrix: [[1, 0.5], [0.5, 1]]}]"
        return graph(OWN % ", without: b" + parameters + tie).pretraining_set.key

    assert key(1, 1) == key(1, 2) != key(2, 1)


@pytest.mark.parametrize(
    ("theta", "header"),
    [(THETA[:, ::-1], "B_typo a"), (THETA[:, ::-1] * [0, 1], "b a")],
    ids=["no column", "a constant column"],
)
def test_what_a_suite_lacks_is_named_and_drawn_from_the_prior(graph, theta, header):
    suite = "simulations: {theta: costly.npz, x: costly.npz}\n"
    costly = np.random.default_rng(1).normal(5, 2, (50, 2))
    costly[:, 0] = np.linspace(0, 1, 50)
    np.savez("costly.npz", theta=costly, x=costly)
    found = graph(SUITE % "" + suite, theta, header)
    assert "it lacks b" in "".join(check_project(found))
    found.pretraining_set.tasks[0].run()
    stored, prior = SimulationSet(found.pretraining_set.value), found.analysis.training_prior
    ((latent, x),) = blocks = CheapBlocks(stored, prior, seed=1)
    np.testing.assert_array_equal(np.sort(x[:, 1]), np.sort(THETA[THETA[:, 0] > 0, 0]))
    np.testing.assert_allclose(prior.from_latent(latent)[:, 0], x[:, 1])
    np.testing.assert_allclose([latent[:, 1].mean(), latent[:, 1].std()], [0, 1], atol=0.15)
    np.testing.assert_array_equal(blocks[0][0], latent)
