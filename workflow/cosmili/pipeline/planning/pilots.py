"""A short trial of the simulator, on the machine that would run it."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import psutil

from cosmili.core.allocation import job_threads
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import HOPELESS_ROWS, explain_failure, valid_rows
from cosmili.core.parts import Layout
from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.problem.model import Model
from cosmili.simulators.base import Simulator, latest_errors, layout_of
from cosmili.statistics.recipe import Measurer
from cosmili.storage.shards import rows_per_chunk

TRIAL_SECONDS, MAX_TRIAL_ROWS = 2.0, 20_000


class Trial(NamedTuple):
    theta: Array
    x: Array  # of the rows that succeeded
    failed: int
    first_failure: str
    startup: float  # seconds to import, build and compile
    row_seconds: float  # with all of the job's cores at work
    likelihood_seconds: float
    layout: Layout
    row_bytes: int  # as it is stored


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def seconds_in_job() -> float:
    """So far. On SLURM that includes Snakemake's own start, which is paid for too."""
    started = psutil.Process().create_time()
    if job := os.environ.get("SLURM_JOB_ID") if os.environ.get("SLURM_STEP_ID") else None:
        command, seconds = ["squeue", "-h", "-j", job, "-o", "%S"], {"SLURM_TIME_FORMAT": "%s"}
        said = subprocess.run(command, env=os.environ | seconds, capture_output=True, check=False)
        started = float(said.stdout) if said.stdout.strip().isdigit() else started
    return time.time() - started


def try_simulator(model: Model, prior: Prior, seed: int, *, likelihood: bool) -> Trial:
    """Runs more and more rows, until a call is long enough to time.

    The trial has the simulator's own data, and the time and size with the model's recipe.
    """
    building, simulator = timed(replace(model, recipe=None).build)
    rng, rows = derive_rng(seed, "pilot"), job_threads()
    calls: list[tuple[float, int]] = []
    thetas, xs, first_failure = [], [], ""
    while True:
        theta = prior.draw(rows, rng)
        seconds, x = timed(simulator.simulate, theta, rng.integers(2**64, size=rows, dtype="u8"))
        calls.append((seconds, rows))
        tried, valid = sum(rows for _, rows in calls), valid_rows(x)
        if valid.any():
            thetas.append(theta[valid])
            xs.append(x[valid])
        if not (valid.all() or first_failure):
            first_failure = explain_failure(latest_errors(simulator), model.names, theta, x)
        if not xs and tried > HOPELESS_ROWS:
            raise InputError(f"all {tried} trial simulations failed. {first_failure}")
        # The first call also imports and compiles, so it is timed only if it is very slow.
        long = seconds > TRIAL_SECONDS * (1 if len(calls) > 1 else 30)
        if xs and (long or 4 * rows > min(MAX_TRIAL_ROWS, rows_per_chunk(x.shape[1:]))):
            if long or len(calls) > 1:
                break
        elif seconds < TRIAL_SECONDS:
            rows *= 4
    theta, x, each = np.concatenate(thetas), np.concatenate(xs), seconds / rows
    startup = building + max(calls[0][0] - each * calls[0][1], 0)
    evaluating = _time_likelihood(simulator, theta[-rows:], x[-rows:]) if likelihood else 0
    layout, stored = layout_of(simulator, x), x
    if model.recipe:
        measure, parts = Measurer(model.recipe).of_simulations, layout.split(x[-rows:])
        compiling, (stored, _) = timed(measure, parts)
        startup, each = startup + compiling, each + timed(measure, parts)[0] / len(stored)
    failures, costs = (tried - len(x), first_failure), (startup, each, evaluating)
    return Trial(theta, x, *failures, *costs, layout, stored[0].nbytes)


def _time_likelihood(simulator: Simulator, theta: Array, x: Array) -> float:
    simulator.log_likelihood(theta[:1], x[:1])  # compiles
    return timed(simulator.log_likelihood, theta, x)[0] / len(x)
