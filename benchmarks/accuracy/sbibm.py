"""The sbibm table: C2ST of the methods with their default settings.

python -m benchmarks.accuracy.sbibm FOLDER [TASK ...] [--simulations 10000] [--methods ...]

One estimator serves a task's five observations, but TSNPE spends all the simulations on each. Draws
and scores are kept in FOLDER: an interrupted run resumes, and processes that take the tasks in
different orders share the work.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.accuracy.costly_methods import run_tsnpe
from benchmarks.accuracy.estimators import learn, posterior_draws
from benchmarks.accuracy.two_sample import c2st
from benchmarks.problems.sbibm import TASKS, load_task
from cosmili.estimators.kinds import KINDS
from cosmili.methods.tsnpe.options import TsnpeSettings
from cosmili.methods.tsnpe.truncation import Tsnpe
from cosmili.storage.atomic import published

DRAWS, OBSERVATIONS = 10_000, 5


def draws_of(task, method, observation, given):
    own = f"-{observation + 1}" * (method == "tsnpe")
    path = given.folder / f"{task.name}-{given.simulations}-{method}{own}.npy"
    if not path.exists():
        if own:
            settings = TsnpeSettings(simulations=given.simulations // TsnpeSettings().rounds)
            tsnpe = Tsnpe(task.prior, settings, task.observations[observation], observation)
            draws = run_tsnpe(tsnpe, task.simulator.simulate).theta
        else:
            simulations = task.simulations(given.simulations, np.random.default_rng(1))
            estimator = learn(method, task.prior, *simulations)
            draws = posterior_draws(estimator, task.prior, task.observations, DRAWS)
        with published(path) as draft:
            np.save(draft, draws)
    return np.load(path) if own else np.load(path)[observation]


def score(task, method, observation, given):
    name = f"{task.name}-{given.simulations}-{method}-{observation + 1}"
    path = given.folder / f"{name}{'-original' * given.scikit_learn}.txt"
    if not path.exists():
        reference, draws = task.reference_samples, draws_of(task, method, observation, given)
        accuracy = c2st(reference[observation], draws, scikit_learn=given.scikit_learn)
        path.write_text(f"{accuracy:.5f}\n")
    return float(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--simulations", type=int, default=10_000)
    parser.add_argument("--methods", nargs="+", default=list(KINDS), choices=[*KINDS, "tsnpe"])
    parser.add_argument("--observations", type=int, default=OBSERVATIONS)
    parser.add_argument("--scikit-learn", action="store_true")
    given, rows = parser.parse_args(), []
    print("| task |", *(f"{m.upper()} |" for m in given.methods), "best |")
    for task in map(load_task, given.tasks):
        means = [
            np.mean([score(task, method, i, given) for i in range(given.observations)])
            for method in given.methods
        ]
        rows.append([*means, min(means)])
        print(f"| {task.name} |", *(f"{value:.3f} |" for value in rows[-1]), flush=True)
    print("| mean |", *(f"{value:.3f} |" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
