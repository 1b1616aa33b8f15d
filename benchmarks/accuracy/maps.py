"""The default estimator on maps whose likelihood is known, against the exact posteriors.

python -m benchmarks.accuracy.maps [--problems ...] [--count N] [--method npe] [--compression cnn]

For each parameter, the bias is the median distance from the exact mean in exact widths, and the
width the median over the exact one.
"""

import argparse
import time

import numpy as np

from benchmarks.problems.maps import PROBLEMS, UNSEEN
from cosmili.core.seeds import derive_rng
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.estimators.training import train

OBSERVATIONS, DRAWS = 20, 4000


def measure(name, count, settings, seed):
    problem, rng = PROBLEMS[name], derive_rng(seed, "maps", name)
    prior, (truths, observed) = problem.prior, problem.suite(OBSERVATIONS, rng)
    pairs = zip(observed, truths, strict=True)
    centre, exact = np.swapaxes([problem.exact_moments(*pair, rng) for pair in pairs], 0, 1)
    theta, x = problem.suite(count, rng)
    started = time.process_time()
    estimator = train(settings, [(prior.to_latent(theta), x)], seed=seed)
    seconds = time.process_time() - started
    posterior = NeuralPosterior(Ensemble([estimator]), prior, prior)
    draws = np.array([c.theta for c in posterior.chains(observed, rng.spawn(OBSERVATIONS), DRAWS)])
    bias = np.median(np.abs(draws.mean(axis=1) - centre) / exact, axis=0)
    width = np.median(draws.std(axis=1) / exact, axis=0)
    print(f"{name}: bias {bias.round(2)}, width {width.round(2)}; {seconds:.0f} CPU s", flush=True)
    for choice in estimator.history["choices"]:
        if choice["setting"] != "candidate":
            print(f"    {choice['choice']}: {choice['reason']}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=list(UNSEEN), choices=PROBLEMS)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--method", default="npe", choices=SETTINGS)
    parser.add_argument("--compression", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.problems:
        measure(
            name, given.count, SETTINGS[given.method](compression=given.compression), given.seed
        )
