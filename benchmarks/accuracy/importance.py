"""NPE corrected by importance sampling, against the exact posterior and evidence.

Usage: python -m benchmarks.accuracy.importance {ten_simulations,tutorial,kids1000}
"""

import sys
import time
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from benchmarks.accuracy.two_sample import c2st
from benchmarks.problems.lensing import Problem, kids1000, tutorial
from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.options import PosteriorSettings
from cosmili.estimators.training import train
from cosmili.sampling.importance import refine
from cosmili.sampling.options import ImportanceSettings
from cosmili.sampling.smc import sample
from cosmili.simulators.toys.options import ToyOptions

DRAWS = 10_000


def npe_chains(problem: Problem, simulations: int, rng: np.random.Generator) -> list[Chain]:
    theta, x = problem.simulations(simulations, rng)
    estimator = train(PosteriorSettings(), [(problem.prior.to_latent(theta), x)], seed=0)
    draws = problem.prior.from_latent(estimator.sample(problem.observations, DRAWS, rng))
    return [Chain(theta, np.ones(DRAWS), np.zeros(DRAWS)) for theta in draws]


def log_likelihood(problem: Problem, index: int, theta: Array) -> Array:
    x = np.repeat(problem.observations[index][None], len(theta), axis=0)
    return problem.simulator.log_likelihood(theta, x)


def corrected(problem: Problem, index: int, start: Chain, **settings: int) -> Chain:
    likelihood, rng = partial(log_likelihood, problem, index), np.random.default_rng(index)
    started = time.process_time()
    chain = refine(start, likelihood, problem.prior, rng, ImportanceSettings(**settings))
    show(f"npe-is {index}", chain, started)
    return chain


def exact(problem: Problem, index: int) -> Chain:
    started = time.process_time()
    (chain,) = sample(
        lambda latent, _: problem.log_likelihood(latent, np.array([index])),
        problem.prior,
        [np.random.default_rng(index)],
        draws=DRAWS,
    )
    show(f"exact {index}", chain, started)
    return chain


def show(title: str, chain: Chain, started: float) -> None:
    values = ", ".join(f"{name} {value:.6g}" for name, value in chain.diagnostics.items())
    print(f"{title}: {values}, {time.process_time() - started:.1f} CPU s", flush=True)


def compare(problem: Problem, chain: Chain, reference: Chain) -> None:
    truths = problem.quantities(reference.theta)
    for name, values in problem.quantities(chain.theta).items():
        mean, sd = truths[name].mean(), truths[name].std()
        bias = (np.average(values, weights=chain.weights) - mean) / sd
        width = np.sqrt(np.cov(values, aweights=chain.weights)) / sd
        print(f"  {name}: exact {mean:.4f} ± {sd:.4f}, bias {bias:+.3f} sd, width × {width:.3f}")


def quadrature(problem: Problem, index: int, chain: Chain, nodes: int = 150) -> float:
    """The tutorial's log evidence, by the midpoint rule in Omega_c and S8 around the chain."""
    axes, log_cell = [], 0.0
    for name in "Omega_c", "S8":
        values = problem.quantities(chain.theta)[name]
        margin = 2 * values.std()
        low, high = max(values.min() - margin, 0), values.max() + margin
        high = min(high, 1) if name == "Omega_c" else high
        axes.append(low + (high - low) * (np.arange(nodes) + 0.5) / nodes)
        log_cell += np.log((high - low) / nodes)
    omega_c, s8 = (grid.ravel() for grid in np.meshgrid(*axes))
    stretch = np.sqrt((omega_c + 0.0486) / 0.3)
    theta = np.column_stack([omega_c, s8 / stretch])
    density = log_likelihood(problem, index, theta) + problem.prior.log_density(theta)
    return float(logsumexp(density - np.log(stretch)) + log_cell)


def run_ten_simulations() -> None:
    prior, x = Prior({"a": Uniform(-5, 5), "b": Uniform(-5, 5)}), np.array([1.5, -4.0])
    simulator = ToyOptions(name="unit_gaussian").build(prior.names)
    problem, rng = Problem("ten_simulations", prior, simulator, x[None]), np.random.default_rng(0)
    (start,) = npe_chains(problem, 10, rng)
    reference = stats.truncnorm(-5 - x, 5 - x, x).rvs((DRAWS, 2), rng)
    log_evidence = np.log((stats.norm.cdf(5 - x) - stats.norm.cdf(-5 - x)) / 10).sum()
    print(
        f"analytic log evidence {log_evidence:.4f}; NPE's C2ST {c2st(reference, start.theta):.3f}"
    )
    for settings in {}, {"oversampling": 32, "max_calls": 32 * DRAWS}:
        chain = corrected(problem, 0, start, **settings)
        draws = chain.theta
        if not settings:
            draws = rng.choice(draws, DRAWS, p=chain.weights / chain.weights.sum())
        print(f"  {settings or 'weighted'}: C2ST {c2st(reference, draws):.3f}")


def run_tutorial() -> None:
    problem = tutorial(truths=3)
    for index, start in enumerate(npe_chains(problem, 20_000, np.random.default_rng(0))):
        chain, reference = corrected(problem, index, start), exact(problem, index)
        print(f"  quadrature: log evidence {quadrature(problem, index, reference):.3f}")
        compare(problem, chain, reference)


def run_kids1000() -> None:
    problem = kids1000()
    (start,) = npe_chains(problem, 10_000, np.random.default_rng(0))
    compare(problem, corrected(problem, 0, start), exact(problem, 0))


if __name__ == "__main__":
    runs = {"ten_simulations": run_ten_simulations, "tutorial": run_tutorial}
    (runs | {"kids1000": run_kids1000})[sys.argv[1]]()
