"""The default analysis by release 0.1.0 and by this checkout, and then with a label changed.

Usage, in a git clone: python -m benchmarks.speed.release NEW_FOLDER

Each starts from nothing, JAX's cache included. Its estimators are then compared with the exact
posterior on 41 mocks.
"""

import compileall
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import cosmili
from benchmarks.accuracy.estimators import DRAWS, sampled
from benchmarks.problems.lensing import Problem, tutorial
from benchmarks.workflow_runs import COSMILI, REPOSITORY, measure

RELEASE, MOCKS = "8b5a2b2", 40
METHODS = ("npe", "nle", "nre")


def errors(problem: Problem, theta: np.ndarray, exact: np.ndarray) -> str:
    """The median, and what nine in ten stay within, over the mocks and the three parameters."""
    found, wanted = (np.stack(list(problem.quantities(each).values())) for each in (theta, exact))
    bias = np.abs(found.mean(-1) - wanted.mean(-1)) / wanted.std(-1)
    width = np.abs(found.std(-1) / wanted.std(-1) - 1)
    return "; ".join(
        f"{np.quantile(bias, level):.3f} σ, {np.quantile(width, level):.1%}" for level in (0.5, 0.9)
    )


def main(folder: Path) -> None:
    source = folder / "source"
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "--quiet", RELEASE], check=True)
    costs = {}
    for name, checkout in {"release": source, "checkout": REPOSITORY}.items():
        compileall.compile_dir(checkout / "workflow", quiet=1)
        os.environ["PYTHONPATH"] = str(checkout / "workflow")
        (config := folder / name / "config.yaml").parent.mkdir()
        config.write_text((checkout / "config" / "config.yaml").read_text())
        costs[name] = measure(command := [COSMILI, "run", "--configfile", config], config.parent)
        config.write_text(config.read_text().replace("label: S_8", "label: '\\Sigma_8'"))
        print(f"{name}: {costs[name]}. A new label: {measure(command, config.parent)}", flush=True)
    print(f"the checkout takes {costs['checkout'].cpu / costs['release'].cpu:.2f} of the CPU time")
    problem = tutorial(MOCKS)
    exact = sampled(problem.log_likelihood, problem.prior, 1 + MOCKS, DRAWS)
    for method in METHODS:
        for name in costs:
            results = cosmili.load(folder / name / "results" / "lensing")
            rngs = np.random.default_rng(0).spawn(1 + MOCKS)
            chains = results.posterior(method).chains(problem.observations, rngs, DRAWS)
            theta = np.stack([chain.theta for chain in chains])
            print(f"{method}, {name}: {errors(problem, theta, exact)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
