"""Which imported sets of release 0.1.0 are adopted."""

import numpy as np
import pytest

from cosmili.config.reading import parse_analysis
from cosmili.pipeline.format_1 import _Keys, stored_keys
from cosmili.pipeline.history import History

THETA = np.random.default_rng(0).random((200, 2))
FREE = {"a": {"uniform": [0, 1]}, "b": {"uniform": [0, 1]}}
FIXED = {"b": {"fixed": 0.5}}


@pytest.mark.parametrize(
    ("theta", "changes", "kept"),
    [
        (THETA, {}, {"set", "npe", "abc"}),
        (THETA, {"new_prior": {"parameters": FIXED}}, {"set", "npe"}),
        (THETA, {"diagnostics": {}}, {"set"}),
        (THETA[np.arange(200) // 2], {}, set()),
        (THETA, {"parameters": FREE | FIXED}, set()),
    ],
    ids=["ungrouped", "fixed by the new prior", "taken whole", "grouped", "refused"],
)
def test_only_what_would_be_the_same_today(tmp_path, monkeypatch, theta, changes, kept):
    np.savez(tmp_path / "suite.npz", theta=theta, x=THETA)
    settings = {
        "name": "suite",
        "parameters": FREE,
        "simulations": {"theta": "suite.npz:theta", "x": "suite.npz:x"},
        "observations": {"given": {"values": [0, 0]}},
        "methods": ["npe", "abc"],
        "diagnostics": {"folds": 1},
    }
    graph = History(tmp_path).graph(parse_analysis(settings | changes, tmp_path))
    with monkeypatch.context() as as_released:  # which saw no groups, and no fixed parameters
        as_released.setattr(type(graph.analysis.training_section), "fixed_names", [])
        keys = _Keys(graph, None)
        former = {"set": keys.simulations, "npe": keys.estimator("npe")}
        former["abc"] = keys.posterior("abc", ["given"])
    (tmp_path / "simulations" / former["set"]).mkdir(parents=True)
    offered = {key for _, key, _ in stored_keys(graph)}
    assert {name for name, key in former.items() if key in offered} == kept
