"""The stages that make an emulator. It lies beside results/, for any analysis to use."""

from collections.abc import Iterator
from typing import Any

from cosmili.boltzmann.options import RUNS_PER_SHARD, Power
from cosmili.tasks.task import Runs, Stage

STAGES = "cosmili.tasks.emulate"
RUN = Stage(f"{STAGES}:run_camb_shard", "../../resources/camb/{file}", Runs.ON_CPU, repeatable=True)
FIT = Stage(
    f"{STAGES}:fit_emulator",
    "../../resources/emulators/{file}",
    Runs.ON_CORES,
    permanent=True,
    repeatable=True,
)


def first_shards(power: Power) -> Iterator[tuple[dict[str, Any], str]]:
    """What each job of the first runs is given, and the name of its record."""
    for start in range(0, power.first_runs, RUNS_PER_SHARD):
        numbers = list(range(start, start + RUNS_PER_SHARD))
        yield {"power": power, "numbers": numbers}, f"{power.runs_key}-{start:04}.json"
