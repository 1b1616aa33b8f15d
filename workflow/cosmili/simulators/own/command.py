"""A simulator that is an external program, run once per row without a shell."""

import errno
import os
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any
from zipfile import BadZipFile

import numpy as np
import psutil

from cosmili.core.allocation import job_threads, thread_variables
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import Parts
from cosmili.readers.files import DataFile
from cosmili.readers.tables import read_table
from cosmili.simulators.base import Simulator
from cosmili.simulators.own.conda import environment_variables
from cosmili.simulators.own.function import likelihood_workers
from cosmili.simulators.own.guarded import GuardedSimulator
from cosmili.simulators.own.machine import refuse_if_killed, refuse_if_raised, refuse_if_said
from cosmili.simulators.own.pool import Failure, Result
from cosmili.simulators.own.reaper import enlist, kill_tree, reaper
from cosmili.simulators.own.returned import joining
from cosmili.simulators.own.settings import OwnSettings, Running
from cosmili.storage.disk import NEARLY_FULL_BYTES, free_bytes
from cosmili.usercode.command_line import PLACEHOLDER, CommandLine

KEPT_ERROR_CHARACTERS = 2000
ZIP_PREFIX = b"PK\x03\x04"  # of an .npz file


def command_simulator(
    options: OwnSettings,
    command: CommandLine,
    conda: DataFile | None,
    names: Sequence[str],
    running: Running,
) -> Simulator:
    threads = options.resources.threads_per_row
    variables = environment_variables(conda) if conda else dict(os.environ)
    variables |= command.tracing_variables(variables)
    variables |= thread_variables(threads)
    reaper()  # before any threads could each start one

    def run(theta: Array, seed: int) -> Array | Parts | Failure:
        with tempfile.TemporaryDirectory() as scratch, running.folders.one() as folder:
            values = dict(zip(names, map(repr, theta.tolist()), strict=True))
            arguments = _arguments(command.arguments, values, seed, Path(scratch))
            return _run(arguments, command, folder, options.time_limit, variables, Path(scratch))

    # Statistics run in this process, one at a time, since their code need not be thread-safe.
    join, one_at_a_time = joining(lambda data: data, running.unstored, blocks=False), Lock()

    def run_row(call: tuple[Any, ...]) -> Result:
        result = run(*call)
        with one_at_a_time:
            return result if isinstance(result, Failure) else join(result)

    def draw(calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        with ThreadPoolExecutor(running.at_once or max(1, job_threads() // threads)) as pool:
            return list(pool.map(run_row, calls))

    return GuardedSimulator(draw, likelihood_workers(options, None, running.layout))


def _arguments(template: list[str], values: dict[str, str], seed: int, scratch: Path) -> list[str]:
    (scratch / "input").write_text(f"# {' '.join(values)}\n{' '.join(values.values())}\n")
    special = {"seed": seed, "seed32": seed >> 33, "input": scratch / "input"}
    known = values | special | {"output": scratch / "output"}
    arguments: list[str] = []
    for argument in template:
        if argument == "{theta}":
            arguments += values.values()
        else:
            arguments.append(PLACEHOLDER.sub(lambda found: str(known[found[1]]), argument))
    return arguments


def _run(
    arguments: list[str],
    command: CommandLine,
    folder: Path,
    time_limit: float,
    variables: dict[str, str],
    scratch: Path,
) -> Array | Parts | Failure:
    printed, complaints = scratch / "stdout", scratch / "stderr"
    with printed.open("wb") as stdout, complaints.open("wb") as stderr:
        try:
            process = psutil.Popen(
                arguments,
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        except OSError as error:
            refuse_if_raised(error)
            raise InputError(f"the command could not be started: {error}") from None
    enlist(reaper(), process)
    try:
        status = process.wait(time_limit)
    except psutil.TimeoutExpired:
        kill_tree(process)
        process.wait()
        return Failure(f"it ran past the time_limit of {time_limit:g} s")
    refuse_if_killed(status)
    said = _ending(complaints)
    result: Array | Parts | Failure
    if status:
        result = Failure(f"{said}\nit ended with exit status {int(status)}".strip())
    elif not any("{output}" in argument for argument in command.arguments):
        result = _read_output(printed)
    else:
        written = sorted(scratch.glob("output*"))  # numpy.save adds .npy
        result = _read_output(written[0]) if written else Failure("it did not write {output}")
    arrays = result.values() if isinstance(result, dict) else [result]
    if any(isinstance(each, Failure) or not np.isfinite(each).all() for each in arrays):
        refuse_if_said(f"{_ending(printed)}\n{said}")
        if free_bytes(printed) < NEARLY_FULL_BYTES:  # where it could not even complain
            refuse_if_said(f"{scratch.parent}: {os.strerror(errno.ENOSPC)}")
    refuse_if_said(said, succeeded=True)
    return result


def _ending(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - KEPT_ERROR_CHARACTERS, 0))
        return file.read().decode(errors="replace")


def _read_output(path: Path) -> Array | Parts | Failure:
    try:
        if path.read_bytes().startswith(ZIP_PREFIX):
            with np.load(path) as stored:
                return {name: stored[name].astype(float) for name in stored}
        if path.read_bytes().startswith(np.lib.format.MAGIC_PREFIX):
            return np.load(path).astype(float)
        return read_table(path).values.squeeze()
    except (ValueError, EOFError, BadZipFile) as error:
        return Failure(f"its output is not an array of numbers: {error}")
