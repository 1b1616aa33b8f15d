"""Blinding, `cosmili compare` and constraints, through whole runs."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import cosmili
from cosmili.cli.compare import compare_results
from cosmili.core.errors import InputError
from cosmili.readers.chains import ChainSettings, read_chain

MODEL = """
import numpy as np

def simulate(theta, rng):
    return rng.normal(theta - 4000, 0.01)

def log_likelihood(theta, x):
    return -0.5 * np.sum(((x + 4000 - theta) / 0.01) ** 2 + np.log(2 * np.pi * 1e-4), axis=-1)
"""
# The second lies beyond its prior, which a reason would otherwise name.
DATA, LIMIT = [7654.321, 4321.03], 4321.0


@pytest.fixture
def project(gain):
    (gain.folder / "model.py").write_text(MODEL)
    np.save(gain.folder / "data.npy", np.array(DATA) - 4000)
    return gain.edit(
        simulator={
            "function": "model.py:simulate",
            "log_likelihood": "model.py:log_likelihood",
        },
        parameters={"a": {"uniform": [7653, 7656]}, "b": {"uniform": [4319, LIMIT]}},
        derived={"c": "a + b"},
        observations={"real": {"file": "data.npy"}},
        methods=["exact"],
        simulations=None,
        draws=2000,
    )


def test_a_blind_run_shows_no_value_until_it_is_unblinded(project):
    printed = project.edit(blind=True).run() + project.cli("status")
    secrets = re.compile(r"(?<![\w.+/-])(7654\.[2-4]|432(0\.9|1\b)|11975\.)")
    texts = {"terminal": printed} | {
        str(path): re.sub(r"base64,[\w+/=]+|<pre.*?</pre>", "", path.read_text(), flags=re.DOTALL)
        for path in project.results.rglob("*")
        if path.suffix in (".txt", ".json", ".csv", ".tex", ".html", ".log")
        and not {"simulations", "snapshots", "manifest.json"} & set(path.parts)  # the prior
    }
    assert [name for name, text in texts.items() if secrets.search(text)] == []
    blind = project.summary()["observations"]["real"]["exact"]
    assert blind["constraints"]["a"] == {"sd": pytest.approx(0.01, rel=0.1)}
    assert "piled against a limit" in blind["reasons"][0]
    results = cosmili.load(project.results)
    assert np.abs(results.getdist("real", "exact").samples).max() < 0.1
    with pytest.raises(InputError, match="is blind"):
        results.chain("real", "exact")
    with pytest.raises(InputError, match="is blind"):
        list(compare_results([str(project.results)] * 2, [], [], 0, project.folder / "out"))

    with pytest.raises(InputError, match="is blind"):
        read_chain(project.results / "chains/real/exact", ChainSettings(), {})

    printed = project.edit(blind=False).run()
    assert not re.search("rule (sample|simulate|compare|check)", printed)
    assert len(secrets.findall(printed)) >= 3
    assert project.summary()["observations"]["real"]["exact"]["verdict"] == blind["verdict"]
    assert re.search("Blinded on .* Unblinded on", project.one("report.html").read_text())


def test_the_bayes_factor_and_the_tension_are_the_closed_forms(project):
    np.save(project.folder / "data.npy", [3654.321, 320])
    project.edit(name="wide", diagnostics={"replicas": 0}).run("diagnose")
    narrow = {"a": {"normal": [7654.3, 0.01]}, "b": {"fixed": 4320}}
    project.edit(name="narrow", parameters=narrow).run("diagnose")
    other = np.random.default_rng(0).normal(7654.28, 0.01, (5000, 1))
    np.savetxt(project.folder / "other.txt", np.hstack([np.ones((5000, 2)), other]))
    (project.folder / "other.paramnames").write_text("alpha\n")
    given = [str(project.folder / each) for each in ("results/wide", "results/narrow")]
    given.append(f"=$x_1={project.folder}/other.txt")
    printed = list(compare_results(given, [], ["alpha=a"], 0, out := project.folder / "out"))
    models, data, _ = json.loads((out / "comparison.json").read_text())["pairs"]
    exact = -np.log(6) - stats.norm.logpdf([0.021, 0], 0, [0.01 * 2**0.5, 0.01]).sum()
    assert models["log_bayes_factor"]["value"] == pytest.approx(exact, abs=0.1)
    assert "tension" not in models
    assert data["tension"]["sigma"] == pytest.approx(0.041 / 0.01 / 2**0.5, abs=0.15)
    assert "untested" in printed[0]
    assert ",'=$x_1," in (out / "constraints.csv").read_text()
    assert r"=\$x\_1" in (out / "constraints.tex").read_text()
    assert (out / "triangle.pdf").exists()


def test_a_right_likelihood_stands_at_a_constraint_and_is_never_asked_beyond_it(project):
    for call in ("return rng", "return -0.5"):
        project.replace("model.py", call, f"assert theta[0] - theta[1] < 3334.321\n    {call}")
    np.save(project.folder / "data.npy", [3654.321, 320])
    project.edit(constraints=["a - b < 3334.321"], diagnostics={"replicas": 200}).run("diagnose")
    result = project.summary()["observations"]["real"]["exact"]
    assert result["diagnostics"]["likelihood"]["ruled_out"] == 0
    assert ["piled against the constraint" in reason for reason in result["reasons"]] == [True]
    # Half of a Gaussian of width 0.01 √2, of which a takes half.
    expected = 7654.321 - 0.01 / np.sqrt(np.pi)
    assert result["constraints"]["a"]["mean"] == pytest.approx(expected, abs=0.001)
