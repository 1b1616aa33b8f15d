"""How often the verdicts catch planted faults, and how often they alarm without one.

Each seed is a new linear Gaussian problem, whose true posterior is known. It goes through the
workflow's tests at their default sizes, with no `exact` chain to compare against.
"""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy import stats

from cosmili.config.reading import parse_analysis
from cosmili.core.chain import Chain
from cosmili.diagnostics.baseline import Baseline, rows_to_use
from cosmili.diagnostics.calibration import HeldOut, check_calibration
from cosmili.diagnostics.evidence import MethodEvidence
from cosmili.diagnostics.local import LocalTest
from cosmili.diagnostics.predictive import check_fit, goodness_of_fit
from cosmili.diagnostics.standing import Standing
from cosmili.diagnostics.verdicts import Result, assess

SEEDS = {"none": 100, "narrow": 20, "shifted": 20, "prior": 20, "distorted": 20}


def planted_run(fault: str, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    dimensions, values = int(rng.integers(2, 7)), int(rng.integers(10, 121))
    analysis = parse_analysis(
        {
            "name": "planted",
            "simulator": "unit_gaussian",  # a stand-in, for the default number of replicas
            "parameters": {"p": {"uniform": [-1, 1], "size": dimensions}},
            "derived": {"total": "p_1 + p_2"},
            "observations": {"x": {"values": [0]}},
        },
        Path(),
    )
    prior, slopes = analysis.prior, rng.normal(size=(dimensions, values)) * rng.uniform(1, 5)
    covariance = np.linalg.inv(slopes @ slopes.T)

    def simulate(theta):
        return theta @ slopes + rng.normal(size=(len(theta), values))

    def posterior(x, count):
        """Draws, and the log density of the estimator that the fault is planted in."""
        if fault == "prior":
            return prior.draw(count, rng), prior.log_density
        centre, width = covariance @ slopes @ x, 0.7 if fault == "narrow" else 1
        # Only one of the parameters is shifted.
        centre[0] += 0.5 * np.sqrt(covariance[0, 0]) * (fault == "shifted")
        gaussian, draws = stats.multivariate_normal(centre, width**2 * covariance), []
        while sum(map(len, draws)) < count:
            batch = gaussian.rvs(2 * count, rng)
            draws.append(batch[prior.contains(batch)])
        return np.vstack(draws)[:count], gaussian.logpdf

    training = prior.draw(rows_to_use(values), rng)
    baseline = Baseline(prior.to_latent(training), simulate(training))
    truths = prior.draw(analysis.diagnostics.held_out_of(10_000), rng)
    held_out_x, theta, log_posterior = simulate(truths), [], []
    for truth, x in zip(truths, held_out_x, strict=True):
        draws, log_density = posterior(x, analysis.diagnostics.draws)
        theta.append(np.vstack([truth, draws]))
        log_posterior.append(log_density(theta[-1]))
    columns, latent = analysis.columns(np.array(theta)), prior.to_latent(np.array(theta))
    held_out = HeldOut(
        columns, baseline.standardise(latent), np.array(log_posterior), baseline.guess(held_out_x)
    )
    evidence = MethodEvidence(
        check_calibration(held_out, rng)[0], baseline, LocalTest(latent, rng), prior
    )

    x = simulate(prior.draw(1, rng))[0]
    if fault == "distorted":
        direction = rng.normal(size=values)
        direction -= slopes.T @ covariance @ slopes @ direction  # what no parameter can imitate
        x += np.sqrt(100) * direction / np.linalg.norm(direction)
    draws, log_density = posterior(x, analysis.draws)
    chain = Chain(draws, np.ones(len(draws)), log_density(draws))
    fit = check_fit(goodness_of_fit(x, simulate(draws[: analysis.replicas])), analysis.replicas)
    result = Result(x, chain, Standing(), fit, evidence)
    return assess({"planted": result}, prior, analysis.columns)["planted"]


if __name__ == "__main__":
    for fault, count in SEEDS.items():
        verdicts = Counter(planted_run(fault, seed)["verdict"] for seed in range(count))
        print(f"{fault:<10} {count} runs: {dict(verdicts)}", flush=True)
