"""The sampler's speed and accuracy.

Usage: python -m benchmarks.speed.sampler {two_modes,lensing,sbibm}

`two_modes` and `lensing` train sbi's NLE briefly, then sample that one network with both samplers.
One estimator of the effective sample size serves both, and needs no ordering of the draws: the
variance of the draws over the variance of the means of independent chains (sbi's 20 chains, and
20 separate runs of ours). With 20 chains it is good to about a third.
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.stats import ks_2samp

from benchmarks.problems.lensing import tutorial
from benchmarks.problems.sbibm import TASKS, load_task
from cosmili.core.arrays import Array
from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.sampling.smc import QUICK, sample

Result = TypeVar("Result")

CHAINS, DRAWS = 20, 10_000
SIMULATIONS, EPOCHS = 10_000, 40
CALIBRATION_OBSERVATIONS, CALIBRATION_DRAWS = 200, 200
PEER_OBSERVATIONS = 20


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def generators(count: int) -> list[np.random.Generator]:
    return np.random.default_rng(0).spawn(count)


def effective_size(chains: Array) -> float:
    """Of (chains, draws, parameters) together, averaged over the parameters' variance ratios."""
    ratios = chains.mean(axis=1).var(axis=0, ddof=1) / chains.var(axis=(0, 1))
    return len(chains) / max(ratios.mean(), 1 / chains.shape[1])


