"""The shipped analyses against the collaborations' likelihoods, and their emulators against CAMB.

python -m benchmarks.accuracy.surveys kids1000
python -m benchmarks.accuracy.surveys des-y3-kids1000
python -m benchmarks.accuracy.surveys CONFIG.yaml [--draws 60]

The last needs the finished `exact` chain of that config, under results/. Run each where the
analysis was run, or it fits the emulator first.
"""

import argparse
import os
from pathlib import Path

import numpy as np

import cosmili
from benchmarks.problems.lensing_examples import CONFIG
from benchmarks.problems.published import DES_KIDS_START, kids_trace
from cosmili.config.reading import parse_analysis, read_yaml
from cosmili.pipeline.stages.theory import distances_from_camb
from cosmili.sampling.weights import systematic_resample


def analysis_of(config):
    return parse_analysis(read_yaml(config), config.parent)


def chi_square(name, given):
    simulator = cosmili.simulator(config := CONFIG / f"{name}.yaml")
    analysis = analysis_of(config)
    theta = np.column_stack([given[each] for each in simulator.names])
    found = simulator.log_likelihood(theta, simulator.observation(*analysis.observations))
    return -2 * found - np.linalg.slogdet(2 * np.pi * analysis.simulator.noise_covariance())[1]


def kids1000():
    given, theirs = kids_trace(Path(os.environ["COSMILI_DATA"], "kids1000/bp_maxpost_trace.txt"))
    excess = chi_square("kids1000", given) - theirs
    print(
        f"χ² less KiDS's at {len(excess)} points: mean {excess.mean():.2f}, scatter "
        f"{excess.std():.2f}, largest {np.abs(excess).max():.2f}"
    )


def des_y3_kids1000():
    print(f"ln L = {-chi_square('des-y3-kids1000', DES_KIDS_START)[0] / 2:.2f}; theirs is −199.40")


def held_out(config, draws):
    analysis, rng = analysis_of(config), np.random.default_rng(0)
    results = cosmili.load(Path("results", analysis.name))
    chain = results.chain(observation := next(iter(analysis.observations)), "exact")
    theta = chain.theta[systematic_resample(chain.weights, draws, rng)]
    distances = distances_from_camb(analysis.probes, theta)
    print(f"Δχ² at {draws} draws: median {np.median(distances):.2g}, worst {distances.max():.2g}")
    samples = results.getdist(observation, "exact")
    for name in ("S8", "Omega_m"):
        density = samples.get1DDensity(name)
        print(f"{name}: mean {samples.mean(name):.4f}, mode {density.x[density.P.argmax()]:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("--draws", type=int, default=60)
    arguments = parser.parse_args()
    cases = {"kids1000": kids1000, "des-y3-kids1000": des_y3_kids1000}
    cases.get(arguments.case, lambda: held_out(Path(arguments.case), arguments.draws))()
