"""The pilots that a plan rests on, and the settings that it holds for."""

from dataclasses import replace

from cosmili.core.keys import digest
from cosmili.pipeline.graph import STAGES, Graph
from cosmili.pipeline.planning.site import Site
from cosmili.problem.simulations import Imported
from cosmili.tasks.task import Input, Runs, Stage, Task

PLAN = "plan.yaml"
SIMULATOR = Stage(
    f"{STAGES}.pilot:pilot_simulator", "pilots/{key}/simulate-{partition}.npz", Runs.SIMULATOR_PILOT
)
CHEAP_SIMULATOR = replace(
    SIMULATOR,
    output="pilots/{key}/pretraining-{partition}.npz",
    rule="pilot_pretraining",
    for_pretraining=True,
)
TRAINING = Stage(
    f"{STAGES}.pilot:pilot_training", "pilots/{key}/train-{partition}.npz", Runs.TRAINING_PILOT
)


def pilots(graph: Graph, site: Site) -> dict[str, dict[str, Task]]:
    """By stage and partition, for the stages that this analysis has."""
    analysis, shared, found = graph.analysis, graph.shared, {}
    given = {"prior": analysis.training_section, "seed": analysis.seed}
    if analysis.simulator:
        timed = any(method.needs_likelihood for method in analysis.listed)
        model = replace(shared.model(*["log_likelihood"] * timed), recipe=shared.plan.remade)
        simulator = {"model": model, "likelihood": timed}
        found["simulate"] = {
            name: shared.task(SIMULATOR, given | simulator, partition=name)
            for name in site.for_simulator(analysis.simulator)
        }
    if (cheap := shared.cheap) and cheap.simulator:
        model = replace(cheap.model(), recipe=cheap.plan.remade)
        simulator = {"model": model, "prior": cheap.prior, "likelihood": False}
        found["pretraining"] = {
            name: cheap.task(CHEAP_SIMULATOR, given | simulator, partition=name)
            for name in site.for_simulator(cheap.simulator)
        }
    if graph.estimators:
        sample: Input = (
            shared.training_set
            if isinstance(analysis.simulations, Imported)
            else next(iter(found["simulate"].values())).output
        )
        training = {
            "sample": sample,
            "count": sum(analysis.counts),
            "estimators": {label: each.settings for label, each in graph.estimators.items()},
            "recipes": {method.label: method.recipe for method in analysis.sources},
            "pretraining": cheap and (sum(cheap.counts) or cheap.whole_set),
            "draws": [analysis.draws, analysis.diagnostics.draws],
        }
        found["train"] = {
            name: shared.task(TRAINING, given | training, partition=name)
            for name in site.partitions
        }
    return found


def plan_key(graph: Graph) -> str:
    """What decides the time and memory of the jobs, and the goal."""
    analysis = graph.analysis
    work = [[m.name, m.options.canonical()] for m in (*analysis.listed, *analysis.sources)]
    goal = analysis.canonical(include={"plan", "gpu"})
    sources = filter(None, [graph.shared, graph.shared.cheap])
    sets = [[each.training_key, each.simulator_key, each.counts] for each in sources]
    return digest(sets, graph.shared.folds, work, goal)