def race(prior: Prior, theta: Array, x: Array, observation: Array) -> dict[str, Array]:
    """Each sampler's chains for one network, and for `quadrature` a resampled grid."""
    import torch
    from sbi.diagnostics import run_sbc
    from sbi.inference import NLE
    from sbi.inference.posteriors import MCMCPosteriorParameters
    from sbi.utils import BoxUniform

    def tensor(values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32)

    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # sbi writes logs
        nle = NLE(BoxUniform(tensor(prior.low), tensor(prior.high)), show_progress_bars=False)
        nle.append_simulations(tensor(theta), tensor(x))
        network = nle.train(max_num_epochs=EPOCHS, training_batch_size=500, learning_rate=3e-3)

    def on(data: Array) -> Callable[[Array, Array], Array]:
        @torch.no_grad()
        def log_likelihood(latent: Array, observations: Array) -> Array:
            rows = tensor(np.repeat(data[observations], latent.shape[1], axis=0))
            conditions = tensor(np.concatenate(prior.from_latent(latent)))
            pieces = zip(rows.split(4096), conditions.split(4096), strict=True)
            values = [network.log_prob(row[None], condition)[0] for row, condition in pieces]
            return torch.cat(values).numpy().reshape(latent.shape[:2])

        return log_likelihood

    settings = MCMCPosteriorParameters(method="slice_np_vectorized", num_chains=CHAINS, thin=1)
    peer = nle.build_posterior(posterior_parameters=settings)
    peer.set_default_x(tensor(observation))
    _, peer_seconds = timed(lambda: peer.sample((DRAWS,), show_progress_bars=False))
    theirs = peer.posterior_sampler.get_samples(group_by_chain=True)[:, -DRAWS // CHAINS :]
    theirs = peer.theta_transform.inv(tensor(theirs)).numpy()

    likelihood = on(observation[None])
    runs, seconds = timed(
        lambda: [sample(likelihood, prior, [rng], draws=DRAWS)[0] for rng in generators(CHAINS)]
    )
    ours = np.array([run.theta for run in runs])
    rates = effective_size(theirs) / peer_seconds, effective_size(ours) / seconds
    print(f"\nsbi: {DRAWS:,} draws in {peer_seconds:.1f} CPU s, {rates[0]:.1f} effective a second")
    print(f"ours: in {seconds / CHAINS:.1f} CPU s, {rates[1]:.0f} effective a second")
    print(f"{sum(run.diagnostics['converged'] for run in runs)} of {CHAINS} runs converged")
    print(f"ratio {rates[1] / rates[0]:.0f}")
    print(f"ratio if all of sbi's draws were independent {rates[1] * peer_seconds / DRAWS:.0f}")

    rngs = generators(CALIBRATION_OBSERVATIONS)
    quick, seconds = timed(
        lambda: sample(on(x), prior, rngs, draws=CALIBRATION_DRAWS, effort=QUICK)
    )
    converged = sum(chain.diagnostics["converged"] for chain in quick)
    calls = np.mean([chain.diagnostics["likelihood_calls"] for chain in quick])
    print(
        f"quick: {len(rngs)} in {seconds:.1f} CPU s, {calls:.0f} calls each, {converged} converged"
    )

    few = tensor(theta[:PEER_OBSERVATIONS]), tensor(x[:PEER_OBSERVATIONS])
    _, peer_seconds = timed(lambda: run_sbc(*few, peer, CALIBRATION_DRAWS, show_progress_bar=False))
    peer_seconds *= CALIBRATION_OBSERVATIONS / PEER_OBSERVATIONS
    print(f"run_sbc, scaled: {peer_seconds:.0f} CPU s, ratio {peer_seconds / seconds:.0f}")

    axes = np.linspace(prior.low, prior.high, 501)
    grid = np.stack(np.meshgrid(*((axes[1:] + axes[:-1]) / 2).T), axis=-1).reshape(-1, 2)
    log_weights = likelihood(prior.to_latent(grid)[None], np.array([0]))[0].astype(float)
    weights = np.exp(log_weights - log_weights.max())
    resampled = np.random.default_rng(0).choice(grid, 100_000, p=weights / weights.sum())
    return {"quadrature": resampled, "sbi": np.concatenate(theirs), "ours": ours[0]}


def run_two_modes() -> None:
    """x folds the first parameter with slopes 1 and 4, so its two solutions weigh 80 to 20."""
    prior, rng = Prior({"a": Uniform(-1, 1), "b": Uniform(-1, 1)}), np.random.default_rng(0)
    theta = prior.draw(SIMULATIONS, rng)
    x = np.column_stack([np.maximum(theta[:, 0], -4 * theta[:, 0]), theta[:, 1]])
    x += rng.normal(0, 0.05, x.shape)
    for name, draws in race(prior, theta, x, np.array([0.7, 0.2])).items():
        print(f"{name}: the heavier mode holds {(draws[:, 0] > 0).mean():.3f}")


def run_lensing() -> None:
    problem = tutorial(truths=0)
    theta, x = problem.simulations(SIMULATIONS, np.random.default_rng(0))
    unit = np.quantile(abs(x), 0.1, axis=0)
    scaled = np.arcsinh(x / unit), np.arcsinh(problem.observations[0] / unit)
    for name, draws in race(problem.prior, theta, *scaled).items():
        s8 = problem.quantities(draws)["S8"]
        print(f"{name}: S8 = {s8.mean():.4f} ± {s8.std():.4f}")


def run_sbibm() -> None:
    """The exact likelihoods. Two sets of 10,000 true draws have a largest distance near 0.02."""
    for task in map(load_task, TASKS):
        rngs = generators(len(task.observations))
        chains = sample(task.log_likelihood, task.prior, rngs, draws=DRAWS)
        distance = max(
            ks_2samp(chain.theta, reference, method="asymp").statistic.max()
            for chain, reference in zip(chains, task.reference_samples, strict=True)
        )
        converged, size, calls = (
            [chain.diagnostics[key] for chain in chains]
            for key in ("converged", "ess", "likelihood_calls")
        )
        print(
            f"{task.name}: largest Kolmogorov-Smirnov distance {distance:.3f}, {sum(converged)} "
            f"converged, ESS from {min(size):.0f}, {min(calls):,} to {max(calls):,} calls"
        )


if __name__ == "__main__":
    {"two_modes": run_two_modes, "lensing": run_lensing, "sbibm": run_sbibm}[sys.argv[1]]()
