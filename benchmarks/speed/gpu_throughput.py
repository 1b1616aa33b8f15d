"""The GPU check's rates, by the wall clock and without imports or compilation."""

from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

from benchmarks.speed.gpu_results import Data, Loss, Measured, Posterior
from benchmarks.workflow_runs import REPOSITORY
from cosmili.core.arrays import Array
from cosmili.estimators.options import SETTINGS
from cosmili.pipeline.planning.pilots import timed
from cosmili.simulators.probe import Probe

DRAWS, REPEATS, WARM_UP_ROWS, COMPARED_MAPS = 4000, 3, 1000, 100
MAP_TOLERANCE = 1e-3  # as maps are made in single precision
STOCK_ROW_BYTES = 10**9  # twice what jax-cosmo needs for each row of a batch


def rate(rows: int, function: Callable[..., Any], *arguments: Any) -> float:
    """Rows a second. The first call compiles, and is not timed."""
    function(*arguments)
    return rows / median(timed(function, *arguments)[0] for _ in range(REPEATS))


def tutorial_set(count: int) -> tuple[Any, Array, Array]:
    from benchmarks.problems.lensing import tutorial

    problem = tutorial(truths=0)
    return problem, *problem.simulations(count, np.random.default_rng(1))


def lensing(count: int) -> Measured:
    problem, theta, x = tutorial_set(count)
    simulator = problem.simulator
    figures = {
        "lensing simulations a second": rate(count, simulator.simulate, theta, np.arange(count)),
        "lensing likelihoods a second": rate(count, simulator.log_likelihood, theta, x),
    }
    return Measured(figures, {"lensing data": Data(x)})


def inference(count: int, method: str) -> Measured:
    from benchmarks.accuracy.estimators import posterior_draws
    from cosmili.estimators.training import train

    problem, theta, x = tutorial_set(count)
    latent, settings = problem.prior.to_latent(theta), SETTINGS[method]
    # Libraries load much of their code at its first use.
    train(settings(max_epochs=1), [(latent[:WARM_UP_ROWS], x[:WARM_UP_ROWS])], seed=0)
    seconds, estimator = timed(train, settings(), [(latent, x)], seed=1)
    arguments = estimator, problem.prior, problem.observations, DRAWS
    figures = {
        f"seconds to train {method}": seconds,
        f"draws of {method} a second": rate(DRAWS, posterior_draws, *arguments),
    }
    s8 = problem.quantities(posterior_draws(*arguments)[0])["S8"]
    results = {
        f"loss of {method}": Loss(estimator.history["best_loss"]),
        f"S8 of {method}": Posterior({"S8": (s8.mean(), s8.std())}),
    }
    return Measured(figures, results)


def maps(count: int) -> Measured:
    """Those of config/lensing-maps.yaml, and the default NPE of them."""
    from cosmili.config.reading import parse_analysis, read_yaml
    from cosmili.estimators.training import train

    config = REPOSITORY / "config/lensing-maps.yaml"
    analysis = parse_analysis(read_yaml(config), config.parent)
    simulator, settings = Probe.whole(analysis.simulator, analysis.names).build(), SETTINGS["npe"]
    theta, seeds = analysis.prior.draw(count, np.random.default_rng(1)), np.arange(count)
    simulator.simulate(theta[:1], seeds[:1])
    simulating, x = timed(simulator.simulate, theta, seeds)
    latent, few = analysis.prior.to_latent(theta), min(WARM_UP_ROWS, count // 2)
    train(settings(max_epochs=1), [(latent[:few], x[:few])], seed=0)
    training, _ = timed(train, settings(), [(latent, x)], seed=1)
    figures = {
        "maps simulated a second": count / simulating,
        "maps trained on a second": count / training,
        "maps simulated and trained on a second": count / (simulating + training),
    }
    return Measured(figures, {"maps": Data(x[:COMPARED_MAPS], MAP_TOLERANCE)})


def stock_jax_cosmo() -> Measured:
    import jax

    from benchmarks.problems.lensing import tutorial
    from benchmarks.speed.lensing import stock_simulator

    prior = tutorial(truths=0).prior
    memory = jax.devices()[0].memory_stats()  # None on a CPU
    rows = max(memory["bytes_limit"] // STOCK_ROW_BYTES, 1) if memory else 1
    theta = prior.draw(rows, np.random.default_rng(1))
    keys = jax.random.split(jax.random.key(0), rows)
    simulate = jax.jit(jax.vmap(stock_simulator()))
    speed = rate(rows, lambda: np.asarray(simulate(theta, keys)))
    return Measured({f"lensing simulations a second by jax-cosmo, {rows} at once": speed})


def stock_sbi(count: int, epochs: int | None) -> Measured:
    from benchmarks.speed.training import train_sbi
    from cosmili.estimators.layers import default_device

    _, theta, x = tutorial_set(count)
    device = default_device().type
    train_sbi("npe", theta[:WARM_UP_ROWS], x[:WARM_UP_ROWS], device, max_num_epochs=1)
    limit = {"max_num_epochs": epochs} if epochs else {}
    seconds, _ = timed(train_sbi, "npe", theta, x, device, **limit)
    return Measured(
        {"seconds to train npe by sbi" + (f", {epochs} epochs" * bool(epochs)): seconds}
    )
