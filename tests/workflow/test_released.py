"""Results of every released format must open whole, and cost no simulation to run again."""

import json
import tarfile

import numpy as np
import pytest

import cosmili
from projects import REPOSITORY, assert_matches, linear_answer
from warm import WarmProject


@pytest.fixture
def released(tmp_path):
    """Written by 8b5a2b2. Its simulator notes every call in calls.txt."""
    with tarfile.open(REPOSITORY / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    project = WarmProject(tmp_path)
    return project.edit(diagnostics=project.settings["diagnostics"] | {"folds": 1})


def test_everything_loads(released):
    results, x = cosmili.load(released.results), released.observed("mock")
    np.testing.assert_array_equal(results.observation("mock"), x)
    assert results.simulations.x.shape == (800, 4)
    posterior, stored = linear_answer(x)[0], results.summary["observations"]["mock"]
    assert list(stored) == released.settings["methods"]
    for method, result in stored.items():
        chain, mean = results.chain("mock", method), result["constraints"]["a"]["mean"]
        assert np.average(chain.theta[:, 0], weights=chain.weights) == pytest.approx(mean)
        assert results.getdist("mock", method).mean("a") == pytest.approx(mean)
    for method in ("npe", "nle", "nre"):
        chain = results.chain("mock", method)
        density = results.log_density(chain.theta, x, method)
        np.testing.assert_allclose(density, chain.log_posterior, atol=1e-3)
        assert_matches(
            results.sample(x, method, draws=2000), None, posterior, shift=0.2, width=0.12
        )


def test_running_it_again_simulates_and_trains_nothing(released):
    before, seals = released.summary()["observations"], released.seals()
    chains = {path: path.read_bytes() for path in released.results.glob("chains/*/*")}
    printed = released.run()
    assert not (released.folder / "calls.txt").exists()
    assert "train_estimator" not in printed
    assert "edited" not in printed
    assert released.seals() == seals
    for method, result in released.summary()["observations"]["mock"].items():
        for key in ("verdict", "simulations"):
            assert result[key] == before["mock"][method][key]
    assert all(
        np.allclose(np.loadtxt(path), np.loadtxt(text.splitlines()))
        for path, text in chains.items()
        if path.suffix == ".txt"
    )
    assert json.loads(released.one("manifest.json").read_text())["format"] == 2
    assert cosmili.load(released.results).simulations.x.shape == (800, 4)
    released.replace("model.py", "NOISE = 0.4", "NOISE = 0.4  # in each value")
    assert "Nothing to be done" in released.run()
    assert "simulate_shard" in released.replace("model.py", "0.4", "0.5").run("-n")


def test_its_few_rows_are_cross_validated_but_not_simulated_again(released):
    released.edit(diagnostics=released.settings["diagnostics"] | {"folds": "auto"})
    planned = released.planned()
    assert planned["sample_held_out"] == planned["sample_posteriors"] == 3
    assert planned["train_estimator"] >= 3
    assert "refine_posteriors" in planned
    assert {rule for rule in planned if rule.startswith("simulate")} <= {"simulate_predictions"}
    assert "sample_exact" not in planned


def test_its_files_of_other_settings_go_and_its_simulations_can_be_shared_or_kept(released):
    shared = {"count": [600, 200], "share": "released"}
    printed = released.run("-n", "simulate", "--config", "name=other", f"simulations={shared}")
    assert "rule simulate_shard" not in printed
    released.replace("model.py", "NOISE = 0.4", "NOISE = 0.4  # in each value")
    released.edit(methods=["npe"], diagnostics=released.settings["diagnostics"] | {"replicas": 0})
    released.run("diagnose", "--config", "on_edit=keep")
    assert not (released.folder / "calls.txt").exists()
    assert [path.name for path in released.results.glob("chains/*/*.txt")] == ["npe.txt"]
    assert not list(released.results.glob("plots/mock/*"))
