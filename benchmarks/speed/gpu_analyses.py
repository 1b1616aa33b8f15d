"""The GPU check's runs of the workflow, each from nothing."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import yaml

from benchmarks.speed.gpu_results import POSTERIOR_TOLERANCE, Measured, Posterior
from benchmarks.workflow_runs import COSMILI, REPOSITORY, Cost, job_records, measure, write_config

BRIEF = {"max_epochs": 3, "architecture": "gaussian", "guide": False}
FEW_TESTS = {"draws": 500, "diagnostics": {"folds": 1, "held_out": 20, "replicas": 100}}
# By the name of each config, what `--quick` changes in it.
ANALYSES: dict[str, dict[str, Any]] = {
    "config": FEW_TESTS
    | {"simulations": {"count": 1000}, "methods": ["npe", "exact"], "npe": BRIEF},
    "lensing-maps": FEW_TESTS
    | {
        "simulator": {"pixels": 16},
        "simulations": {"count": 600},
        "methods": ["npe"],
        "npe": BRIEF,
    },
    "selfi-survey": FEW_TESTS
    | {
        "simulator": {
            "mesh": 16,
            "steps": 1,
            "support_size": 20,
            "bins": {"last": 0.14, "count": 6},
        }
    }
    | {"selfi": {"runs": 40, "seeds": 3}},
}
# A network for maps depends more on the course of its training, which any rounding changes.
TOLERANCES = {"lensing-maps": 0.5}
MEMBERS = 8


def whole_analysis(name: str, quick: bool, folder: Path, device: str) -> Measured:
    settings = _settings(name, ANALYSES[name] if quick else {})
    cost = _run(settings, folder / name, device)
    summary = json.loads(
        (folder / name / "results" / settings["name"] / "summary.json").read_text()
    )
    return Measured({f"seconds for all of {name}.yaml": cost.wall}, posteriors(name, summary))


def posteriors(analysis: str, summary: dict[str, Any]) -> dict[str, Posterior]:
    return {
        f"{analysis}.yaml, {observation} by {method}": Posterior(
            {name: (each["mean"], each["sd"]) for name, each in result["constraints"].items()},
            TOLERANCES.get(analysis, POSTERIOR_TOLERANCE),
        )
        for observation, results in summary["observations"].items()
        for method, result in results.items()
    }


def ensemble(count: int, quick: bool, folder: Path, device: str) -> Measured:
    """The default NPE's jobs, from the first's start to the last's end."""
    settings = _settings("config", {"simulations": {"count": count}, "methods": ["npe"]})
    _run(settings, simulated := folder / "ensemble", device, "simulate")

    def seconds(label: str, **npe: int) -> float:
        copy = shutil.copytree(simulated, folder / f"ensemble-{label}")
        _run(settings | {"npe": (BRIEF if quick else {}) | npe}, copy, device, "train")
        jobs = [job for job in job_records(copy) if job["rule"].startswith("train")]
        first = min(job["started"] for job in jobs)
        return max(job["started"] + job["wall_seconds"] for job in jobs) - first

    idle, one = seconds("idle", max_epochs=1), seconds("one")
    many = seconds("many", members=MEMBERS, members_per_job=MEMBERS)
    figures = {
        "seconds for a training job of one epoch": idle,
        "seconds for a training job of one member": one,
        f"seconds for the training jobs of {MEMBERS} members": many,
    }
    if one > idle:  # which noise may undo at `--quick` sizes
        figures[f"{MEMBERS} members over one, less the job of one epoch"] = (many - idle) / (
            one - idle
        )
    return Measured(figures)


def _settings(name: str, changes: dict[str, Any]) -> dict[str, Any]:
    settings = yaml.safe_load((REPOSITORY / "config" / f"{name}.yaml").read_text())
    return settings | {
        key: settings.get(key, {}) | value if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def _run(settings: dict[str, Any], folder: Path, device: str, *targets: str) -> Cost:
    """With `gpu: true`, a job that cannot use the GPU fails instead of running on the CPU."""
    config = write_config(folder, settings | {"gpu": device == "gpu"})
    cores = str(len(os.sched_getaffinity(0)))
    return measure([COSMILI, "run", *targets, "--cores", cores, "--configfile", config], folder)
