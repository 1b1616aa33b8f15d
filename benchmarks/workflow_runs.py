"""Running commands and whole analyses as a user would, and what they cost."""

import json
import math
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

REPOSITORY = Path(__file__).parents[1]
SNAKEMAKE = [Path(sys.executable).with_name("snakemake"), "-s", REPOSITORY / "Snakefile"]
COSMILI = Path(sys.executable).with_name("cosmili")


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak_mb: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.cpu:.1f} CPU s, {self.wall:.1f} s, {self.peak_mb:,.0f} MB"


def measure(command: Sequence[str | Path], folder: Path, cpu_limit: float | None = None) -> Cost:
    """What it prints goes to printed.txt in `folder`, and what JAX compiles stays there too."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder.resolve() / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    started = time.perf_counter()
    with (folder / "printed.txt").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        if cpu_limit:
            resource.prlimit(process.pid, resource.RLIMIT_CPU, 2 * (math.ceil(cpu_limit),))
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode and not (cpu_limit and os.WIFSIGNALED(process.returncode)):
        sys.exit((folder / "printed.txt").read_text()[-3000:])
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - started, usage.ru_maxrss / 2**10)


def write_config(folder: Path, settings: dict) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "analysis.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return (folder / "analysis.yaml").resolve()


def job_records(folder: Path) -> list[dict]:
    """The time and memory that each job of the runs in `folder` recorded."""
    return [json.loads(path.read_text()) for path in folder.glob("results/*/logs/**/*.usage")]


def run_analysis(config: Path, folder: Path, *targets: str) -> tuple[dict, float, float]:
    """From nothing, the compilation cache included. Returns the summary, CPU and wall seconds."""
    folder.mkdir(parents=True)
    cost = measure([COSMILI, "run", *targets, "--configfile", config.resolve()], folder)
    name = yaml.safe_load(config.read_text())["name"]
    return json.loads((folder / "results" / name / "summary.json").read_text()), *cost[:2]
