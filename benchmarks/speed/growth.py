"""How time and memory grow with ten times the simulations, the values or the observations.

Usage: python -m benchmarks.speed.growth NEW_FOLDER
"""

import sys
from pathlib import Path

from benchmarks.speed.cases import Case, our_result, prepare
from benchmarks.workflow_runs import COSMILI, measure

USUAL = Case(parameters=4, shape=(100,), simulations=50_000, observations=10)
CASES = {
    "usual": USUAL,
    "simulations": USUAL._replace(simulations=10 * USUAL.simulations),
    "values": USUAL._replace(shape=(10 * USUAL.shape[0],)),
    "observations": USUAL._replace(observations=10 * USUAL.observations),
}

if __name__ == "__main__":
    costs = {}
    for name, case in CASES.items():
        config = prepare(case, "npe", folder := Path(sys.argv[1], name).resolve())
        costs[name] = cost = measure([COSMILI, "run", "--configfile", config], folder)
        time, memory = cost.cpu / costs["usual"].cpu, cost.peak_mb / costs["usual"].peak_mb
        growth = f"{time:.1f} × the time, {memory:.1f} × the memory"
        print(f"{name}: {cost}; {growth}; {our_result(case, 'npe', folder)}", flush=True)
