"""CPU time of a likelihood with the emulator, and of the one call of CAMB that it replaces.

taskset -c 0 python -m benchmarks.speed.boltzmann kids1000

Run it where that analysis was run, or it fits the emulator first. CAMB is given the emulator's
settings, which cost less than the collaborations' own, and its time leaves out the projection.
"""

import sys

import numpy as np

import cosmili
from benchmarks.accuracy.surveys import analysis_of
from benchmarks.problems.lensing_examples import CONFIG
from benchmarks.speed.lensing import cpu_seconds
from cosmili.boltzmann.camb_run import run_camb
from cosmili.boltzmann.options import with_usual_neutrinos
from cosmili.boltzmann.ranges import is_possible

ROWS, CALLS = 8192, 4

if __name__ == "__main__":
    simulator = cosmili.simulator(config := CONFIG / f"{sys.argv[1]}.yaml")
    analysis = analysis_of(config)
    theta = simulator.prior.draw(ROWS, np.random.default_rng(0))
    x, probe = simulator.observation(*analysis.observations), analysis.probes[0]
    simulator.log_likelihood(theta[:1], x)
    ours = cpu_seconds(simulator.log_likelihood, theta, x)[0] / ROWS
    values = with_usual_neutrinos(probe.inputs.named(theta))
    points = [
        {name: np.broadcast_to(each, ROWS)[[row]] for name, each in values.items()}
        for row in np.flatnonzero(is_possible(values))[: CALLS + 1]
    ]
    theirs = np.mean([cpu_seconds(run_camb, probe.options.power, p)[0] for p in points][1:])
    print(f"{ours * 1e6:.0f} µs against CAMB's {theirs:.2f} s: {theirs / ours:,.0f} times as fast")
