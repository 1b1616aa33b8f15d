"""Which methods are cross-validated, and which simulations each learns from and is tested on."""

import numpy as np
import pytest
import yaml

from cosmili.core.errors import InputError
from cosmili.pipeline.launch import open_graph
from cosmili.pipeline.planning.site import Site
from cosmili.pipeline.snapshot import freeze, thaw
from cosmili.pipeline.targets import Targets
from cosmili.storage.sets import SimulationSet

BASE = """
name: test
simulator: {name: unit_gaussian}
parameters: {a: {uniform: [0, 1]}, b: {uniform: [0, 1]}}
simulations: {count: 1000}
observations: {given: {values: [0.5, 0]}}
variants: {stock: {method: npe, backend: sbi}, fresh: {method: nle, stream: true}}
"""
SUITE = "simulations: {theta: suite.npz, x: suite.npz}\n"


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(change, simulations=0, rows_each=1):
        theta = np.random.default_rng(0).random((simulations, 2))
        np.savez("suite.npz", theta=theta, x=np.repeat(theta, rows_each, axis=0))
        return open_graph(yaml.safe_load(BASE) | yaml.safe_load(change), tmp_path)[0]

    return make


@pytest.mark.parametrize(
    ("change", "folds"),
    [
        ("simulations: {count: 39}", 1),
        ("simulations: {count: 40}", 5),
        ("simulations: {count: 3000}", 5),
        ("simulations: {count: [3000, 1]}", 1),
        ("diagnostics: {folds: 1}", 1),
        ("{diagnostics: {folds: 3}, simulations: {count: 50000}}", 3),
        ("{pretraining: {simulator: unit_gaussian, count: 500}, simulations: {count: 50000}}", 5),
    ],
)
def test_only_without_folds_are_simulations_run_for_calibration(graph, change, folds):
    found = graph(change)
    assert found.estimators["npe"].members[0].call.given["folds"] == (folds if folds > 1 else None)
    assert bool(found.held_out_shards) == (folds == 1)


def test_the_other_methods_are_tested_on_simulations_of_their_own(graph):
    found = graph("{methods: [nre, stock, fresh, fmpe], diagnostics: {held_out: 70}}")
    for label, evidence in found.evidence.items():
        tests, draws = evidence[""].given, evidence[""].given["draws"].call.given
        if label == "nre":
            expected = None, 70, found.training_set
        else:
            expected = found.shared.held_out_set, None, None
        assert tests["held_out"] == expected[0]
        assert (draws["held_out"], draws["most"], draws["training"]) == expected


def test_a_suite_is_taken_whole_except_by_a_method_that_holds_some_out(graph):
    found = graph(SUITE + "methods: [npe, stock, abc]", 400, rows_each=10)

    def rows(shards):
        shards.tasks[0].run()
        return SimulationSet(shards.value)

    whole, rest = (rows(found.estimators[label].training) for label in ("npe", "stock"))
    assert (len(whole), whole.independent) == (4000, 400)
    held_out = rows(found.evidence["stock"][""].given["held_out"])
    assert len(held_out) == 50
    assert sorted([*set(rest.x[:, 0]), *held_out.x[:, 0]]) == sorted(set(whole.x[:, 0]))
    assert found.posteriors["abc"][0].call.given["shards"] is found.estimators["npe"].training


def test_a_job_needs_no_suite_to_know_its_folds(graph, tmp_path):
    targets = Targets(graph(SUITE, 100), Site(partitions={}, on_cluster=False))
    snapshot = freeze(targets)
    (tmp_path / "suite.npz").unlink()
    assert thaw(snapshot)["train"][0].path == targets["train"][0].path


@pytest.mark.parametrize(
    ("change", "simulations", "message"),
    [
        ("diagnostics: {folds: 21}", 0, "diagnostics.folds: it must be less than or equal to 20"),
        ("diagnostics: {folds: some}", 0, "diagnostics.folds: 'some' is not a choice"),
        ("{diagnostics: {folds: 20}, simulations: {count: 30}}", 0, "needs at least 40 simul"),
        (SUITE, 39, "but 40 are needed"),
        (SUITE + "methods: [npe, stock]", 60, "but 100 are needed"),
    ],
)
def test_a_fault_gets_one_line(graph, change, simulations, message):
    with pytest.raises(InputError, match=message):
        graph(change, simulations)


def test_members_share_jobs_only_if_asked(graph):
    def jobs(settings):
        return graph(f"npe: {settings}").estimators["npe"].members

    apart, shared = jobs("{members: 5}"), jobs("{members: 5, members_per_job: 2}")
    assert "members_per_job" not in apart[0].call.given["settings"].identity()
    found = [(task.part["member"], task.call.given["others"]) for task in shared]
    assert found == [(0, 1), (2, 1), (4, None)]
    assert shared[0].path != apart[0].path
    assert shared[-1].path == apart[-1].path
