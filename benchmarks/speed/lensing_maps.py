"""CPU time of a lognormal map with its spectra, and of the same recipe on stock jax-cosmo.

taskset -c 0 python -m benchmarks.speed.lensing_maps
"""

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.problems import lensing_maps as problem
from benchmarks.speed.lensing import cpu_seconds
from cosmili.core.batched import CALL_VALUES
from cosmili.simulators.lensing_maps.model import LensingMapsModel


def ours(pixels, rows=500):
    options = problem.survey().model_copy(update={"pixels": pixels})
    theta, seeds = problem.prior_draws(rows), np.arange(rows)
    building, simulator = cpu_seconds(options.build, problem.NAMES)
    compiling, _ = cpu_seconds(simulator.simulate, theta[:1], seeds[:1])
    # In calls of the size that a shard makes.
    calls = np.array_split(seeds, -(-rows * np.prod(options.shape) // CALL_VALUES))
    simulating = sum(cpu_seconds(simulator.simulate, theta[call], call)[0] for call in calls)
    print(
        f"{pixels}² pixels: {simulating / rows * 1e3:.1f} ms a map; {building:.1f} s to build and "
        f"{compiling:.1f} s to compile"
    )
    return simulating / rows


def stock(ell, shifts, rows=10):
    """In single precision, which is its default and its fastest. The shifts cost it nothing."""
    spectra = problem.stock_spectra(jnp.asarray(ell))
    on_grid = jax.vmap(lambda values: jnp.interp(problem.MULTIPOLES, ell, values))

    @jax.jit
    def simulate(theta, key):
        return problem.plain_map(problem.plain_roots(on_grid(spectra(theta)), shifts), shifts, key)

    key = jax.random.key(0)
    assert np.isfinite(simulate(problem.TRUTH, key)).all()
    seconds, _ = cpu_seconds(lambda: [simulate(row, key) for row in problem.prior_draws(rows)])
    return seconds / rows


if __name__ == "__main__":
    jax.config.update("jax_enable_compilation_cache", False)
    fast = {pixels: ours(pixels) for pixels in (64, 128, problem.PIXELS)}[problem.PIXELS]
    model = LensingMapsModel(problem.survey(), problem.NAMES)
    shifts = np.asarray(jax.jit(model.spectra_and_shifts)(problem.TRUTH)[1], np.float32)
    fundamental = problem.MULTIPOLES[0, 1]
    every = np.arange(fundamental, problem.MULTIPOLES.max() + fundamental, fundamental)
    for ell in (model.projection.ell, every):
        with jax.enable_x64(False):
            slow = stock(ell, shifts)
        print(
            f"stock jax-cosmo, at {len(ell)} multipoles: {slow * 1e3:.0f} ms, "
            f"{slow / fast:,.0f} times as long"
        )
