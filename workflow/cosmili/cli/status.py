"""How far an analysis has come."""

from cosmili.cli.clean import describe_sets
from cosmili.pipeline.graph import Graph, tasks_of
from cosmili.pipeline.sets import left_behind
from cosmili.report.tables import terminal_table
from cosmili.storage.atomic import read_json


def describe_status(graph: Graph) -> str:
    posteriors = [task for tasks in graph.posteriors.values() for task in tasks]
    rounds = [shards for shards in graph.shard_sets if "observation" in shards.provenance]
    members = [task for each in graph.estimators.values() for task in each.members]
    others = {*posteriors, *members, graph.shared.observations, *tasks_of(graph.shard_sets)}
    stages = {
        "shards": tasks_of(graph.designs),
        "pretraining": tasks_of(filter(None, [graph.pretraining_set])),
        "estimators": members,
        "rounds": tasks_of(rounds),
        "posteriors": posteriors,
        "tests": [task for task in graph.summary.call.needs if task not in others],
    }
    lines = [
        f"{stage:<12}{sum(task.path.exists() for task in tasks)} of {len(tasks)}"
        for stage, tasks in stages.items()
        if tasks
    ]
    lines += describe_sets(left_behind(graph))
    if summary := read_json((graph.summary / "summary.json").value):
        lines.append(terminal_table(summary))
    else:
        lines.append("No verdicts yet for these settings. `cosmili run` goes on from here.")
    return "\n".join(lines)
