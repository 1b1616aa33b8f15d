"""An analysis of a problem of any size, as a user would write it, and the accuracy of a chain."""

import inspect
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cosmili
from benchmarks.problems.band_powers import BandPowers
from benchmarks.problems.warped import Warped
from benchmarks.workflow_runs import write_config

PROBLEMS = {"band-powers": BandPowers, "warped": Warped}
SCORED_OBSERVATIONS, DRAWS = 20, 10_000


class Case(NamedTuple):
    parameters: int = 2
    shape: tuple[int, ...] = (10,)
    simulations: int = 10_000
    observations: int = 1
    problem: str = "band-powers"

    def build(self) -> BandPowers | Warped:
        return PROBLEMS[self.problem](self.parameters, self.shape)

    def mocks(self, count: int) -> np.ndarray:
        """The first are the observations of the analysis."""
        problem, rngs = self.build(), np.random.default_rng(1).spawn(count)
        return np.concatenate(
            [problem.simulate(rng.uniform(-0.8, 0.8, (1, self.parameters)), rng) for rng in rngs]
        )


def prepare(case: Case, method: str, folder: Path) -> Path:
    kind = PROBLEMS[case.problem]
    folder.mkdir(parents=True)
    module = Path(shutil.copy(inspect.getfile(kind), folder)).stem
    (folder / "case.py").write_text(
        f"from {module} import {kind.__name__}\n"
        f"problem = {kind.__name__}({case.parameters}, {case.shape})\n"
        "simulate, log_likelihood = problem.simulate, problem.log_likelihood\n"
    )
    np.save(folder / "observed.npy", observed := case.mocks(case.observations))
    np.save(folder / "scored.npy", case.mocks(SCORED_OBSERVATIONS))
    for i, x in enumerate(observed):
        np.save(folder / f"o{i}.npy", x)
    functions = {"function": "case.py:simulate", "log_likelihood": "case.py:log_likelihood"}
    settings = {
        "name": "case",
        "simulator": functions | {"form": "batched"},
        "parameters": {"p": {"uniform": [-1, 1], "size": case.parameters}},
        "simulations": {"count": case.simulations},
        "observations": {f"o{i}": {"file": f"o{i}.npy"} for i in range(case.observations)},
        "methods": [method],
    }
    return write_config(folder, settings)


def accuracy(case: Case, chain: Callable[[int, np.ndarray], tuple], count: int) -> str:
    """Over so many mocks, the mean of a chain's rms shift, in true widths, and error in width."""
    problem, errors = case.build(), []
    for i, x in enumerate(case.mocks(count)):
        (mean, sd), (found, width) = _moments(*problem.exact(x)), _moments(*chain(i, x))
        errors.append(np.sqrt(np.mean(np.square([(found - mean) / sd, width / sd - 1]), axis=1)))
    return "shift {:.2f} σ, width {:.0%}".format(*np.mean(errors, axis=0))


def our_result(case: Case, method: str, folder: Path) -> str:
    """NPE is scored on further mocks too, since one is a noisy measure."""
    results = cosmili.load(folder / "results" / "case")

    def chain(i: int, x: np.ndarray) -> tuple:
        if i >= case.observations:
            (drawn,) = results.posterior(method).chains(x[None], [np.random.default_rng(i)], DRAWS)
            return drawn.theta, drawn.weights
        return (found := results.chain(f"o{i}", method)).theta, found.weights

    count = SCORED_OBSERVATIONS if method == "npe" else min(case.observations, SCORED_OBSERVATIONS)
    verdict = results.summary["observations"]["o0"][method]["verdict"]
    return f"{accuracy(case, chain, count)}; {verdict}"


def _moments(theta: np.ndarray, weights: np.ndarray | None = None) -> tuple:
    mean = np.average(theta, axis=0, weights=weights)
    return mean, np.sqrt(np.average((theta - mean) ** 2, axis=0, weights=weights))
