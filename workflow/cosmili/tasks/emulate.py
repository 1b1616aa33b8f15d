"""Running CAMB, and fitting the emulator. Each run is stored as it ends, so that none is lost."""

import sys
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from cosmili.boltzmann import design
from cosmili.boltzmann.camb_run import run_camb
from cosmili.boltzmann.options import RUNS, Power
from cosmili.boltzmann.stored import write_emulator
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.jax_setup import configure_jax
from cosmili.core.progress import Progress, tell
from cosmili.simulators.own.pool import Failure, Workers
from cosmili.storage.atomic import published, read_json, write_json

TIME_LIMIT = 600  # seconds for one run, which usually takes two
MOST_SPECTRA, MOST_FAILED = 4500, 0.25
# Each round adds this share of runs. It gives up once doubling them has gained less than that.
GROWTH, LEAST_GAIN = 0.3, 0.1
RUNS_BETWEEN_REPORTS = 16


class Runs:
    """The runs of CAMB in one box. CAMB may end its process, so it runs in workers."""

    def __init__(self, power: Power) -> None:
        self._power, self._folder = power, RUNS / power.runs_key
        self._design, self._values = design.runs(power), list[dict[str, Array]]()
        self._workers = Workers(partial(_run, power), TIME_LIMIT, threads_per_call=1)
        self._workers.start()
        self._progress = Progress("running CAMB")

    def make(self, numbers: Sequence[int]) -> None:
        self._values += islice(self._design, max(numbers[-1] + 1 - len(self._values), 0))
        missing = [n for n in numbers if not (self._rows(n).exists() or self._why(n))]
        for start in range(0, len(missing), RUNS_BETWEEN_REPORTS):
            some = missing[start : start + RUNS_BETWEEN_REPORTS]
            results = self._workers([(self._values[number], self._rows(number)) for number in some])
            for number, result in zip(some, results, strict=True):
                if isinstance(result, Failure):
                    write_json(self._rows(number).with_suffix(".json"), {"why": result.message})
            self._progress(f"{some[-1] + 1} runs")

    def finished(self, count: int) -> list[tuple[dict[str, Array], Array]]:
        """The values and spectra of the first `count` runs, other than those that failed."""
        self.make(range(count))
        made = {n: np.load(self._rows(n)) for n in range(count) if self._rows(n).exists()}
        failed = [n for n in range(count) if n not in made or not valid_rows(made[n]).any()]
        if len(failed) > MOST_FAILED * count:
            at = ", ".join(f"{n} = {self._values[failed[0]][n][0]:.4g}" for n in self._power.box)
            why = (self._why(failed[0]) or "its spectrum is not finite").splitlines()[-1]
            raise InputError(
                f"simulator.power: CAMB failed in {len(failed)} of {count} runs over the prior, "
                f"first at {at} ({why}). Narrow the prior, or choose another nonlinear model."
            )
        return [(self._values[number], rows) for number, rows in made.items()]

    def _rows(self, number: int) -> Path:
        return self._folder / f"{number:04}.npy"

    def _why(self, number: int) -> str | None:
        return read_json(self._rows(number).with_suffix(".json")).get("why")


def _run(power: Power, values: dict[str, Array], path: Path) -> int:
    """Stores one run. It returns a number, since None from a worker counts as a failure."""
    rows = run_camb(power, values)
    with published(path) as draft:
        np.save(draft, rows)
    return len(rows)


def run_camb_shard(output: Path, *, power: Power, numbers: list[int]) -> None:
    Runs(power).make(numbers)
    write_json(output, {"runs": numbers})


def fit_emulator(output: Path, *, power: Power) -> None:
    """Adds runs of CAMB until the emulator meets its accuracy on held-out ones, or stalls."""
    runs, count = Runs(power), power.first_runs
    finished, errors = runs.finished(count), dict[int, float]()
    configure_jax()
    from cosmili.boltzmann.fitting import fit

    while True:
        arrays, errors[count] = fit(finished)
        print(
            f"With {count} runs of CAMB, the emulator's error is {errors[count]:.2%}.",
            file=sys.stderr,
        )
        stalled = any(
            2 * fewer <= count and errors[count] > (1 - LEAST_GAIN) * error
            for fewer, error in errors.items()
        )
        more = count + int(GROWTH * count)
        too_many = len(arrays["nodes"]) * more / count > MOST_SPECTRA
        if errors[count] <= power.accuracy or stalled or too_many:
            break
        finished, count = runs.finished(more), more
    if errors[count] > power.accuracy:
        tell(
            f"The emulator stays above the accuracy of {power.accuracy:.2%}. The test against CAMB "
            "at the posterior will tell whether that matters."
        )
    about = {"model": power.model, "box": power.box, "accuracy": power.accuracy}
    write_emulator(output, about | {"error": errors[count], "runs": count}, arrays)
