"""A trial of the simulator, and what the whole run will cost."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from cosmili.boltzmann.options import Power
from cosmili.boltzmann.stored import read_about
from cosmili.config.analysis import Analysis
from cosmili.config.checks import check_analysis
from cosmili.config.data import check_shape
from cosmili.config.emulators import impossible_share
from cosmili.config.pretraining import cheap_suite
from cosmili.config.readings import describe_files
from cosmili.core.arrays import Array
from cosmili.core.errors import naming
from cosmili.core.parts import Layout
from cosmili.core.progress import duration
from cosmili.core.sections import found_in
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.planning.pilots import Trial, try_simulator
from cosmili.problem.observer import Observer
from cosmili.problem.simulations import CheapImported, Imported, check_same_shape
from cosmili.problem.suite import Suite
from cosmili.simulators.options import SimulatorOptions
from cosmili.tasks.prerequisites import FIT
from cosmili.tasks.source import Source
from cosmili.tasks.task import run_here
from cosmili.tasks.trial import try_contract

SUITE_ROWS = 8


def check_project(graph: Graph) -> Iterator[str]:
    analysis = graph.analysis
    run_here([task for task in graph.shared.prerequisites if task.stage is not FIT])
    check_analysis(analysis)
    yield f"parameters    {', '.join(analysis.prior.free_names)}"
    yield f"methods       {', '.join(analysis.methods)}"
    yield from (f"read          {line}" for line in describe_files(analysis))
    for probe in analysis.probes:
        if probe.label or probe.options.parameters:
            given = (n if n == e else f"{n} = {e}" for n, e in probe.inputs.expressions.items())
            yield f"model         {probe.label or 'it'} takes {', '.join(given)}"
    powers = {power.emulator: power for power in found_in(analysis, Power)}.values()
    yield from (f"emulator      {_emulator(power)}" for power in powers)
    if share := impossible_share(analysis.simulator, analysis.prior_section):
        yield f"left out      {share:.1%} of the prior, where w0 + wa ≥ 0 or a density is negative"
    if not all(power.path.exists() for power in powers):
        yield "The config is ready to run. The simulator can be timed once it has its emulator."
        return
    if isinstance(analysis.simulations, Imported):
        suite = Suite(analysis.simulations, analysis.training_prior, analysis.unstored or ())
        yield f"simulations   {len(suite.rows):,} of {len(suite.theta):,} rows lie within the prior"
        if suite.grouped:
            yield f"groups        those rows come from {suite.simulations:,} simulations"
        x, layout = suite.first_rows(analysis.data_plan.unstored, SUITE_ROWS)
        yield from _data(analysis, analysis.simulator, layout, x)
    else:
        layout = yield from _simulations(graph)
    if crossed := [label for label, each in graph.estimators.items() if each.folds > 1]:
        folds = graph.shared.folds
        yield f"calibration   by cross-validation in {folds} folds, for {', '.join(crossed)}"
    if graph.shared.cheap:
        with naming("pretraining", always=True):
            yield from _pretraining(graph, graph.shared.cheap, layout)
    yield "The config is ready to run."


def _emulator(power: Power) -> str:
    if not power.path.exists():
        return f"to be fitted to at least {power.first_runs} runs of CAMB, of some seconds each"
    about = read_about(power.path)
    return f"{power.path}, from {about['runs']} runs of CAMB, with an error of {about['error']:.2%}"


def _simulations(graph: Graph) -> Generator[str, None, Layout]:
    """Returns their layout."""
    analysis, timed = graph.analysis, any(m.needs_likelihood for m in graph.analysis.listed)
    trial, simulator, notes = _try(graph.shared, likelihood=timed)
    yield from (f"simulator     {note}" for note in notes)
    yield from _data(analysis, simulator, trial.layout, trial.x)
    yield f"failures      {_failures(trial)}"
    observations = len(analysis.observations)
    used = sum(analysis.counts) + sum(
        method.design_size + observations * method.simulations_per_observation
        for method in analysis.sources
    )
    stored = used + sum(task.part["rows"].size for task in graph.held_out_shards)
    total = stored + analysis.replicas * len(analysis.predicted) * observations
    size = stored * (trial.row_bytes + 8 * (len(analysis.names) + 1))
    yield f"simulations   {total:,}, of which {total - used:,} for the diagnostics"
    yield f"time          {duration(trial.row_seconds * total)} to simulate them on this machine"
    yield f"disk          {size / 1e6:,.1f} MB"
    return trial.layout


def _data(
    analysis: Analysis, simulator: SimulatorOptions | None, layout: Layout, x: Array
) -> Iterator[str]:
    """Every statistic is tried on the simulations `x`, and on each observation."""
    observer = Observer.of(analysis.data_plan, layout, simulator)
    observer.try_statistics(x)
    check_shape(analysis, observer.shapes)
    for name, observation in analysis.observations.items():
        with naming(f"observations.{name}"):
            parts = {} if observation.is_mock else observer.measured(observer.read(observation))
            for method in analysis.involved if parts else ():
                observer.check(method.recipe, parts)
    yield f"data shape    {layout}"
    if gone := analysis.data_plan.remade or analysis.data_plan.unstored:
        again = ", but made again where needed" * bool(analysis.data_plan.remade)
        yield f"unstored      {', '.join(gone.dropped)}{again}"
    for method in analysis.listed if any(method.recipe for method in analysis.listed) else ():
        yield f"seen by       {method.label}: {observer.shapes.seen_by(method.recipe)}"


def _pretraining(graph: Graph, cheap: Source, layout: Layout) -> Iterator[str]:
    if isinstance(cheap.simulations, CheapImported):
        suite = cheap_suite(graph.analysis, cheap.simulations)
        has, lines = suite.names, list[str]()
        yield f"pretraining   {len(suite.rows):,} of {len(suite.theta):,} rows lie within the prior"
    else:
        (trial, _, lines), has, count = _try(cheap), cheap.prior.names, sum(cheap.counts)
        check_same_shape(trial.layout, layout)
        size = count * (trial.row_bytes + 8 * (len(has) + 1))
        cost = f"{duration(trial.row_seconds * count)} on this machine, {size / 1e6:,.1f} MB"
        yield f"pretraining   {count:,} simulations: {cost}"
        lines.append(f"failures: {_failures(trial)}")
    lacks = [name for name in graph.analysis.free_names if name not in has]
    lines.append(f"it lacks {', '.join(lacks) or 'no parameter'}")
    yield from (f"              {line}" for line in lines)


def _try(source: Source, *, likelihood: bool = False) -> tuple[Trial, SimulatorOptions, list[str]]:
    """Also the simulator as its contract's trial has adapted it, and what that found."""
    model, simulator = source.model(*["log_likelihood"] * likelihood), source.simulator
    prior, seed, notes = source.prior.build(), source.problem.seed, list[str]()
    assert simulator
    if task := source.trial:
        untried, alone = task.call.given["model"].value, task.call.given["one_at_a_time"]
        habits, found = try_contract(untried, prior, seed, one_at_a_time=alone)
        notes += found or ["its rows are independent, and their seeds repeat them"]
        options = model.options.adapted(habits, 1 if alone else None)
        model, simulator = replace(model, options=options, trial=None), simulator.adapted(habits)
    model = replace(model, recipe=source.plan.remade)
    return try_simulator(model, prior, seed, likelihood=likelihood), simulator, notes


def _failures(trial: Trial) -> str:
    tried = len(trial.x) + trial.failed
    return f"{trial.failed} of {tried:,}. {trial.first_failure}".removesuffix(". ")
