"""The integer program: one way to run each stage, within a deadline and a budget.

Time and cost are not linear in the shard size and the number of jobs, so each stage's useful
combinations are listed first, and a binary variable stands for each.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads `optimize` on first use, which only a plan reaches

from cosmili.config.jobs import JobSettings
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.progress import duration

SCALE = 1e6


@dataclass(frozen=True)
class Option:
    seconds: float
    cost: float
    settings: JobSettings = JobSettings()  # noqa: RUF009  (it is frozen)
    jobs: int = 0
    shard_size: int | None = None
    limit: str = ""  # what keeps it from being quicker


def choose(
    stages: Mapping[str, Sequence[Option]], deadline: float | None, budget: float | None
) -> dict[str, Option]:
    """The cheapest options that meet `deadline`, in seconds. Without one, the fastest."""
    stages = {name: _undominated(options) for name, options in stages.items()}
    fastest, cheapest = ([options[end] for options in stages.values()] for end in (0, -1))
    if deadline is not None and (seconds := total(fastest, "seconds")) > deadline:
        name, slowest = max(zip(stages, fastest, strict=True), key=lambda pair: pair[1].seconds)
        raise InputError(
            f"plan.deadline: the run takes at least {duration(seconds)}. Of that, {name} takes "
            f"{duration(slowest.seconds)}, and is held by {slowest.limit}."
        )
    if deadline is not None:
        cheapest = _solve(stages, "cost", "seconds", deadline)
    if budget is not None and (cost := total(cheapest, "cost")) > budget:
        when = "" if deadline is None else " within plan.deadline"
        raise InputError(f"plan.budget: the cheapest run{when} costs {cost:.3g}, not {budget:g}.")
    if deadline is not None:
        best = cheapest
    else:
        best = fastest if budget is None else _solve(stages, "seconds", "cost", budget)
    return dict(zip(stages, best, strict=True))


def total(options: Sequence[Option], quantity: str) -> float:
    return sum(getattr(option, quantity) for option in options)


def _undominated(options: Sequence[Option]) -> list[Option]:
    """From the fastest to the cheapest."""
    kept: list[Option] = []
    for option in sorted(options, key=lambda option: (option.seconds, option.cost, option.jobs)):
        if option.cost < (kept[-1].cost if kept else math.inf):
            kept.append(option)
    return kept


def _solve(
    stages: Mapping[str, Sequence[Option]], goal: str, limited: str, limit: float
) -> list[Option]:
    options = [option for each in stages.values() for option in each]
    stage_of = np.repeat(range(len(stages)), [len(each) for each in stages.values()])

    def scaled(quantity: str, unit: float) -> Array:
        """The solver's tolerances are absolute."""
        return np.array([getattr(option, quantity) for option in options]) * SCALE / unit

    solution = scipy.optimize.milp(
        scaled(goal, max(getattr(option, goal) for option in options) or 1),
        integrality=1,
        bounds=(0, 1),
        constraints=[
            (np.equal.outer(range(len(stages)), stage_of), 1, 1),
            (scaled(limited, limit), 0, SCALE),
        ],
        options={"mip_rel_gap": 0},
    )
    if not solution.success:
        raise RuntimeError(f"HiGHS found no plan, though there is one: {solution.message}")
    return [option for option, taken in zip(options, solution.x, strict=True) if taken > 0.5]
