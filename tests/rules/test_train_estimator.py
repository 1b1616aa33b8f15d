import json

import numpy as np
import pytest

from cosmili.estimators.loading import load_estimator
from cosmili.estimators.options import PosteriorSettings
from cosmili.pipeline.launch import open_graph
from projects import linear_answer


def test_training_is_repeatable_and_leaves_no_pickle(linear):
    before = linear.one("estimators/npe/*/member-1/weights.safetensors").read_bytes()
    folder = linear.remake("train_estimator", "estimators/npe/*/member-1")
    assert (folder / "weights.safetensors").read_bytes() == before
    assert (folder.with_name("member-0") / "weights.safetensors").read_bytes() != before
    assert {path.suffix for path in folder.parent.rglob("*") if path.is_file()} <= {
        "",
        ".json",
        ".safetensors",
    }
    # The lowest possible loss is the entropy of the posterior in the prior's standard units.
    entropy = linear_answer(np.zeros(4))[0].entropy() - np.log(0.8 * 0.5)
    history = json.loads((folder / "estimator.json").read_text())["history"]
    assert min(history["validation_loss"]) == pytest.approx(entropy, abs=0.2)


def test_members_that_share_a_job_are_those_that_jobs_of_their_own_would_train(
    linear, tmp_path, monkeypatch
):
    monkeypatch.chdir(linear.folder)
    graph, _ = open_graph(linear.settings, linear.folder)
    train = graph.estimators["npe"].members[0].call.bound
    brief = {"settings": PosteriorSettings(architecture="gaussian", guide=False, max_epochs=1)}
    train(tmp_path / "shared", member=0, others=2, **brief)
    train(tmp_path / "alone", member=2, **brief)
    losses = [
        each.history["training_loss"][0]
        for each in load_estimator([tmp_path / "shared", tmp_path / "alone"]).members
    ]
    assert len(set(losses[:3])) == 3
    assert losses[2] == pytest.approx(losses[3], abs=1e-3)
