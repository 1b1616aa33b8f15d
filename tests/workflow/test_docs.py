"""The manual's examples and links."""

import json
import math
import re
import sys

import jsonschema
import pytest
import yaml

from benchmarks.speed.gpu_analyses import posteriors
from benchmarks.speed.gpu_results import Measured, report
from projects import REPOSITORY, run
from warm import WarmProject

PAGES = [REPOSITORY / "README.md", REPOSITORY / "config/README.md"]
PAGES += sorted((REPOSITORY / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (REPOSITORY / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_examples_fit_the_schema_and_links_lead_somewhere(page):
    schema = json.loads((REPOSITORY / "config/schema.json").read_text()) | {"required": []}
    for block in blocks(page, "yaml"):
        jsonschema.validate(yaml.safe_load(block), schema)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readmes_config_runs_and_opens_in_python_as_the_manual_says(tmp_path):
    project = WarmProject(tmp_path)
    project.config.write_text(blocks("README.md", "yaml")[0])
    brief = {"max_epochs": 3, "architecture": "gaussian", "guide": False}
    small = {
        "simulations": {"count": 1000},
        "diagnostics": {"folds": 1},
        "draws": 500,
        "npe-is": {"effective_samples": 200},
    }
    project.edit(**small, **dict.fromkeys(["npe", "nle", "nre"], brief)).run("sample")
    code = blocks("docs/outputs.md", "python")[0] + "print(theta.shape)"
    assert run([sys.executable, "-c", code], tmp_path).endswith("(10000, 2)\n")


def test_the_manuals_own_simulator_runs(tmp_path):
    page = "docs/own-simulator.md"
    (tmp_path / "sim.py").write_text(blocks(page, "python")[0])
    project = WarmProject(tmp_path)
    project.config.write_text(blocks(page, "yaml")[0])
    project.edit(simulations={"count": 1000}, methods=["npe"], diagnostics={"folds": 1}).run(
        "diagnose"
    )
    (result,) = project.summary()["observations"].values()
    for found in result["npe"]["constraints"].values():
        assert found["mean"] == pytest.approx(found["truth"], abs=4 * found["sd"])


def test_the_gpu_check_runs_and_says_why_it_cannot_without_a_gpu(monkeypatch):
    command = [sys.executable, "-m", "benchmarks.speed.gpu", "--quick", "--only", "lensing"]
    printed = run([*command, "--device", "cpu"], REPOSITORY)
    assert "lensing data: differs from the CPU's by 0, within" in printed
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "jax cannot use it" in run(command, REPOSITORY, succeeds=False)


@pytest.mark.parametrize(
    ("moment", "change", "agree"),
    [("mean", 0.2, True), ("mean", -0.3, False), ("sd", 0.3, False), ("sd", math.nan, False)],
)
def test_the_gpu_check_fails_if_one_posterior_differs(finished, moment, change, agree):
    summary = finished("linear").summary()
    wanted = Measured(results=posteriors("linear", summary))
    constraint = next(iter(summary["observations"].values()))["exact"]["constraints"]["b"]
    constraint[moment] += change * constraint["sd"]
    found = Measured(results=posteriors("linear", summary))
    assert report(found, wanted) == agree
    assert not report(Measured(), wanted)
    assert not report(wanted._replace(failures=("a job failed",)), wanted)
