import shutil

import numpy as np

import cosmili
from projects import assert_matches, linear_answer
from warm import WarmProject

SIMULATING = {"simulate_shard", "simulate_derivatives"}


def test_a_second_run_does_nothing(linear):
    assert "Nothing to be done" in linear.run()


def test_a_label_redraws_plots_only(linear):
    parameters = linear.settings["parameters"]
    parameters["a"]["label"] = "A"
    planned = linear.edit(parameters=parameters).planned()
    assert set(planned) == {
        "describe_chains",
        "plot_observation",
        "plot_methods",
        "write_report",
        "report",
    }


def test_a_new_method_or_observation_reuses_simulations_and_estimators(linear):
    planned = linear.edit(methods=[*linear.settings["methods"], "nle-is"]).planned()
    assert planned["refine_posteriors"] == 1
    assert not set(planned) & {*SIMULATING, "train_estimator", "sample_posteriors", "sample_exact"}
    observations = linear.settings["observations"] | {"new": {"truth": {"a": 0, "b": 0}}}
    planned = linear.edit(observations=observations).planned()
    assert "sample_posteriors" in planned
    assert not set(planned) & {*SIMULATING, "train_estimator", "sample_held_out"}


def test_finished_shards_survive_any_shard_size_and_forcing(linear):
    linear.edit(simulations={"count": [3000, 500], "shard_size": 250})
    assert linear.planned("--forceall")["simulate_shard"] == 2


def test_an_edit_of_the_simulator_starts_a_new_set_beside_the_old(linear):
    old = sorted(linear.results.glob("simulations/*/training/*.zarr"))
    with (linear.folder / "linear.py").open("a") as source:
        source.write("NOISE = 0.1\n")
    shutil.rmtree(linear.folder / ".snakemake")
    assert linear.planned()["train_estimator"] == 4
    linear.run("simulate")
    assert set(old) < set(linear.results.glob("simulations/*/training/*.zarr"))


def test_shards_and_cores_do_not_change_the_simulations(finished, tmp_path):
    project = WarmProject.start(tmp_path, "small", simulations={"count": 2000, "shard_size": 1300})
    project.run("simulate", "--cores", "1")
    (theta, x), (expected_theta, expected_x) = (
        project.simulations(),
        finished("small").simulations(),
    )
    np.testing.assert_array_equal(theta, expected_theta)
    np.testing.assert_allclose(x, expected_x, rtol=1e-9)


def test_a_new_prior_needs_no_simulation_or_training(linear):
    parameters = {"a": {"normal": [0.6, 0.3]}, "b": {"normal": [-0.4, 0.3]}}
    linear.edit(new_prior={"parameters": parameters}, methods=["npe", "nle"])
    assert not set(linear.planned()) & {*SIMULATING, "train_estimator", "sample_held_out"}
    linear.run("sample")
    posterior, _ = linear_answer(linear.observed("given"), (0.6, -0.4), (0.3, 0.3), 0)
    for method in ("npe", "nle"):
        chain = cosmili.load(linear.results).chain("given", method)
        assert_matches(chain.theta, chain.weights, posterior, shift=0.12, width=0.08)


def test_a_lost_file_is_noticed_among_many_observations(linear):
    observations = {f"o{i}": {"values": [1, 1.2, 1.5, i / 100]} for i in range(36)}
    linear.edit(observations=observations, methods=["npe"]).run("sample")
    assert not linear.planned("sample")
    linear.one("chains/o35/npe.txt").unlink()
    assert set(linear.planned("sample")) == {"sample"}
    linear.run("sample")
    assert linear.one("chains/o35/npe.txt")
