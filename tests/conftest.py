import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from projects import ANALYSES, Project
from warm import WarmProject

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The SLURM tests are long and mostly wait, so they must not be what the run ends with."""
    items.sort(key=lambda item: "slurm" not in item.path.name)


@pytest.fixture(scope="session")
def survey_file(needs):
    """The path of a public data file under COSMILI_DATA. Skips without it, except in CI."""

    def find(name):
        path = Path(os.environ.get("COSMILI_DATA", "resources"), name).resolve()
        needs(path.exists(), f"{name} is not in the folder that COSMILI_DATA names")
        return path

    return find


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for all of pytest's workers."""
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture(scope="session")
def finished(shared_folder):
    """A finished run of one of tests/analyses, made once and as a user would."""
    shared = shared_folder

    def project(name):
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (shared / name / "printed.txt").exists():
                target = "simulate" if name == "slow" else "report"
                printed = Project.start(shared / name, name).run(target)
                (shared / name / "printed.txt").write_text(printed)
        return WarmProject(shared / name)

    return project


@pytest.fixture
def linear(finished, tmp_path):
    """A copy of the finished linear analysis, to change at will."""
    return finished("linear").copy(tmp_path)


@pytest.fixture
def costly(finished, tmp_path):
    """The same model, by the methods for costly simulators."""
    return finished("costly").copy(tmp_path)


@pytest.fixture
def gain(tmp_path):
    """A quick analysis, not yet run, whose simulator loads a helper that only running reveals."""
    return WarmProject(shutil.copytree(ANALYSES / "gain", tmp_path / "gain"))


@pytest.fixture
def on_cluster(tmp_path, needs):
    """Only the throwaway cluster of tests/slurm-one-node, never one that other people use."""
    settings = Path(os.environ.get("SLURM_CONF", ""))
    ours = settings.is_file() and "ClusterName=onenode" in settings.read_text()
    up = ours and subprocess.run(["scontrol", "ping"], capture_output=True).returncode == 0
    needs(up, "no test cluster is running")
    return tmp_path


@pytest.fixture(scope="session")
def needs():
    """Skips a test for want of something that CI provides, and so fails it there."""

    def require(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return require
