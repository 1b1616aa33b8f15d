"""The two lensing analyses on which estimators are compared with the exact posterior."""

import os
from pathlib import Path

import numpy as np

from benchmarks.problems.exact import ExactProblem
from cosmili.core.arrays import Array
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.simulators.lensing.options import LensingOptions


class Problem(ExactProblem):
    def quantities(self, theta: Array) -> dict[str, Array]:
        """What the targets are stated for."""
        p = dict(zip(self.prior.names, np.moveaxis(theta, -1, 0), strict=True))
        if "sigma8" in p:
            return p | {"S8": p["sigma8"] * np.sqrt((p["Omega_c"] + 0.0486) / 0.3)}
        matter = (p["omega_c"] + p["omega_b"] + 0.00064) / p["h"] ** 2
        return {"S8": p["S8"], "Omega_m": matter, "A_IA": p["A_IA"]}


def tutorial(truths: int = 20, seed: int = 1) -> Problem:
    """The fiducial mock, then mocks of truths drawn from the prior."""
    prior = Prior({"Omega_c": Uniform(0, 1), "sigma8": Uniform(0, 1.5)})
    simulator = LensingOptions(name="lensing").build(prior.names)
    rng = np.random.default_rng(seed)
    theta = np.vstack([[0.2589, 0.8159], prior.draw(truths, rng)])
    mocks = simulator.simulate(theta, rng.integers(2**63, size=len(theta)))
    return Problem("tutorial", prior, simulator, mocks)


def kids1000() -> Problem:
    """The real band powers, with the priors of Asgari et al. (2021) but for baryons."""
    folder = Path(os.environ.get("COSMILI_DATA", "resources"), "kids1000")
    covariance = np.loadtxt(folder / "SOM_cov_multiplied.asc")
    sds = np.sqrt(covariance.diagonal())
    means = (0, -0.002, -0.013, -0.011, 0.006)
    shifts = {f"dz_{i + 1}": Normal(means[i], sds[i]) for i in range(5)}
    columns = {
        "S8": Uniform(0.1, 1.3),
        "omega_c": Uniform(0.051, 0.255),
        "omega_b": Uniform(0.019, 0.026),
        "h": Uniform(0.64, 0.82),
        "n_s": Uniform(0.84, 1.1),
        "A_IA": Uniform(-6, 6),
    }
    prior = Prior(columns | shifts, [(list(shifts), covariance / np.outer(sds, sds))])
    survey = folder / "bp_KIDS1000_with_m_bias.fits"
    options = LensingOptions.model_validate(
        {
            "name": "lensing",
            "survey": survey,
            "edges": {"min": 100, "max": 1500, "count": 8},
            "apodisation": {"min": 0.5, "max": 300, "width": 0.5},
            "omega_nu": 0.00064,
        }
    )
    data = options.read_observation(survey)
    return Problem("kids1000", prior, options.build(prior.names), data[None])
