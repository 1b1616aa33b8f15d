"""A second simulator goes through all that the first does."""

import json

import pytest

CHEAP = """def simulate(theta, rng):
    (a,) = theta
    return a + 0.1 * rng.standard_normal(4)
"""
CURVE = {"simulations": [8, 15, 30], "log_density": [0.6, 1.2, 1.6], "gain_if_doubled": 0.3}
CURVE |= {"gain_error": 0.1, "narrowing_if_doubled": 0.06}


@pytest.fixture
def project(gain):
    (gain.folder / "cheap.py").write_text(CHEAP)
    gain.replace("sim.py", "GAIN * theta + helper", "GAIN * theta[:, :1] + helper")
    simulator = {"function": "cheap.py:simulate"}
    return gain.edit(
        parameters=gain.settings["parameters"] | {"idle": {"uniform": [0, 1]}},
        simulations={"count": [60]},
        pretraining={"simulator": simulator, "count": 300, "shard_size": 200, "without": "idle"},
        methods=["npe"],
        npe={"architecture": "gaussian", "max_epochs": 2, "guide": False},
        diagnostics={"folds": 2, "replicas": 0, "draws": 50},
        plots={"observations": 0},
    )


def test_data_of_another_shape_stop_the_run_before_any_shard(project):
    printed = project.replace("cheap.py", "(4)", "(5)").run(succeeds=False)
    assert "Error: pretraining: its data have the shape" in printed
    assert not list(project.results.glob("simulations/*/*training/*.zarr"))


def test_it_is_stored_reported_kept_and_cleaned_apart_from_the_costly_set(project):
    project.run("train")
    path = project.one("estimators/npe/*/member-0/estimator.json")
    stored = json.loads(path.read_text())
    stored["history"] |= {"learning_curve": CURVE, "training_loss": [], "validation_loss": []}
    path.write_text(json.dumps(stored))
    project.run()
    summary, page = project.summary(), project.one("report.html").read_text()
    assert (summary["pretraining"]["count"], summary["pretraining"]["lacks"]) == (300, ["idle"])
    result = summary["observations"]["data"]["npe"]
    assert (result["simulations"], result["pretraining"]) == (60, 300)
    assert result["diagnostics"]["learning_curve"] == CURVE
    assert "gain about 0.3 nats: error bars about 6% narrower" in page
    assert "They lack idle" in page
    assert "cross-validated in 2 folds" in page
    assert not list(project.results.glob("simulations/*/calibration"))
    first, seals = project.one("simulations/*/pretraining").parent, project.seals()

    project.replace("cheap.py", "def simulate", "UNUSED = 1\ndef simulate")
    planned = project.planned()
    assert (planned["simulate_pretraining"], planned["train_estimator"]) == (2, 1)
    assert "simulate_shard" not in planned
    project.run("simulate", "--config", "on_edit=keep")
    assert project.seals() == seals
    assert "train_estimator" not in project.planned()

    project.replace("cheap.py", "0.1", "0.2").run("simulate")
    assert f"Removed {first.relative_to(project.folder)}" in project.cli("clean", "--all")
    assert len(project.seals()) == len(seals)


def test_after_an_edit_of_both_simulators_the_cheap_set_is_kept_only_by_name(project):
    project.run("simulate")
    seal = project.one("simulations/*/pretraining/*-000-200.zarr/zarr.json")
    content, key = json.loads(seal.read_text()), seal.parents[2].name
    content["attributes"]["core_seconds"] = 7200
    seal.write_text(json.dumps(content))
    printed = project.replace("cheap.py", "(4)", "(2 + 2)").run("-n", succeeds=False)
    assert "What changed in pretraining: the code in cheap.py." in printed
    assert f"on_edit=keep-{key}" in printed
    project.replace("sim.py", "GAIN = 1.0", "GAIN = 2 / 2")
    shards = {"simulate_shard", "simulate_pretraining"}
    for choice, left in ("keep", {"simulate_pretraining"}), (f"keep-{key}", set()):
        assert shards & project.planned("--config", f"on_edit={choice}").keys() == left
