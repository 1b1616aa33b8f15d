"""The CPU time in which default training reaches a peer's final validation loss.

Usage: python -m benchmarks.speed.training {lensing-npe,lensing-nle,slcp-npe,lampe} ...

Both sides train on the same rows and are scored on the same held-out rows, in the raw units of
theta or x. Our time runs from the raw arrays, so it includes preprocessing and every candidate
tried until then. `lampe` needs `pip install lampe`.
"""

import sys
import time
from itertools import islice
from typing import Any

import numpy as np
import torch

from benchmarks.problems.lensing import tutorial
from benchmarks.problems.sbibm import load_task
from cosmili.core.arrays import Array
from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.options import SETTINGS, PosteriorSettings
from cosmili.estimators.preprocessing import fit_preprocessing
from cosmili.estimators.sbi_backend.fitting import NoTracker
from cosmili.estimators.training import train

LARGER_BATCH = 512
LAMPE_LOSS = -2.47


def train_sbi(
    method: str, theta: Array, x: Array, device: str = "cpu", **options: int
) -> tuple[float, float, Array]:
    """Its best validation loss, its CPU seconds, and the rows with those it held out first."""
    from sbi.inference import NLE, NPE

    torch.manual_seed(0)
    peer = {"npe": NPE, "nle": NLE}[method](
        device=device, show_progress_bars=False, tracker=NoTracker()
    )
    peer.append_simulations(torch.tensor(theta).float(), torch.tensor(x).float())
    started = time.process_time()
    peer.train(**options)
    seconds = time.process_time() - started
    order = torch.cat([peer.val_indices, peer.train_indices]).numpy()
    return peer.summary["best_validation_loss"][-1], seconds, order


def log_volume(prior: Prior, theta: Array) -> float:
    """The mean of ln |dθ / d latent|, which turns a loss in the latent space into one in theta."""
    return float(
        np.mean(prior.latent_log_density(prior.to_latent(theta)) - prior.log_density(theta))
    )


def seconds_to_reach(history: dict[str, Any], loss: float) -> float:
    curves = history["candidates"].values()
    points = [p for c in curves for p in zip(c["seconds"], c["validation_loss"], strict=True)]
    return min((s for s, value in points if value is not None and value <= loss), default=np.inf)


def report(peer: str, loss: float, seconds: float, history: dict[str, Any], offset: float) -> None:
    ours = seconds_to_reach(history, loss - offset)
    print(f"  {peer}: {loss:.2f} in {seconds:.0f} s; ours in {ours:.1f} s, 1/{seconds / ours:.1f}")


def race_sbi(name: str) -> None:
    task, method = name.split("-")
    problem, count = (tutorial(), 50_000) if task == "lensing" else (load_task(task), 10_000)
    theta, x = problem.simulations(count, np.random.default_rng(1))
    latent = problem.prior.to_latent(theta)
    stock_loss, stock_seconds, order = train_sbi(method, theta, x)
    preprocessing, _ = fit_preprocessing(PosteriorSettings(compression="none"), latent, x, None)
    helped_loss, helped_seconds, helped_order = train_sbi(
        method, latent, preprocessing(x), training_batch_size=LARGER_BATCH
    )
    assert np.array_equal(order, helped_order), "the two runs must hold out the same rows"
    history = train(SETTINGS[method](), [(latent[order], x[order])], seed=1).history
    held_out = order[: history["validation_rows"]]
    offset = log_volume(problem.prior, theta[held_out]) if method == "npe" else 0.0
    helped_loss += offset if method == "npe" else -preprocessing.log_jacobian(x[held_out]).mean()
    print(
        f"\n{name}: ours ends at {history['best_loss'] + offset:.2f} in {history['seconds']:.0f} s"
    )
    report("stock sbi", stock_loss, stock_seconds, history, offset)
    report("sbi, our preprocessing, larger batch", helped_loss, helped_seconds, history, offset)


def race_lampe() -> None:
    """The recipe of lampe's NPE tutorial, against `stream: true` as in config/lampe.yaml."""
    from lampe.inference import NPE, NPELoss
    from lampe.utils import GDStep

    prior, rng = Prior({name: Uniform(-1, 1) for name in "abc"}), np.random.default_rng(1)

    def pairs(count: int) -> tuple[Array, Array]:
        theta = rng.uniform(-1, 1, (count, 3))
        a, b, c = theta.T
        return theta, rng.normal(np.transpose([a + b * c, a * b + c]), 0.05)

    def latent_pairs(count: int) -> tuple[Array, Array]:
        theta, x = pairs(count)
        return prior.to_latent(theta), x

    torch.manual_seed(0)
    peer = NPE(3, 2, transforms=3, hidden_features=[64] * 3)
    loss, step = NPELoss(peer), GDStep(torch.optim.AdamW(peer.parameters(), lr=1e-3), clip=1.0)
    started = time.process_time()
    for batch in islice(iter(lambda: pairs(256), None), 64 * 256):
        step(loss(*(torch.tensor(array).float() for array in batch)))
    seconds = time.process_time() - started

    first, settings = latent_pairs(10_000), PosteriorSettings(stream=True)
    estimator = train(settings, [first], seed=1, simulate=latent_pairs)
    theta, x = pairs(100_000)
    with torch.no_grad():
        theirs = loss(torch.tensor(theta).float(), torch.tensor(x).float()).item()
    ours = (
        log_volume(prior, theta) - estimator.log_density(prior.to_latent(theta)[:, None], x).mean()
    )
    history = estimator.history
    print(
        f"\nlampe, on 100,000 new rows: {theirs:.3f}; ours {ours:.3f} in {history['seconds']:.0f} s"
    )
    # The offset also removes the luck of our smaller validation set.
    report("its published loss", LAMPE_LOSS, seconds, history, ours - history["best_loss"])


if __name__ == "__main__":
    for race in sys.argv[1:]:
        race_lampe() if race == "lampe" else race_sbi(race)
        sys.stdout.flush()
