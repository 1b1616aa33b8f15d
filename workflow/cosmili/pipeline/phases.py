"""The few phases that the stages of a run are grouped into, for showing its progress."""

from collections.abc import Iterable

from cosmili.tasks.task import Task
from cosmili.terminal.board import LAST_PHASE

# Each with the folders that its stages write to, in the order of the work.
PHASES = {
    "Prepare": ("..", "observations", "trials", "pretraining"),
    "Pilot": ("pilots",),
    "Simulate": ("simulations",),
    "Measure": ("statistics",),
    "Train": ("estimators",),
    "Sample": (
        "rounds",
        "refinement",
        "posteriors",
        "exports/chains",
        "exports/descriptions",
        "exports/spectra",
    ),
    "Test": (
        "calibration",
        "predictions",
        "compression",
        "likelihood",
        "theory",
        "exports/summary",
    ),
    LAST_PHASE: ("",),
}


def by_phase(tasks: Iterable[Task]) -> dict[str, list[Task]]:
    """Only those phases that have any of the tasks."""
    found: dict[str, list[Task]] = {title: [] for title in PHASES}
    for task in tasks:
        output = task.stage.output
        found[next(title for title, tops in PHASES.items() if output.startswith(tops))].append(task)
    return {title: own for title, own in found.items() if own}
