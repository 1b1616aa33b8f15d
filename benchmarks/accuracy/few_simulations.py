"""Whole runs on small suites, against the exact posteriors.

python -m benchmarks.accuracy.few_simulations [--problems ...] [--counts ...] [--methods ...]

Bias and width are those of the worst parameter, as medians over the observations. Scatter is the
largest rms distance of the truth from the mean, in posterior widths, as the exact posteriors expect
it. The runs end at the verdicts.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy.grouped_suites import exact_moments, rms
from benchmarks.problems.few import PROBLEMS, UNSEEN
from benchmarks.workflow_runs import run_analysis, write_config
from cosmili.core.marginals import Logarithmic, Uniform
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.findings import SEVERITY

OBSERVATIONS, DRAWS = 20, 4000


def stated(marginal):
    if isinstance(marginal, Logarithmic | Uniform):
        kind = "uniform" if isinstance(marginal, Uniform) else "log_uniform"
        return {kind: [float(marginal.low), float(marginal.high)]}
    return {"normal": [marginal.mean, marginal.sd]}


def measure(name, counts, methods, seed):
    problem = PROBLEMS[name]
    prior, observed = (
        problem.prior,
        problem.suite(OBSERVATIONS, derive_rng(seed, "observe", name))[1],
    )
    centre, exact = exact_moments(problem, observed, DRAWS)
    settings = {
        "name": name,
        "parameters": dict(zip(prior.names, map(stated, prior.marginals), strict=True)),
        "simulations": {"theta": "suite.npz:theta", "x": "suite.npz:x"},
        "observations": {f"o{i}": {"values": x.tolist()} for i, x in enumerate(observed)},
        "methods": methods,
        "draws": DRAWS,
    }
    for count in counts:
        theta, x = problem.suite(count, derive_rng(seed, "suite", name, count))
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "suite.npz"), theta=theta, x=x)
            summary, cpu, _ = run_analysis(
                write_config(Path(folder), settings), Path(folder, "run"), "diagnose"
            )
        for method in methods:
            results = [each[method] for each in summary["observations"].values()]
            mean, sd = np.transpose(
                [[[c["mean"], c["sd"]] for c in r["constraints"].values()] for r in results],
                (2, 0, 1),
            )
            bias, width = (
                np.median(np.abs(each).max(1)) for each in ((mean - centre) / exact, sd / exact - 1)
            )
            tally = Counter(result["verdict"] for result in results)
            print(
                f"{name} {count} {method}: bias {bias:.2f}, width {width:.0%}, scatter "
                f"{rms(np.hypot(mean - centre, exact) / sd).max():.2f}, pass/warn/fail "
                f"{'/'.join(str(tally[verdict]) for verdict in SEVERITY)}; {cpu:.0f} CPU s in all",
                Counter(
                    reason[:100] for result in results for reason in result["reasons"]
                ).most_common(2),
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=list(UNSEEN), choices=PROBLEMS)
    parser.add_argument("--counts", nargs="+", type=int, default=[200, 1000, 2000])
    parser.add_argument("--methods", nargs="+", default=["npe", "nle"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--version", type=Path, help="the checkout to run")
    given = parser.parse_args()
    if given.version:
        os.environ["PYTHONPATH"] = str(given.version.resolve() / "workflow")
    for name in given.problems:
        measure(name, given.counts, given.methods, given.seed)
