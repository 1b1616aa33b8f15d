"""plan.yaml: how the rest of the run is best done, from the pilots and the site's limits."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import yaml

from cosmili.core.allocation import memory_to_hold
from cosmili.core.errors import InputError
from cosmili.core.progress import duration, tell
from cosmili.pipeline.edits import design_of
from cosmili.pipeline.graph import Graph, tasks_of
from cosmili.pipeline.planning.options import Queue, simulating, training
from cosmili.pipeline.planning.program import Option, choose, total
from cosmili.pipeline.planning.site import Site, cores_in, slurm_name
from cosmili.pipeline.planning.tasks import PLAN, pilots, plan_key
from cosmili.pipeline.stages.pilot import read_pilot
from cosmili.pipeline.targets import Targets
from cosmili.storage.atomic import published
from cosmili.tasks.task import Task

# Of the steps that run where Snakemake does: in all, and for each observation that has figures.
REPORT_SECONDS, PLOT_SECONDS = 5, 2
MAX_DATA_MB = 16_000


def write_plan(targets: Targets) -> None:
    graph, site = targets.graph, targets.site
    analysis, goal, path = graph.analysis, graph.analysis.plan, graph.root / PLAN
    ways = {"simulate": _simulating, "pretraining": _simulating_cheaply, "train": _training}
    stages = {
        stage: _options(graph, site, stage, measured, ways[stage])
        for stage, measured in pilots(graph, site).items()
    }
    closing = REPORT_SECONDS + PLOT_SECONDS * len(targets.presentation.plotted) / (site.cores or 2)
    stages["report"] = [Option(closing, 0, limit="its figures")]
    chosen = choose(stages, None if goal.deadline is None else 60 * goal.deadline, goal.budget)
    seconds, cost = (total(list(chosen.values()), what) for what in ("seconds", "cost"))
    plan = {
        "key": plan_key(graph),
        "predicted": {"seconds": round(seconds), "cost": float(f"{cost:.4g}")},
        "shard_size": chosen["simulate"].shard_size if "simulate" in chosen else None,
        "jobs": {
            stage: option.settings.model_dump(exclude_none=True)
            for stage, option in chosen.items()
            if stage != "report"
        },
    }
    if cheap := chosen.get("pretraining"):
        plan["pretraining_shard_size"] = cheap.shard_size
    lines = [_describe(stage, option) for stage, option in chosen.items()]
    lines.append(f"Predicted time {duration(seconds)}, and cost {cost:.3g}.")
    sequential = [method.label for method in analysis.sources if method.simulations_per_observation]
    lines += [f"The rounds of {label} come on top of that." for label in sequential]
    lines += [
        f"{name} was left out: a GPU partition needs --profile slurm, and gpu not set to false."
        for name in goal.partitions
        if name not in site.partitions
    ]
    with published(path) as draft:
        comments = "".join(f"# {line}\n" for line in lines)
        draft.write_text(comments + yaml.safe_dump(plan, sort_keys=False))
    tell("\n".join([*lines, f"The next run follows {path}."]))


def _options(
    graph: Graph,
    site: Site,
    stage: str,
    measured: Mapping[str, Task],
    ways: Callable[[Graph, Queue, Any], Iterator[Option]],
) -> list[Option]:
    options: list[Option] = []
    refusals = []
    for name, pilot in measured.items():
        found, limits = read_pilot(pilot.path), site.partitions[name]
        if cores := site.cores or cores_in(name):
            slots = min(max(cores // found["threads"], 1), limits.max_jobs)
            limits = limits.model_copy(update={"max_jobs": slots})
        costs = found["threads"], found["startup"], found["peak_mb"]
        queue = Queue(slurm_name(name), limits, site.on_cluster, *costs)
        try:
            options += ways(graph, queue, found)
            refusals.append(f"{queue.key}.max_time: it would need too many jobs.")
        except InputError as error:
            refusals.append(str(error))
    if not options:
        what = "simulate for pretraining" if stage == "pretraining" else stage
        raise InputError(f"no partition can {what}. {' '.join(refusals)}")
    return options


def _simulating(graph: Graph, queue: Queue, found: Any) -> Iterator[Option]:
    analysis, left = graph.analysis, _rows_left([*tasks_of(graph.designs), *graph.held_out_shards])
    assert analysis.simulator
    each = [analysis.replicas * found["row"]] * len(analysis.predicted)
    each += [
        m.likelihood_calls * found["likelihood"] for m in analysis.listed if m.likelihood_calls
    ]
    later = [seconds * len(batch) for seconds in each for batch in graph.shared.batches]
    unit = analysis.simulator.block_rows * queue.threads
    mocks = sum(each.is_mock for each in analysis.observations.values())
    first = max(mocks, 1) * queue.threads * found["row"]  # every job waits for the data
    for option in simulating(queue, found["row"], left, later, unit):
        seconds, cost = option.seconds + queue.elapsed(first), option.cost + queue.cost(1, first)
        yield replace(option, seconds=seconds, cost=cost)


def _simulating_cheaply(graph: Graph, queue: Queue, found: Any) -> Iterator[Option]:
    cheap = graph.shared.cheap
    assert cheap
    assert cheap.simulator
    unit = cheap.simulator.block_rows * queue.threads
    return simulating(queue, found["row"], _rows_left(cheap.whole_set.tasks), [], unit)


def _rows_left(shards: Iterable[Task]) -> list[int]:
    """In each design."""
    left = Counter[str]()
    for task in shards:
        if "rows" in task.part and not task.path.exists():
            left[design_of(task)] += task.part["rows"].size
    return list(left.values())


def _training(graph: Graph, queue: Queue, found: Any) -> Iterator[Option]:
    members, later, diagnostics = [], [], graph.analysis.diagnostics
    for label, estimators in graph.estimators.items():
        trains, pretrains, samples, tests = found["seconds"][label]
        folds, tested = estimators.folds, diagnostics.held_out_of(found["rows"])
        if folds > 1:
            tested = min(graph.shared.independent, diagnostics.most_tested)
        left = [task for task in estimators.members if not task.path.exists()]
        members += [
            (pretrains + folds * trains) * (1 + (t.call.given["others"] or 0)) for t in left
        ]
        # A sampler asks the network of every fold, but a test only the one that never saw its row.
        asked = 1 if estimators.settings.learns_posterior else folds
        later += [asked * samples * len(batch) for batch in graph.shared.batches]
        if label in graph.evidence:
            later.append(tests * tested)
    return training(queue, members, later, min(memory_to_hold(found["values"]) / 1e6, MAX_DATA_MB))


def _describe(stage: str, option: Option) -> str:
    settings, line = option.settings, f"{stage:<11}{duration(option.seconds):>13}"
    if option.jobs:
        line += f"   {option.jobs:,} job{'s' * (option.jobs > 1)}"
        line += f" of {option.shard_size:,} rows" if option.shard_size else ""
        line += f" on {settings.partition}" if settings.partition else ""
        line += f", {settings.at_once} at once, with {settings.mem_mb:,} MB"
        line += f" and {settings.runtime:,} minutes each"
    return line
