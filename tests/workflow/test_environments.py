import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from projects import REPOSITORY


def bounds(requirements):
    return {each.name: each.specifier for each in map(Requirement, requirements)}


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_an_environment_holds_all_that_jobs_import_within_the_same_bounds(name):
    needed = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((REPOSITORY / "envs" / f"{name}.yaml").read_text())["dependencies"]
    outside_jobs = {"snakemake-executor-plugin-slurm", "typer"}
    pinned = (REPOSITORY / "envs/constraints.txt").read_text().split()
    wanted = {k: v for k, v in bounds(needed).items() if k not in outside_jobs}
    assert bounds(listed[-1]["pip"]) == wanted | {
        "torch": bounds(line for line in pinned if "==" in line)["torch"]
    }
