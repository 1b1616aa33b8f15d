"""CPU time of the lensing simulator, and of stock jax-cosmo on the tutorial's setting.

taskset -c 0 python -m benchmarks.speed.lensing
"""

import time

import jax
import numpy as np

from benchmarks.problems.lensing_examples import example
from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.simulators.lensing.options import LensingOptions


def cpu_seconds(function, *arguments):
    started = time.process_time()
    result = jax.block_until_ready(function(*arguments))
    return time.process_time() - started, result


def ours(title, options, prior, rows=8192):
    theta, seeds = prior.draw(rows, np.random.default_rng(0)), np.arange(rows)
    building, simulator = cpu_seconds(options.build, prior.names)
    compiling, first = cpu_seconds(simulator.simulate, theta[:1], seeds[:1])
    simulator.log_likelihood(theta[:1], first)
    simulating, x = cpu_seconds(simulator.simulate, theta, seeds)
    evaluating, _ = cpu_seconds(simulator.log_likelihood, theta, x)
    print(
        f"{title}: {simulating / rows * 1e6:.0f} µs a simulation, {evaluating / rows * 1e6:.0f} µs "
        f"a likelihood; {building:.1f} s to build and {compiling:.1f} s to compile"
    )
    return simulating / rows


def stock_simulator():
    import jax_cosmo as jc

    probes = [jc.probes.WeakLensing([jc.redshift.smail_nz(1.0, 2.0, 0.75, gals_per_arcmin2=30)])]

    def simulate(theta, key):
        cosmo = jc.Planck15(Omega_c=theta[0], sigma8=theta[1])
        ell = np.geomspace(10, 2000, 20)
        mean, covariance = jc.cl.gaussian_cl_covariance_and_mean(cosmo, ell, probes, f_sky=0.125)
        return jax.random.multivariate_normal(key, mean, covariance)

    return simulate


def stock(prior, rows=10):
    simulate = jax.jit(stock_simulator())
    theta, key = prior.draw(rows, np.random.default_rng(0)), jax.random.key(0)
    jax.block_until_ready(simulate(theta[0], key))
    clock = time.process_time if jax.default_backend() == "cpu" else time.perf_counter
    started = clock()
    jax.block_until_ready([simulate(row, key) for row in theta])
    return (clock() - started) / rows


if __name__ == "__main__":
    jax.config.update("jax_enable_compilation_cache", False)
    tutorial = Prior({"Omega_c": Uniform(0, 1), "sigma8": Uniform(0, 1.5)})
    fast = ours("tutorial", LensingOptions(name="lensing"), tutorial)
    for name in ("kids1000", "des-y1"):
        ours(name, *example(name))
    for title, double in (("float64", True), ("float32, its default", False)):
        with jax.enable_x64(double):
            slow = stock(tutorial)
        print(f"stock jax-cosmo, {title}: {slow * 1e3:.0f} ms, {slow / fast:,.0f} times as long")
