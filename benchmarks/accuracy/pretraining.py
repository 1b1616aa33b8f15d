"""What cheap simulations are worth, in the log density of true parameters that were held out.

python -m benchmarks.accuracy.pretraining [--problems ...] [--counts ...] [--methods ...]

Each figure is the shortfall from the exact posterior in nats, so less is better. The first line of
a problem gives how far off the cheap model's own exact posterior is.
"""

import argparse
import time
from types import SimpleNamespace

import numpy as np

from benchmarks.accuracy.estimators import learn
from benchmarks.accuracy.grouped_suites import exact_moments
from benchmarks.problems.few import PROBLEMS, UNSEEN, cheap_model
from cosmili.core.seeds import derive_rng
from cosmili.estimators.groups import Groups
from cosmili.estimators.scores import held_out_scores

CHEAP, TESTED, OBSERVATIONS = 10_000, 500, 10


def measure(name, counts, methods, cases, seed):
    problem, rng = PROBLEMS[name], derive_rng(seed, name)
    prior, (theta, x) = problem.prior, problem.suite(TESTED, rng)

    def score(estimator):
        given = Groups(TESTED, prior), prior.to_latent(theta), x, np.random.default_rng(0)
        return held_out_scores(estimator, *given).mean()

    exact = score(SimpleNamespace(learns_posterior=False, likelihood=problem.likelihood))
    (mean, sd), (wrong, _) = (
        exact_moments(p, x[:OBSERVATIONS]) for p in (problem, cheap_model(name))
    )
    print(
        f"{name}: the cheap model is {np.median((np.abs(wrong - mean) / sd).max(1)):.1f} sigma off"
    )
    for count in counts:
        many = problem.suite(10 * count, derive_rng(seed, name, count))
        few = [each[:count] for each in many]
        sets = {
            "alone": (few, None),
            "pretrained": (few, cheap_model(name).suite(CHEAP, rng)),
            "useless": (few, cheap_model(name, useless=True).suite(CHEAP, rng)),
            "tenfold": (many, None),
        }
        for method in methods:
            for case in cases:
                started, (rows, cheap) = time.process_time(), sets[case]
                estimator = learn(method, prior, *rows, seed=seed, pretraining=cheap)
                seconds = time.process_time() - started
                learner = estimator.members[0].history["choices"][0]["choice"]
                figures = f"{exact - score(estimator):.2f} by the {learner}, {seconds:.0f} s"
                print(f"{name} {count} {method} {case}: {figures}", flush=True)


if __name__ == "__main__":
    cases = ["alone", "pretrained", "useless", "tenfold"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=list(UNSEEN), choices=PROBLEMS)
    parser.add_argument("--counts", nargs="+", type=int, default=[100, 300])
    parser.add_argument("--methods", nargs="+", default=["npe", "nle"])
    parser.add_argument("--cases", nargs="+", default=cases, choices=cases)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.problems:
        measure(name, given.counts, given.methods, given.cases, given.seed)
