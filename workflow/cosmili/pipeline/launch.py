"""The start of a run: choosing and checking the config, and finding what is there already."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosmili.config.checks import check_analysis
from cosmili.config.data import check_shape
from cosmili.config.reading import merged, parse_analysis, read_configs
from cosmili.core.errors import InputError
from cosmili.pipeline.adjustments import advise_on_count, for_one_machine, planned
from cosmili.pipeline.edits import OnEdit, keep_simulations, take_choice
from cosmili.pipeline.engine import Engine
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.history import History, results_folder
from cosmili.pipeline.places import default_config
from cosmili.pipeline.planning.site import site_of
from cosmili.pipeline.profile import Profile
from cosmili.pipeline.rules import Rules
from cosmili.pipeline.run import JobRun, Run
from cosmili.pipeline.sets import borrowed_shards
from cosmili.pipeline.snapshot import SNAPSHOT, freeze, thaw
from cosmili.pipeline.targets import Targets
from cosmili.problem.shapes import SHAPES, Shapes


def open_workflow(workflow: Any, config: dict[str, Any]) -> Rules:
    """Replaces Snakemake's `config` by a resolved snapshot, which is all that any job sees."""
    # A large DAG has many objects that stay, which the collector would walk again and again.
    gc.set_threshold(50_000)
    with _one_message("Error"):
        Profile(engine := Engine(workflow))  # whose faults are not the config's
    if SNAPSHOT in config:
        return Rules(JobRun(engine, thaw(config)))
    files = engine.config_files or [default_config()]
    with _one_message(f"Error in {', '.join(file.name for file in files)}"):
        run = _open_run(engine, files)
        rules = Rules(run)
    config.clear()
    config |= freeze(run.targets)
    return rules


def open_graph(settings: dict[str, Any], folder: Path) -> tuple[Graph, History]:
    """Of a checked config, as it is written."""
    analysis = parse_analysis(settings, folder)
    check_analysis(analysis)
    try:
        history = History(results_folder(analysis))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    graph = history.open(analysis)
    _ = graph.designs, graph.pretraining_set  # refuses too many shards
    # Once the data are made, a method that is added later can be checked against them.
    if ((folder := graph.shared.observations.path) / SHAPES).exists():
        check_shape(analysis, Shapes.read(folder))
    return graph, history


def _open_run(engine: Engine, files: Sequence[Path]) -> Run:
    overrides = engine.overrides
    choice, kept_set = take_choice(overrides)
    settings = merged(read_configs(files), overrides)
    graph, history = open_graph(settings, files[0].parent)
    if choice is OnEdit.KEEP:
        graph, history = keep_simulations(graph, history, kept_set)
    if advise_on_count(graph, settings):
        choice = OnEdit.SIMULATE
    analysis, shard_size = planned(graph)
    if not engine.on_cluster:
        analysis = for_one_machine(analysis, engine.cores)
    graph = history.graph(analysis, borrowed_shards(graph), shard_size)
    return Run(engine, Targets(graph, site_of(engine, analysis)), history, choice)


@contextmanager
def _one_message(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"{title}: {error}")
