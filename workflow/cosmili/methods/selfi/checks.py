"""Whether the simulator describes the data, and whether its expansion describes the simulator."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.diagnostics.findings import Finding, Limits, Outcome, tail_probability
from cosmili.methods.selfi.expansion import Expansion, hartlap
from cosmili.methods.selfi.filter import Gaussian, filtered

CHANCE = Limits(warn=0.02, fail=0.002)
NULL_COVARIANCES, NULL_RESIDUALS = 100, 100
# Beyond this change in the noise, SELFI's fixed covariance is itself the fault.
MAX_GROWTH = 1.5
# The first is in standard deviations of the posterior, and the second in those of the noise.
GRADIENT_ERROR, NONLINEARITY = Limits(warn=0.3, fail=1.0), Limits(warn=1.0, fail=3.0)


class Misspecification:
    """Two statistics of the residual r from the prior's prediction, with x = (J S Jᵀ + C)⁻¹ r.

    χ² = rᵀx sees errors that no input can imitate. d² = xᵀ J S Jᵀ x, the distance of the posterior
    mean within the prior, sees those that one can. Their distribution is found by drawing residuals
    and also sample covariances, whose noise would otherwise raise false alarms.
    """

    def __init__(self, expansion: Expansion, prior: Gaussian, rng: np.random.Generator) -> None:
        gradient, runs = expansion.white_gradient, expansion.runs
        self._predicted, self._signal = (
            gradient @ prior.mean,
            gradient @ prior.covariance @ gradient.T,
        )
        size = len(self._signal)
        share = hartlap(runs, size)
        true = Gaussian(np.zeros(size), self._signal + share * np.eye(size))
        null = []
        for residuals in np.split(
            true.draw(NULL_COVARIANCES * NULL_RESIDUALS, rng), NULL_COVARIANCES
        ):
            noise = rng.standard_normal((runs - 1, size))
            null.append(self._statistics(residuals, noise.T @ noise / (runs - 1)))
        self._null = np.hstack(null)

    def figures(self, residual: Array, growth: float) -> dict[str, float]:
        """The two statistics and their p-value. The noise's variance has grown by `growth`."""
        noise = np.clip(growth, 1 / MAX_GROWTH, MAX_GROWTH) * np.eye(len(residual))
        found = self._statistics((residual - self._predicted)[None], noise)[:, 0]
        chances = [tail_probability(*pair) for pair in zip(found, self._null, strict=True)]
        return {
            "chi_squared": float(found[0]),
            "distance": float(np.sqrt(max(found[1], 0))),
            "p_value": min(len(chances) * min(chances), 1),
        }

    def _statistics(self, residuals: Array, noise: Array) -> Array:
        x = np.linalg.solve(self._signal + noise, residuals.T)
        return np.array([(residuals.T * x).sum(axis=0), (x * (self._signal @ x)).sum(axis=0)])


def check_model(figures: dict[str, float]) -> Outcome:
    reason = (
        f"No parameters within the prior give data like these (p = {figures['p_value']:.2g}). The "
        "simulator may lack an effect or have a wrong setting, such as a bias or a selection."
    )
    return Outcome(figures, [Finding(CHANCE.below(figures["p_value"]), reason)])


def check_smoothness(figures: dict[str, float]) -> Outcome:
    reason = (
        f"The spectrum is further from the smooth one than its prior allows (p = "
        f"{figures['p_value']:.2g}), so its band is pulled towards it. The chain does not use that "
        "prior. Raise selfi.amplitude, or move the simulator's reference cosmology."
    )
    return Outcome(figures, [Finding("warn", reason)] * (figures["p_value"] < CHANCE.fail))


def check_gradient(expansion: Expansion, priors: list[Gaussian], residual: Array) -> Outcome:
    """The error of the posterior means that few seeds leave, by the jackknife."""
    noise, seeds = np.eye(len(residual)), len(expansion.slopes)
    gradients, error = [expansion.without_seed(seed) for seed in range(seeds)], 0.0
    for prior in priors:
        sd = filtered(prior, expansion.white_gradient, noise, residual).sd
        means = [filtered(prior, gradient, noise, residual).mean for gradient in gradients]
        shifts = np.sqrt((seeds - 1) * np.var(means, axis=0))[sd > 0] / sd[sd > 0]
        error = max(error, float(shifts.max(initial=0)))
    reason = (
        f"The gradient is noisy, and shifts the means by up to {error:.1f} σ. Raise selfi.seeds, "
        "or selfi.step if the simulator is not smooth at a fixed seed."
    )
    return Outcome({"error": error}, [Finding(GRADIENT_ERROR.above(error), reason)])


def check_linearity(expansion: Expansion, departures: Array, scales: Array) -> Outcome:
    """The probes' error in units of the noise, grown as a square out to `departures`."""
    if not len(expansion.probes):
        reason = "Every probe of linearity failed, so the expansion is untested. Narrow the prior."
        return Outcome({}, [Finding("warn", reason)])
    missed = np.linalg.norm(expansion.curvature @ expansion.whitening.T, axis=1).mean()
    reach = np.mean((departures / scales) ** 2) / np.mean((expansion.probes / scales) ** 2)
    error = float(missed * reach)
    reason = (
        f"The simulator is not linear out to the posterior: the expansion is off by about "
        f"{error:.1f} σ of the noise. Expand nearer to it (selfi.expansion, or the simulator's "
        "reference cosmology), or use another method."
    )
    return Outcome({"error": error}, [Finding(NONLINEARITY.above(error), reason)])
