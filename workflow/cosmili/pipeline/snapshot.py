"""All that a job knows of its run. Editing the config meanwhile therefore changes nothing."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from cosmili.config.analysis import Analysis
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.history import results_folder
from cosmili.pipeline.planning.site import Site
from cosmili.pipeline.targets import Targets
from cosmili.tasks.source import Stored

SNAPSHOT = "snapshot"


def freeze(targets: Targets) -> dict[str, str]:
    """As Snakemake's `config`."""
    graph = targets.graph
    content = {
        "analysis": graph.analysis.model_dump(mode="json"),
        "aliases": graph.shared.stored.aliases,
        "blinding": graph.shared.stored.blinding,
        "shard_size": graph.shared.planned_shard_size,
        "independent": graph.shared.independent,
        "site": targets.site.model_dump(mode="json"),
    }
    return {SNAPSHOT: json.dumps(content)}


def thaw(config: Mapping[str, Any]) -> Targets:
    return _thawed(config[SNAPSHOT])


@cache  # so that a job inherits the tasks from the process that it is forked from
def _thawed(snapshot: str) -> Targets:
    content = json.loads(snapshot)
    analysis = Analysis.model_validate(content["analysis"])
    stored = Stored(results_folder(analysis), content["aliases"], {}, content["blinding"])
    graph = Graph(analysis, stored, content["shard_size"], content["independent"])
    return Targets(graph, Site.model_validate(content["site"]))
