"""Estimators on suites with several rows for each simulation, against the exact posteriors.

python -m benchmarks.accuracy.grouped_suites [--problems ...] [--counts ...] [--methods ...]

For each parameter: the rms of (mean − truth) / width over fresh observations, and the median width
over the exact one. Of 50 truths the first is uncertain by 10%, so its expectation under the exact
posteriors is given too. The suite is learned as in a run, with default settings.
"""

import argparse
import time

import numpy as np

from benchmarks.accuracy.estimators import learn
from benchmarks.problems.grouped import PROBLEMS
from cosmili.core.seeds import derive_rng
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.sampling.smc import sample

OBSERVATIONS, DRAWS = 50, 500


def moments(chains):
    means = np.array([np.average(c.theta, axis=0, weights=c.weights) for c in chains])
    return means, np.sqrt([np.diag(np.cov(c.theta.T, aweights=c.weights)) for c in chains])


def exact_moments(problem, x, draws=DRAWS):
    rngs = np.random.default_rng(0).spawn(len(x))
    return moments(sample(problem.likelihood(x), problem.prior, rngs, draws=draws))


def rms(scores):
    return np.sqrt((scores**2).mean(axis=0))


def measure(name, counts, methods, compression, seed):
    problem = PROBLEMS[name]
    prior, rngs = problem.prior, [derive_rng(seed, "sample", i) for i in range(OBSERVATIONS)]
    truth, x = problem.suite(OBSERVATIONS, derive_rng(seed, "observe", name), rows=1)
    centre, exact = exact_moments(problem, x)
    print(f"{name} exact: scatter {rms((centre - truth) / exact).round(2)}", flush=True)
    for count in counts:
        order = np.arange(count * problem.rows).reshape(count, -1).T.ravel()
        rows = [
            each[order] for each in problem.suite(count, derive_rng(seed, "suite", name, count))
        ]
        for method in methods:
            started = time.process_time()
            settings = {"compression": compression}
            estimator = learn(method, prior, *rows, simulations=count, seed=seed, settings=settings)
            seconds = time.process_time() - started
            posterior = NeuralPosterior(estimator, prior, prior)
            mean, width = moments(posterior.chains(x, rngs, DRAWS))
            expected = rms(np.hypot(mean - centre, exact) / width)
            print(
                f"{name} {count} {method}: scatter {rms((mean - truth) / width).round(2)}, "
                f"expected {expected.round(2)}, width "
                f"{np.median(width / exact, axis=0).round(2)}, {seconds:.0f} s, by the "
                f"{estimator.members[0].history['choices'][0]['choice']}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=list(PROBLEMS), choices=PROBLEMS)
    parser.add_argument("--counts", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--methods", nargs="+", default=["npe", "nle"], choices=SETTINGS)
    parser.add_argument("--compression", default="auto", help="any other turns the emulator off")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.problems:
        measure(name, given.counts, given.methods, given.compression, given.seed)
