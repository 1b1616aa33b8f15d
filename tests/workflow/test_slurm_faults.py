"""After each fault the simulations equal an undisturbed run's, and no finished row runs again."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from cluster import ON_SLURM, jobs, wait_for
from projects import REPOSITORY

SHARD_ROWS = 12
SIMULATE = ["simulate", *ON_SLURM]


@pytest.fixture
def project(on_cluster, finished):
    """A copy of the undisturbed run. Whatever a test does to it, it must end up the same."""
    project, expected = finished("slow").copy(on_cluster), finished("slow").simulations()
    (project.folder / "calls.txt").unlink()
    project.theta = expected[0][:, 0]
    yield project
    for found, wanted in zip(project.simulations(), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
    assert not list(project.results.glob("simulations/*/training/.*"))


def runs(project):
    """How often each row was simulated."""
    calls = Counter(np.loadtxt(project.folder / "calls.txt"))
    return [calls[value] for value in project.theta]


@contextmanager
def caught(project, *, megabytes=0, succeeds=True):
    """Simulates afresh, until the first shard is finished and the second is on its last row."""
    shutil.rmtree(project.one("simulations/*/training"))
    trap, record = project.folder / "trap.json", project.folder / "caught.json"
    trap.write_text(json.dumps({"theta": project.theta[-1], "megabytes": megabytes}))
    with project.running(*SIMULATE, succeeds=succeeds) as snakemake:
        wait_for(lambda: any(job["state"] == "COMPLETED" for job in jobs(project.folder)))
        wait_for(lambda: record.exists() and record.read_text())
        yield snakemake, json.loads(record.read_text())


def assert_resumed(project):
    counts = runs(project)
    assert counts[: SHARD_ROWS + 1] == [1] * (SHARD_ROWS + 1), "finished rows were run again"
    assert counts[-1] == 2


def test_a_time_limit(project):
    project.edit(jobs={"simulate": {"runtime": 1}})
    with caught(project):
        pass
    assert_resumed(project)
    assert [job["time"] for job in jobs(project.folder) if job["state"] == "TIMEOUT"] == ["1:00"]
    assert jobs(project.folder)[-1]["time"] == "2:00"


@pytest.fixture
def forgetful_cluster(monkeypatch):
    """With one core, and no memory of a job a few seconds after its end."""
    port = int(re.search(r"SlurmctldPort=(\d+)", Path(os.environ["SLURM_CONF"]).read_text())[1])
    settings = {"PORT": port + 2, "CPUS": 1, "JOB_AGE": 2}
    variables = os.environ | {f"ONE_NODE_{name}": str(each) for name, each in settings.items()}
    with tempfile.TemporaryDirectory() as folder:
        script = REPOSITORY / "tests/slurm-one-node"
        # Its srun must not wrap that of the other cluster.
        variables["PATH"] = variables["PATH"].replace(
            f"{Path(variables['SLURM_CONF']).parent}/bin", ""
        )
        subprocess.run([script, "start", folder], env=variables, check=True)
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        monkeypatch.setenv("PATH", f"{folder}/bin:{variables['PATH']}")
        yield
        subprocess.run([script, "stop", folder], check=True)


def test_preemption_with_and_without_requeueing_where_jobs_are_soon_forgotten(
    project, forgetful_cluster
):
    shutil.rmtree(project.one("simulations/*/training/*-12-24.zarr"))
    (project.folder / "trap.json").write_text(
        json.dumps({"theta": project.theta[-1], "megabytes": 0})
    )
    record, seen = project.folder / "caught.json", []
    with project.running(*SIMULATE, "--seconds-between-status-checks", 8):
        for requeue in (1, 0):
            wait_for(lambda: record.exists() and record.read_text())
            seen.append(json.loads(record.read_text())["job"])
            subprocess.run(["scontrol", "update", f"job={seen[-1]}", f"requeue={requeue}"])
            if requeue:  # so that it is caught again
                record.unlink()
            urgent = ["sbatch", "--wait", "-p", "urgent", "-o", "/dev/null", "--wrap", "true"]
            subprocess.run(urgent, check=True)
    assert seen[0] == seen[1] != json.loads(record.read_text())["job"]
    assert (runs(project)[SHARD_ROWS], runs(project)[-1]) == (1, 3)


def test_a_memory_kill(project):
    with caught(project, megabytes=1000):
        pass
    assert_resumed(project)
    assert [job["memory"] for job in jobs(project.folder)] == ["1000M", "1000M", "2000M"]


def test_a_kill_of_snakemake(project):
    with caught(project, succeeds=False) as (snakemake, _):
        snakemake.kill()
    assert "Cancelling 1 jobs" in project.run(*SIMULATE)
    assert_resumed(project)


def test_a_kill_during_a_write(project):
    with caught(project) as (_, job):
        draft = project.one("simulations/*/training/.partial-*/*.zarr")
        (draft / "x/c/1/0").mkdir(parents=True)
        (draft / "x/c/1/0/0").write_bytes(b"half a chunk")
        os.kill(job["pid"], signal.SIGKILL)
    assert_resumed(project)


def test_a_config_edited_in_mid_run(project):
    with caught(project) as (_, job):
        project.edit(seed=5, parameters={"a": {"uniform": [3, 4]}})
        subprocess.run(["scancel", job["job"]], check=True)  # so that a job starts after the edit
    assert_resumed(project)


@pytest.mark.parametrize("damage", ["deleted", "corrupted"])
def test_a_damaged_chunk(project, damage):
    chunk = project.one("simulations/*/training/*-12-24.zarr/x/c/1/0/0")
    if damage == "deleted":
        chunk.unlink()
    else:
        chunk.write_bytes(chunk.read_bytes()[::-1])
    assert "is damaged" in project.run(*SIMULATE)
    assert runs(project) == [0] * SHARD_ROWS + [1] * SHARD_ROWS
