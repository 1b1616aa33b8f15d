"""The manual's examples and links."""

import json
import math
import re
import sys
from functools import cache

import jsonschema
import numpy as np
import pytest
import yaml
from scipy import stats

from benchmarks.speed.gpu_analyses import posteriors
from benchmarks.speed.gpu_results import Measured, report
from cosmili.config.reading import parse_analysis
from projects import REPOSITORY, run

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("config/*.md"))]
PAGES += sorted(REPOSITORY.glob("docs/**/*.md"))
SCHEMA = json.loads((REPOSITORY / "config/schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA | {"required": []})


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (REPOSITORY / page).read_text(), re.M | re.S)


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_examples_fit_the_schema_and_links_lead_somewhere(page):
    for block in blocks(page, "yaml"):
        if not block.startswith("# profiles/"):
            VALIDATOR.validate(yaml.safe_load(block))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", PAGES[0].read_text()))
    assert {str(page.relative_to(REPOSITORY)) for page in PAGES[1:]} <= linked


@pytest.mark.parametrize("page", ["README.md", "docs/own-simulator.md"])
def test_the_whole_configs_outside_the_recipes_are_accepted(page, tmp_path):
    (tmp_path / "sim.py").write_text(blocks("docs/own-simulator.md", "python")[0])
    analysis = parse_analysis(yaml.safe_load(blocks(page, "yaml")[0]), tmp_path)
    assert "npe-is" in analysis.methods


def test_the_manuals_own_likelihood_is_that_of_its_simulator():
    code, rng = {}, np.random.default_rng(0)
    exec(blocks("docs/own-simulator.md", "python")[0], code)
    theta = [1.1, 1.2]
    found = [code["log_likelihood"](theta, code["simulate"](theta, rng)) for _ in range(2000)]
    assert np.mean(found) == pytest.approx(-10 * stats.norm(scale=0.05).entropy(), abs=0.2)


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
