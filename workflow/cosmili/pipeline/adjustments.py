"""What a run adds to the config, or asks of it, given the machine and the results so far."""

import sys
from pathlib import Path
from typing import Any

from cosmili.config.analysis import Analysis
from cosmili.config.reading import merged, parse_analysis, read_yaml
from cosmili.core.errors import InputError
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.planning.tasks import PLAN, plan_key
from cosmili.pipeline.sets import reusable_counts
from cosmili.problem.simulations import Designs
from cosmili.simulators.own.options import own_in
from cosmili.tasks.shard_sizes import CHEAP_SHARD_SIZE, MAX_SHARD_SIZE


def advise_on_count(graph: Graph, settings: dict[str, Any]) -> bool:
    """Stops a costly simulator, unless the count is written as a list, and so is meant.

    Returns whether the user has in that way asked for a new set.
    """
    simulator = graph.analysis.simulator
    if not (simulator and (counts := reusable_counts(graph))):
        return False
    advice = f"simulations.count: write {counts} to keep the simulations that are finished."
    meant = isinstance(_entry(_entry(settings, "simulations"), "count"), list)
    if not (simulator.cheap or meant):
        raise InputError(f"{advice} To start a new set instead, write [{sum(counts)}].")
    print(f"{advice} As it stands, they are not used.", file=sys.stderr)
    return meant and len(graph.analysis.counts) == 1


def for_one_machine(analysis: Analysis, cores: int) -> Analysis:
    """More shards than can run at once would only add starts."""
    changes: dict[str, Any] = {}
    for stage, simulator, simulations in (
        ("simulate", analysis.simulator, analysis.simulations),
        ("pretraining", analysis.cheap_simulator, analysis.pretraining),
    ):
        if own := own_in(simulator):  # whose job takes all the cores, unless told not to
            if not (
                any(each.resources.threads for each in own) or getattr(analysis.jobs, stage).threads
            ):
                changes = merged(changes, {"jobs": {stage: {"at_once": 1}}})
        elif simulator and isinstance(simulations, Designs) and not simulations.shard_size:
            size = max(-(-max(simulations.count) // cores), CHEAP_SHARD_SIZE * simulator.cheap)
            changes[simulations.key] = {"shard_size": min(size, MAX_SHARD_SIZE)}
    return _changed(analysis, changes) if changes else analysis


def planned(graph: Graph) -> tuple[Analysis, int | None]:
    """With the jobs and the shard size of plan.yaml. The config's own `jobs` go before them."""
    analysis, path = graph.analysis, graph.root / PLAN
    if not path.exists():
        return analysis, None
    if (plan := read_yaml(path)).get("key") != plan_key(graph):
        print(f"{path} is for other settings, so it is not followed.", file=sys.stderr)
        return analysis, None
    print(f"Following {path}.", file=sys.stderr)
    jobs = merged(plan.get("jobs"), analysis.jobs.model_dump(exclude_none=True))
    changes = {"jobs": jobs}
    if analysis.cheap_simulator and (size := plan.get("pretraining_shard_size")):
        changes["pretraining"] = {"shard_size": size}
    return _changed(analysis, changes), plan.get("shard_size")


def _changed(analysis: Analysis, changes: dict[str, Any]) -> Analysis:
    return parse_analysis(merged(analysis.model_dump(mode="json"), changes), Path())


def _entry(settings: dict[str, Any], name: str) -> Any:
    return next(value for key, value in settings.items() if key.lower() == name)
