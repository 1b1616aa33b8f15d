"""Suites whose design is not stated, against the exact posteriors.

python -m benchmarks.accuracy.unknown_designs [--designs ...] [--counts ...] [--methods ...]

The truths are drawn from the design, so many lie near its edges, and half are chosen to be covered.
That means that under 1% of the exact posterior lies where the design has under a twentieth of its
mean density. Uncovered means over 10%. Bias and width are medians of the worst parameter, where
covered. A wrong pass is 0.3 sigma off or 20% too narrow.

`ideal-npe` and `ideal-nle` are closed forms, and so show the learned design's own errors, with
the verdict of the tests of reach alone. The others are whole runs with default settings.
"""

import argparse
import json
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import workflow_runs
from benchmarks.problems.designs import DESIGNS, HIGH, LOW, NOISE, PRIOR, Ideal, posterior_draws
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.findings import SEVERITY, worst
from cosmili.diagnostics.reach import check_network
from cosmili.estimators.design.learned import learn_design
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.sampling.smc import QUICK

DRAWS, IDEAL = 2000, ["ideal-npe", "ideal-nle"]


def ideal_results(known, theta, observed, methods, rng):
    """By method: for each observation its means, widths and verdict."""
    design, results = learn_design(PRIOR.to_latent(theta), PRIOR), {}
    for method in methods:
        posterior = NeuralPosterior(Ideal(known, method == "ideal-npe"), PRIOR, PRIOR, design)
        chains, results[method] = (
            posterior.chains(observed, rng.spawn(len(observed)), DRAWS, QUICK),
            [],
        )
        for chain, x in zip(chains, observed, strict=True):
            outcomes = check_network(posterior, chain, x, len(theta)).values()
            verdict = worst(each.verdict for outcome in outcomes for each in outcome.findings)
            results[method].append((chain.theta.mean(axis=0), chain.theta.std(axis=0), verdict))
    return results


def run_results(theta, observed, methods, rng):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "suite.npz", theta=theta, x=rng.normal(theta, NOISE))
        settings = {
            "name": "suite",
            "parameters": {each: {"uniform": [LOW, HIGH]} for each in PRIOR.names},
            "simulations": {"theta": "suite.npz:theta", "x": "suite.npz:x"},
            "observations": {f"o{i}": {"values": x.tolist()} for i, x in enumerate(observed)},
            "methods": methods,
            "draws": DRAWS,
        }
        config = workflow_runs.write_config(folder, settings)
        workflow_runs.measure(
            [workflow_runs.COSMILI, "run", "--configfile", config, "diagnose"], folder
        )
        summary = json.loads((folder / "results/suite/summary.json").read_text())

    def read(result):
        moments = [[each["mean"], each["sd"]] for each in result["constraints"].values()]
        return *np.transpose(moments), result["verdict"]

    return {m: [read(each[m]) for each in summary["observations"].values()] for m in methods}


def measure(name, count, methods, observations, seed):
    known, rng = DESIGNS[name], derive_rng(seed, name, count)
    theta = known.draw(count, rng)
    thin = np.mean(known.density(*PRIOR.draw(10_000, rng).T[:2])) / 20

    def share_outside(draws):
        return (known.density(draws[..., 0], draws[..., 1]) < thin).mean(axis=-1)

    near = rng.normal(known.draw(10 * observations, rng), NOISE)
    inside = (x for x in near if share_outside(posterior_draws(x, 300, rng)) < 0.005)
    half = observations // 2
    observed = np.vstack([*islice(inside, half), near[-half:]])
    exact = np.array([posterior_draws(x, 2 * DRAWS, rng) for x in observed])
    outside = share_outside(exact)
    results = ideal_results(known, theta, observed, [m for m in methods if m in IDEAL], rng)
    if learned := [m for m in methods if m not in IDEAL]:
        results |= run_results(theta, observed, learned, rng)
    for method, found in results.items():
        mean, sd, verdicts = map(np.array, zip(*found, strict=True))
        bias = (np.abs(mean - exact.mean(axis=1)) / exact.std(axis=1)).max(axis=1)
        ratio, covered = sd / exact.std(axis=1), outside < 0.01
        wrong = (verdicts == "pass") & ((bias > 0.3) | (ratio.min(axis=1) < 0.8))
        tallies = [Counter(verdicts[rows]) for rows in (covered, outside > 0.1)]
        within, beyond = ("/".join(str(tally[v]) for v in SEVERITY) for tally in tallies)
        print(
            f"{name} {count} {method}: bias {np.median(bias[covered]):.2f}, width "
            f"{np.median(np.abs(ratio - 1).max(axis=1)[covered]):.0%}; pass/warn/fail {within} if "
            f"covered, {beyond} if not; {wrong.sum()} wrong passes of {len(found)}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="+", default=list(DESIGNS), choices=DESIGNS)
    parser.add_argument("--counts", nargs="+", type=int, default=[200, 1500])
    parser.add_argument("--methods", nargs="+", default=[*IDEAL, "npe", "nle"])
    parser.add_argument("--observations", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in given.designs:
        for count in given.counts:
            measure(name, count, given.methods, given.observations, given.seed)
