import pytest
import yaml

from projects import REPOSITORY, SNAKEMAKE, Project, run
from warm import WarmProject

EXAMPLES = sorted((REPOSITORY / "config").glob("*.yaml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_plans_a_report(path, tmp_path):
    printed = WarmProject(tmp_path).run("-n", "--configfile", path)
    assert f"results/{yaml.safe_load(path.read_text())['name']}/report.html" in printed
    assert not (tmp_path / "results").exists()


def test_the_default_is_the_tutorial_and_takes_overrides(tmp_path):
    printed = run([*SNAKEMAKE, "-n", "--config", "name=other", "gpu=false"], tmp_path)
    assert "results/other/chains/fiducial/npe-is.txt" in printed
    assert "gpu=1" not in printed


def test_nothing_of_the_default_leaks_into_another_file(tmp_path):
    printed = Project.start(tmp_path, "linear").run("-n")
    assert "fiducial" not in printed


def test_a_bad_config_gives_one_line(tmp_path):
    project = Project.start(tmp_path, "small", simulations={"count": 100, "shardsize": 10})
    expected = "simulations: unknown key 'shardsize'. Did you mean 'shard_size'?"
    assert (
        project.run(succeeds=False).strip().splitlines()[-1]
        == f"Error in analysis.yaml: {expected}"
    )
    assert not project.results.exists()
