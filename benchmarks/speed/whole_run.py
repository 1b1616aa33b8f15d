"""The time of one analysis from nothing to its report, and each method's distance from `exact`.

python -m benchmarks.speed.whole_run config/kids1000.yaml NEW_FOLDER
"""

import sys
from pathlib import Path

from benchmarks.workflow_runs import run_analysis

if __name__ == "__main__":
    config, folder = map(Path, sys.argv[1:])
    summary, cpu, wall = run_analysis(config, folder)
    for observation, results in summary["observations"].items():
        for method, result in results.items():
            differences = result["diagnostics"].get("agreement", {}).get("parameters", {})
            shown = [
                f"{n} {d['shift']:+.2f}/{d['width_ratio']:.2f}" for n, d in differences.items()
            ]
            print(observation, method, result["verdict"], "shift/width:", ", ".join(shown))
    print(f"{cpu:.0f} CPU seconds, {wall:.0f} s of wall time")
