"""Downloads, conda environments and emulators. They lie beside results/, for any analysis."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cosmili.boltzmann.options import RUNS_PER_SHARD, Power
from cosmili.core.sections import found_in
from cosmili.problem.problem import Problem
from cosmili.readers.files import files_in
from cosmili.simulators.own.options import own_in
from cosmili.tasks.task import Runs, Stage, Task

DOWNLOAD = Stage(
    "cosmili.tasks.prepare:download_file",
    "../../resources/{survey}/{file}",
    Runs.HERE,
    repeatable=True,
)
ENVIRONMENT = Stage(
    "cosmili.tasks.prepare:create_environment",
    "../../resources/environments/{file}/",
    Runs.HERE,
    repeatable=True,
)
RUN = Stage(
    "cosmili.tasks.emulate:run_camb_shard",
    "../../resources/camb/{file}",
    Runs.ON_CPU,
    repeatable=True,
)
FIT = Stage(
    "cosmili.tasks.emulate:fit_emulator",
    "../../resources/emulators/{file}",
    Runs.ON_CORES,
    permanent=True,
    repeatable=True,
)
# Makes a task from a stage, its arguments, the name of its output, and the tasks to wait for.
MakeTask = Callable[[Stage, Mapping[str, Any], Path, Sequence[Task]], Task]


def prerequisites_of(problem: Problem, make: MakeTask) -> list[Task]:
    names = sorted({file.download for file in files_in(problem) if file.download})
    tasks = [make(DOWNLOAD, {"name": name}, Path(name), ()) for name in names]
    for simulator in own_in(problem):
        if file := simulator.environment:
            tasks.append(make(ENVIRONMENT, {"file": file}, Path(file.sha256[:12]), ()))
    for power in found_in(problem, Power):
        if power.emulator == power.own_key:  # and not another analysis's, which is finished
            tasks.append(_emulator(power, make))
    return list(dict.fromkeys(tasks))


def _emulator(power: Power, make: MakeTask) -> Task:
    """The fit, which waits for the first runs of CAMB. Those are shared among several jobs."""
    runs = []
    for start in range(0, power.first_runs, RUNS_PER_SHARD):
        given = {"power": power, "numbers": list(range(start, start + RUNS_PER_SHARD))}
        runs.append(make(RUN, given, Path(f"{power.runs_key}-{start:04}.json"), ()))
    return make(FIT, {"power": power}, Path(power.path.name), runs)
