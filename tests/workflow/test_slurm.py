import numpy as np
import pytest
import yaml

from cluster import ON_SLURM, jobs, wait_for
from projects import Project


def test_the_small_run_on_slurm_equals_the_local_one_despite_an_edit(on_cluster, finished):
    project = Project.start(on_cluster, "small", gpu=False)
    with project.running(*ON_SLURM):
        wait_for(lambda: jobs(on_cluster))
        project.edit(seed=2, simulations={"count": 50})
    assert {(job["partition"], job["gpu"]) for job in jobs(on_cluster)} == {("cpu", False)}
    rules = {job["rule"] for job in jobs(on_cluster)}
    assert not rules & {"write_observations", "write_report"}
    assert {"simulate_shard_bundle", "sample_exact_bundle"} <= rules
    assert not list(project.results.glob("logs/bundles/*.json"))
    local = finished("small")
    np.testing.assert_array_equal(project.simulations()[0], local.simulations()[0])
    np.testing.assert_allclose(project.simulations()[1], local.simulations()[1], rtol=1e-9)
    ours, theirs = (
        p.summary()["observations"]["fiducial"]["exact"]["constraints"]["S8"]
        for p in (project, local)
    )
    assert ours["mean"] == pytest.approx(theirs["mean"], abs=0.1 * theirs["sd"])


def test_gpu_requests_arrive_and_a_gpu_that_cannot_be_used_stops_the_job(on_cluster, finished):
    project = finished("small").copy(on_cluster).edit(npe={"max_epochs": 2})
    printed = project.run(
        "sample", *ON_SLURM, "-k", "--retries", 0, "-R", "sample_exact", succeeds=False
    )
    assert {(job["rule"], job["partition"], job["gpu"]) for job in jobs(project.folder)} == {
        ("train_estimator", "gpu", True),
        ("sample_exact", "gpu", True),
    }
    for library in ("torch", "jax"):
        assert f"given a GPU, but {library} cannot use it" in printed


def test_the_run_takes_the_plan_as_it_is(on_cluster, finished):
    partitions = {"cpu": {"price": 2, "max_jobs": 1}, "gpu": {"price": 1, "max_jobs": 1}}
    project = finished("slow").copy(on_cluster)
    project.edit(simulations={"count": [24, 6]}, methods=["abc"], plan={"partitions": partitions})
    assert "Predicted time" in project.run("plan", *ON_SLURM)
    planned = yaml.safe_load((project.results / "plan.yaml").read_text())["jobs"]["simulate"]
    project.run("simulate", *ON_SLURM)
    (job,) = [job for job in jobs(project.folder) if job["rule"] == "simulate_shard"]
    assert job["partition"] == planned["partition"]
    assert (job["time"], job["memory"]) == (f"{planned['runtime']}:00", f"{planned['mem_mb']}M")
