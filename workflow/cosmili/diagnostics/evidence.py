"""What held-out simulations show of a learned posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.core.prior import Prior
from cosmili.diagnostics.baseline import Baseline
from cosmili.diagnostics.calibration import MIN_HELD_OUT, HeldOut, check_calibration
from cosmili.diagnostics.findings import Finding, Outcome
from cosmili.diagnostics.local import LocalTest

# From theta to each free and derived parameter, by name.
NamedColumns = Callable[[Array], dict[str, Array]]
MAX_MISSED = 0.35  # of the posterior, by the sampler of a calibration
MAX_RECOVERED = 300  # more would only blacken their figure
ON_A_BOUND = 1e-6  # relative, as single precision leaves it


@dataclass(frozen=True)
class MethodEvidence:
    calibration: Outcome
    baseline: Baseline
    local: LocalTest | None
    prior: Prior  # in whose latent space `local` works
    curves: dict[str, Array] = field(default_factory=dict)  # for the figure of calibration
    figures: dict[str, Any] = field(default_factory=dict)  # further diagnostics, without a verdict
    suite: Outcome | None = None  # of imported simulations
    describe: Callable[[Array], Array] = np.asarray  # rows of data, as `baseline` takes them


def examine(
    draws: Path,
    x: Array,
    baseline: Baseline,
    prior: Prior,
    columns: NamedColumns,
    rng: np.random.Generator,
) -> MethodEvidence:
    """`draws` holds, for each valid row of `x`, its true theta and then the posterior's draws.

    If it names `folds`, they are the rows that `baseline` begins with, and were cross-validated.
    """
    x = x[valid_rows(x)]
    if len(x) < MIN_HELD_OUT:
        why = f"only {len(x)} held-out simulations succeeded. Raise diagnostics.held_out."
        return MethodEvidence(untested(why), baseline, None, prior)
    with np.load(draws) as stored:
        theta, log_posterior = stored["theta"], stored["log_posterior"]
        folds = {"folds": int(stored["folds"])} if "folds" in stored else {}
    guess = baseline.guess_own(x) if folds else baseline.guess(x)
    inside = ~_on_a_bound(theta[:, 0], prior)
    if inside.sum() < MIN_HELD_OUT:
        why = f"only {inside.sum()} held-out simulations do not lie on a bound of the prior."
        return MethodEvidence(untested(why), baseline, None, prior)
    theta, log_posterior, guess = theta[inside], log_posterior[inside], guess[inside]
    named, latent = columns(theta), prior.to_latent(theta)
    held_out = HeldOut(named, baseline.standardise(latent), log_posterior, guess)
    outcome, ranks = check_calibration(held_out, rng)
    outcome.figures.update(folds)
    # The truth takes the place of draws where the sampler has missed a part of the posterior.
    if (missed := float((theta[:, 1:] == theta[:, :1]).all(axis=2).mean())) > MAX_MISSED:
        why = f"its quick sampler missed {missed:.0%} of the posterior, which is too intricate."
        outcome.findings.extend(untested(why).findings)
    curves = dict(ranks)
    for name, values in named.items():
        recovered = np.quantile(values[:MAX_RECOVERED, 1:], [0.16, 0.5, 0.84], axis=1)
        curves[f"recovered/{name}"] = np.vstack([values[:MAX_RECOVERED, 0], recovered])
    return MethodEvidence(outcome, baseline, LocalTest(latent, rng), prior, curves=curves)


def _on_a_bound(theta: Array, prior: Prior) -> Array:
    """Such a truth, as on the rim of a grid, ranks first or last under any posterior."""
    bounds = np.array([prior.low, prior.high])
    size = np.minimum(np.abs(bounds), bounds[1] - bounds[0])
    return (np.abs(theta[:, None, prior.free_columns] - bounds) / ON_A_BOUND <= size).any(
        axis=(1, 2), where=np.isfinite(bounds)
    )


def untested(why: str) -> Outcome:
    return Outcome({}, [Finding("warn", f"Calibration could not be tested: {why}")])
