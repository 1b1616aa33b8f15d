"""Every method, simulator and way in, from start-up to the report: `make benchmark`.

Usage: python -m benchmarks.speed.suite FOLDER [--quick] [--patience FACTOR] [--problem NAME]
    [ROW ...]

Each case differs from the small one in one thing. A peer is stopped once it has taken FACTOR times
our CPU time. A ROW such as `map npe`, `lensing` or `python` picks the rows that start with it.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.cases import (
    PROBLEMS,
    SCORED_OBSERVATIONS,
    Case,
    accuracy,
    our_result,
    prepare,
)
from benchmarks.workflow_runs import COSMILI, REPOSITORY, SNAKEMAKE, Cost, measure, write_config
from cosmili.config.reading import read_yaml

HERE = Path(__file__).resolve().parent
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


def run_case(case: Case, method: str, way: list, patience: float, folder: Path) -> str:
    cost = measure([*way, "--configfile", prepare(case, method, folder)], folder)
    line = f"{cost}; {our_result(case, method, folder)}"
    if method in ("npe", "nle", "nre") and patience:
        command = [sys.executable, HERE / "plain_sbi.py", method, str(case.simulations)]
        peer = measure(command, folder, cpu_limit=patience * cost.cpu)
        line += f" | sbi: {_beside(peer, cost, patience)}"
        if method == "npe" and (folder / "posterior.pt").exists():
            subprocess.run([*command, "--score"], cwd=folder, check=True, capture_output=True)
        if (folder / "draws.npy").exists():
            draws = np.load(folder / "draws.npy")[:SCORED_OBSERVATIONS]
            line += f"; {accuracy(case, lambda i, _: (draws[i],), len(draws))}"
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


def rows(problem: str, patience: float) -> Iterator[tuple[str, Callable[[Path], str]]]:
    command, snakemake = [COSMILI, "run"], [*SNAKEMAKE, "--cores", "all"]
    cases = {name: case._replace(problem=problem) for name, case in CASES.items()}
    pairs = [("small", method) for method in METHODS] + [(case, "npe") for case in list(CASES)[1:]]
    for case, method in pairs + [(case, method) for method, case in LARGE.items()]:
        yield f"{case} {method}", partial(run_case, cases[case], method, command, patience)
    for case in ("small", "million"):
        yield f"snakemake {case} npe", partial(run_case, cases[case], "npe", snakemake, 0)
    for method, many in (("npe", 500), ("nle", 20), ("nre", 20)):
        for count in (1, many):
            yield f"python {method} {count}", partial(run_python, method, count)
    for name, (example, *counts) in SIMULATORS.items():
        for count in counts:
            yield f"{name} {count}", partial(run_simulator, example, count)


def _beside(peer: Cost, ours: Cost, patience: float) -> str:
    stopped = peer.cpu >= patience * ours.cpu - 1
    return (
        f"stopped at {patience:g} ×"
        if stopped
        else f"{peer}, of which ours is {ours.cpu / peer.cpu:.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--patience", type=float, default=10)
    parser.add_argument("--problem", choices=PROBLEMS, default=Case().problem)
    given = parser.parse_intermixed_args()
    wanted = QUICK if given.quick else given.rows or [""]
    for title, run in rows(given.problem, given.patience):
        if any(f"{title} ".startswith(f"{start} ".lstrip()) for start in wanted):
            folder = given.folder.resolve() / title.replace(" ", "-")
            shutil.rmtree(folder, ignore_errors=True)
            print(f"{title}: {run(folder)}", flush=True)
