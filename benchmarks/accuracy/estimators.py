"""The default estimators against the exact posterior on the two lensing analyses.

Usage: python -m benchmarks.accuracy.estimators {tutorial,kids1000} [METHOD ...]

The bias is in exact standard deviations, and the width error is relative to the exact width.
"""

import sys

import numpy as np

from benchmarks.problems.lensing import Problem, kids1000, tutorial
from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.estimators.cross_validation import cross_validate
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.estimator import LogLikelihood
from cosmili.estimators.groups import Groups
from cosmili.estimators.kinds import KINDS
from cosmili.estimators.options import SETTINGS
from cosmili.estimators.training import train
from cosmili.sampling.smc import sample

PROBLEMS = {"tutorial": (tutorial, 50_000), "kids1000": (kids1000, 100_000)}
DRAWS = 5000


def learn(method, prior, theta, x, *, simulations=None, seed=1, settings=None, pretraining=None):
    """As a run does with these rows, of which row i comes from simulation i mod `simulations`."""
    groups, settings = Groups(simulations or len(x), prior), SETTINGS[method](**settings or {})
    source = [(prior.to_latent(theta), x)]
    if (folds := DiagnosticsSettings().folds_of(groups.count, pretraining=bool(pretraining))) > 1:
        cheap = pretraining and [(prior.to_latent(pretraining[0]), pretraining[1])]
        return cross_validate(settings, source, groups, folds=folds, seed=seed, pretraining=cheap)
    return Ensemble([train(settings, source, seed=seed, groups=groups if simulations else None)])


def sampled(likelihood: LogLikelihood, prior: Prior, observations: int, count: int) -> Array:
    chains = sample(likelihood, prior, np.random.default_rng(0).spawn(observations), draws=count)
    if failures := sum(not chain.diagnostics["converged"] for chain in chains):
        print(f"{failures} of {observations} chains did not converge", file=sys.stderr)
    return np.stack([chain.theta for chain in chains])


def posterior_draws(estimator: Ensemble, prior: Prior, observations: Array, count: int) -> Array:
    """theta, of shape (observations, count, parameters)."""
    if estimator.learns_posterior:
        return prior.from_latent(estimator.sample(observations, count, np.random.default_rng(0)))
    return sampled(estimator.likelihood(observations), prior, len(observations), count)


def compare(problem: Problem, theta: Array, exact: Array) -> None:
    references = problem.quantities(exact)
    for name, values in problem.quantities(theta).items():
        mean, sd = references[name].mean(axis=1), references[name].std(axis=1)
        bias, width = (values.mean(axis=1) - mean) / sd, values.std(axis=1) / sd - 1
        line = f"  {name:8} first observation: bias {bias[0]:+.2f}, width {width[0]:+.0%}"
        if len(bias) > 1:
            for label, level in ("median", 0.5), ("nine in ten", 0.9):
                b, w = np.quantile(np.abs([bias, width]), level, axis=1, method="higher")
                line += f"; {label}: {b:.2f}, {w:.0%}"
        print(line, flush=True)


def main(name: str, methods: list[str]) -> None:
    build, count = PROBLEMS[name]
    problem = build()
    prior, observations = problem.prior, problem.observations
    theta, x = problem.simulations(count, np.random.default_rng(1))
    exact = sampled(problem.log_likelihood, prior, len(observations), DRAWS)
    for method in methods or KINDS:
        estimator = learn(method, prior, theta, x)
        history = estimator.members[0].history
        print(f"{method}: {history['architecture']}, {history['seconds']:.0f} CPU s of training")
        compare(problem, posterior_draws(estimator, prior, observations, DRAWS), exact)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
