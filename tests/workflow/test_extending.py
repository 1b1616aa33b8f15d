"""A new method or simulator is one module, and one line in its registry."""

import shutil
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from projects import REPOSITORY, Project, run

SIMULATOR = """
from typing import Literal

import numpy as np

from cosmili.simulators.options import SimulatorOptions


class Echo:
    def simulate(self, theta, seeds):
        return theta + 0.1 * np.array([np.random.default_rng(s).normal(size=1) for s in seeds])


class EchoOptions(SimulatorOptions):
    name: Literal["echo"]
    has_likelihood = property(lambda self: False)

    def check(self, names):
        return (1,)

    def build(self, names):
        return Echo()
"""
METHOD = """
import numpy as np

from cosmili.core.chain import Chain
from cosmili.core.sections import MethodSettings
from cosmili.methods.method import Figure, Method
from cosmili.storage.chains import save_chains
from cosmili.tasks.shared import POSTERIORS
from cosmili.tasks.task import Call, Runs, Stage


class GuessOptions(MethodSettings):
    width: float = 1


class Guess(Method):
    name, Options, citations = "guess", GuessOptions, ("Laplace 1774",)

    def sample(self, shared, batch):
        stage = Stage(f"{__name__}:guess_around", POSTERIORS, Runs.HERE)
        given = {"data": shared.batch_data(batch), "width": self.options.width}
        return shared.task(stage, given, method=self.name, batch=batch)

    def observation_figures(self, shared, observation):
        draw = Call(f"{__name__}:histogram", chain=self.chain(shared, observation))
        return [Figure(self.label, "The guesses.", draw)]


def guess_around(output, *, data, width):
    noise = width * np.random.default_rng(0).normal(size=(2000, 1))
    draws = {name: np.load(path) + noise for name, path in data.items()}
    chains = {n: Chain(d, np.ones(2000), np.zeros(2000), {"ess": 2000}) for n, d in draws.items()}
    save_chains(chains, output)


def histogram(*, chain):
    from matplotlib.figure import Figure

    figure = Figure()
    figure.subplots().hist(Chain.load(chain).theta)
    return figure
"""
CONFIG = """
name: toy
simulator: echo
parameters: {a: {uniform: [0, 2]}}
observations: {data: {values: [1.2]}}
guess: {width: 0.1}
methods: [guess]
"""


def test_each_gets_a_chain_a_verdict_and_a_figure(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    for folder in ("workflow", "scripts", "envs"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder, ignore=ignored)
    shutil.copy(REPOSITORY / "Snakefile", tmp_path)
    project = Project(tmp_path)
    for kind, source, name in (
        ("simulators", SIMULATOR, "EchoOptions"),
        ("methods", METHOD, "Guess"),
    ):
        (tmp_path / "workflow/cosmili" / kind / "toy.py").write_text(source)
        line = f'REGISTERED = [\n    "cosmili.{kind}.toy:{name}",'
        project.replace(f"workflow/cosmili/{kind}/registry.py", "REGISTERED = [", line)
    project.config.write_text(CONFIG)
    run([sys.executable, "-m", "snakemake", "-c2", "--configfile", project.config], tmp_path)
    result = project.summary()["observations"]["data"]["guess"]
    assert result["verdict"] == "pass"
    assert result["diagnostics"]["fit"]["p_value"] > 0.5
    chain = np.loadtxt(project.one("chains/data/guess.txt"))[:, 2]
    assert (chain.mean(), chain.std()) == pytest.approx((1.2, 0.1), abs=0.006)
    for name in ("triangle", "predictions", "guess"):
        assert imread(project.one(f"plots/data/{name}.png")).std() > 0.05
    page = project.one("report.html").read_text()
    assert "The guesses." in page
    assert "guess: Laplace 1774" in page
