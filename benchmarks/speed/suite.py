"""Every method, simulator and way in, from start-up to the report: `make benchmark`.

Usage: python -m benchmarks.speed.suite FOLDER [--quick] [--patience FACTOR] [ROW ...]

Each case differs from the small one in one thing. A peer is stopped once it has taken FACTOR times
our CPU time. A ROW such as `map npe`, `lensing` or `python` picks the rows that start with it.
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cosmili
from benchmarks.problems.warped import Warped
from benchmarks.workflow_runs import COSMILI, REPOSITORY, SNAKEMAKE, Cost, measure, write_config
from cosmili.config.reading import read_yaml

HERE = Path(__file__).resolve().parent
SCORED_OBSERVATIONS = 5


class Case(NamedTuple):
    parameters: int = 2
    shape: tuple[int, ...] = (10,)
    simulations: int = 10_000
    observations: int = 1


CASES = {
    "small": Case(),
    "parameters": Case(parameters=30, shape=(60,)),  # ten values would not constrain thirty
    "values": Case(shape=(5000,)),
    "map": Case(shape=(128, 128)),
    "thousand": Case(simulations=1000),
    "million": Case(simulations=1_000_000),
    "observations": Case(observations=500),
}
METHODS = ["npe", "nle", "nre", "npe-is", "exact", "abc", "tsnpe", "bolfi", "selfi"]
# The large input of each method but NPE, which takes them all.
LARGE = dict.fromkeys(["nle", "nre", "npe-is", "exact", "selfi"], "parameters")
LARGE |= {"abc": "million", "tsnpe": "values", "bolfi": "values"}
# The config of each built-in simulator, and a small and a large count.
SIMULATORS = {
    "lensing": ("config", 1000, 100_000),
    "supernovae": ("jla", 1000, 100_000),
    "two_moons": ("two_moons", 1000, 100_000),
    "gaussian_field": ("selfi-field", 100, 10_000),
    "galaxy_survey": ("selfi-survey", 10, 100),
}
QUICK = ["small npe", "thousand npe", "small exact", "lensing 1000", "python npe"]
IN_PYTHON = "import cosmili, numpy; r = cosmili.load('results/case'); [r.sample(r.observation('o0')"
IN_PYTHON += " + 1e-3 * i, '{}') for i in range({})]"


def prepare(case: Case, method: str, folder: Path) -> Path:
    source = f"from warped import Warped\nproblem = Warped({case.parameters}, {case.shape})\n"
    source += "simulate, log_likelihood = problem.simulate, problem.log_likelihood\n"
    folder.mkdir(parents=True)
    (folder / "case.py").write_text(source)
    shutil.copy(HERE.parent / "problems" / "warped.py", folder)
    rng = np.random.default_rng(1)
    truths = rng.uniform(-0.8, 0.8, (case.observations, case.parameters))
    observed = Warped(case.parameters, case.shape).simulate(truths, rng)
    np.save(folder / "observed.npy", observed)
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


def accuracy(case: Case, folder: Path, chain: Callable[[int], tuple]) -> str:
    problem, observed = (
        Warped(case.parameters, case.shape),
        np.load(folder / "observed.npy"),
    )
    errors = [problem.errors(x, *chain(i)) for i, x in enumerate(observed[:SCORED_OBSERVATIONS])]
    return "shift {:.2f} σ, width {:.0%}".format(*np.mean(errors, axis=0))


def run_case(name: str, method: str, way: list, patience: float, folder: Path) -> str:
    case = CASES[name]
    cost = measure([*way, "--configfile", prepare(case, method, folder)], folder)
    results = cosmili.load(folder / "results" / "case")

    def ours(i: int) -> tuple:
        chain = results.chain(f"o{i}", method)
        return chain.theta, chain.weights

    verdict = results.summary["observations"]["o0"][method]["verdict"]
    line = f"{cost}; {accuracy(case, folder, ours)}; {verdict}"
    if method in ("npe", "nle", "nre") and patience:
        command = [sys.executable, HERE / "plain_sbi.py", method, str(case.simulations)]
        peer = measure(command, folder, cpu_limit=patience * cost.cpu)
        line += f" | sbi: {_beside(peer, cost, patience)}"
        if (folder / "draws.npy").exists():
            line += f"; {accuracy(case, folder, lambda i: (np.load(folder / 'draws.npy')[i],))}"
    return line


def run_simulator(example: str, count: int, folder: Path) -> str:
    settings = read_yaml(REPOSITORY / "config" / f"{example}.yaml")
    settings |= {"simulations": {"count": count}, "methods": ["npe"]}
    config = write_config(folder, settings)
    return str(measure([COSMILI, "run", "simulate", "--configfile", config], folder))


def run_python(method: str, observations: int, folder: Path) -> str:
    """New observations through `cosmili.load`, after the small case."""
    trained = folder.with_name(f"small-{method}")
    return str(measure([sys.executable, "-c", IN_PYTHON.format(method, observations)], trained))


def rows(patience: float) -> Iterator[tuple[str, Callable[[Path], str]]]:
    command, snakemake = [COSMILI, "run"], [*SNAKEMAKE, "--cores", "all"]
    pairs = [("small", method) for method in METHODS] + [(case, "npe") for case in list(CASES)[1:]]
    for case, method in pairs + [(case, method) for method, case in LARGE.items()]:
        yield f"{case} {method}", partial(run_case, case, method, command, patience)
    for case in ("small", "million"):
        yield f"snakemake {case} npe", partial(run_case, case, "npe", snakemake, 0)
    for method, many in (("npe", 500), ("nle", 20), ("nre", 20)):
        for count in (1, many):
            yield f"python {method} {count}", partial(run_python, method, count)
    for name, (example, *counts) in SIMULATORS.items():
        for count in counts:
            yield f"{name} {count}", partial(run_simulator, example, count)


def _beside(peer: Cost, ours: Cost, patience: float) -> str:
    stopped = peer.cpu >= patience * ours.cpu - 1
    return f"stopped at {patience:g} ×" if stopped else f"{peer}, {peer.cpu / ours.cpu:.1f} ×"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--patience", type=float, default=10)
    given = parser.parse_intermixed_args()
    wanted = QUICK if given.quick else given.rows or [""]
    for title, run in rows(given.patience):
        if any(f"{title} ".startswith(f"{start} ".lstrip()) for start in wanted):
            folder = given.folder.resolve() / title.replace(" ", "-")
            shutil.rmtree(folder, ignore_errors=True)
            print(f"{title}: {run(folder)}", flush=True)
