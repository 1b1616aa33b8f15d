"""The ten sbibm tasks (Lueckmann et al. 2021).

Observations and reference samples are read from `$COSMILI_DATA/sbibm/<task>.npz`.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.problems.exact import ExactProblem
from cosmili.core.arrays import Array
from cosmili.core.marginals import Logarithmic, Marginal, Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.simulators.toys.options import ToyOptions


def _independent(*marginals: Marginal) -> Prior:
    return Prior({f"theta_{i}": marginal for i, marginal in enumerate(marginals, start=1)})


def _log_normal(*moments: tuple[float, float]) -> Prior:
    return _independent(*(Logarithmic(Normal(mean, sd)) for mean, sd in moments))


def _smooth_filter() -> Prior:
    """The GLM's prior: a free offset, and a filter whose second differences are small."""
    roughness = np.diag(1 + np.sqrt(np.arange(9) / 9)) - 2 * np.eye(9, k=-1) + np.eye(9, k=-2)
    covariance = np.linalg.inv(roughness.T @ roughness)
    sds = np.sqrt(covariance.diagonal())
    taps = {f"filter_{i}": Normal(0, sd) for i, sd in enumerate(sds, start=1)}
    correlations = [(list(taps), covariance / np.outer(sds, sds))]
    return Prior({"offset": Normal(0, np.sqrt(2)), **taps}, correlations)


PRIORS = {
    "gaussian_linear": _independent(*10 * [Normal(0, np.sqrt(0.1))]),
    "gaussian_linear_uniform": _independent(*10 * [Uniform(-1, 1)]),
    "gaussian_mixture": _independent(*2 * [Uniform(-10, 10)]),
    "two_moons": _independent(*2 * [Uniform(-1, 1)]),
    "slcp": _independent(*5 * [Uniform(-3, 3)]),
    "slcp_distractors": _independent(*5 * [Uniform(-3, 3)]),
    "bernoulli_glm": _smooth_filter(),
    "bernoulli_glm_raw": _smooth_filter(),
    "sir": _log_normal((np.log(0.4), 0.5), (np.log(0.125), 0.2)),
    "lotka_volterra": _log_normal(*2 * [(-0.125, 0.5), (-3, 0.5)]),
}
TASKS = list(PRIORS)


@dataclass(frozen=True)
class Task(ExactProblem):
    true_parameters: Array  # (observations, parameters)
    reference_samples: Array  # (observations, 10000, parameters)


def load_task(name: str) -> Task:
    prior = PRIORS[name]
    simulator = ToyOptions.model_validate({"name": name}).build(prior.names)
    with np.load(Path(os.environ.get("COSMILI_DATA", "resources"), "sbibm", f"{name}.npz")) as file:
        keys = "observations", "true_parameters", "reference_samples"
        return Task(name, prior, simulator, *(file[key].astype(float) for key in keys))
