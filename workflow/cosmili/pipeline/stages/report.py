"""report.html, one self-contained page, and the files for a paper."""

import platform
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cosmili import __version__
from cosmili.core.parts import Layout
from cosmili.problem.shapes import Shapes
from cosmili.report.account import Ingredient, MethodNote, Used
from cosmili.report.maps import map_pictures
from cosmili.report.page import Report, Shown
from cosmili.statistics.recipe import Recipe
from cosmili.storage.atomic import published, read_history, read_json
from cosmili.storage.sets import SimulationSet
from cosmili.tasks.task import Task

PICTURED_OBSERVATIONS = 4
LIBRARIES = (
    "snakemake",
    "jax",
    "jax-cosmo",
    "torch",
    "zuko",
    "sbi",
    "numpy",
    "scipy",
    "zarr",
    "getdist",
)


def write_report(
    output: Path,
    *,
    summary: Path,
    figures: Mapping[str, Mapping[str, Mapping[str, Any]]],
    members: Mapping[str, list[Path]],
    methods: Mapping[str, MethodNote],
    ingredients: Mapping[str, Ingredient],
    resolvers: Mapping[str, Callable[[Layout, Mapping[str, Any]], dict[str, str]]],
    simulations: Mapping[str, list[list[list[Path]]]],
    labels: Mapping[str, str],
    observations: Path,
    blinding: list[str],
    recipes: Mapping[str, Recipe | None],
    config: dict[str, Any],
    files_read: Callable[[], list[str]],
    usage: tuple[Path, Sequence[Task]],
) -> None:
    """`figures` are by observation, or "" for the others, and then by name.

    `simulations` has, for each method and each of some observations, the sets that it rests on.
    """
    results, shapes = read_json(summary), Shapes.read(observations)
    first = next(iter(results["observations"].values()))
    seen = {label: shapes.seen_by(recipe) for label, recipe in recipes.items()}
    report = Report(
        summary=results,
        methods=methods,
        labels=labels,
        config=config,
        versions={"cosmili": __version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        ingredients=ingredients,
        used={label: list(map(_used, sets)) for label, sets in simulations.items()},
        choices={
            label: read_history(each[0]).get("choices", []) for label, each in members.items()
        },
        figures={
            observation: {name: Shown(**each) for name, each in own.items()}
            for observation, own in figures.items()
        },
        resolved={
            label: resolvers[label](layout, first[label]["diagnostics"])
            for label, layout in seen.items()
            if layout
        },
        seen=seen if shapes.named else {},
        pictures=[
            (name, Shown(picture, caption))
            for name in list(filter(None, figures))[:PICTURED_OBSERVATIONS]
            for caption, picture in map_pictures(observations / shapes.file_of(name)).items()
        ],
        blinding=blinding,
        files_read=files_read(),
        usage=_usage(*usage),
    )
    with published(output) as draft:
        draft.mkdir()
        for name, text in report.texts().items():
            (draft / name).write_text(text, encoding="utf-8")


def _used(sets: Sequence[list[Path]]) -> Used:
    opened = list(map(SimulationSet, sets))
    count = sum(map(len, opened))
    return Used(count - sum(each.failed for each in opened), count)


def _usage(logs: Path, tasks: Sequence[Task]) -> dict[str, dict[str, Any]]:
    """Time and memory by rule, of the jobs behind the current results, whichever run made them."""
    made, by_rule = {str(task.path) for task in tasks}, defaultdict(list)
    for record in sorted(map(read_json, logs.rglob("*.usage")), key=lambda r: r.get("started", 0)):
        if record.get("output") in made:
            by_rule[record["rule"]].append(record)
    return {
        rule: {
            "jobs": len(jobs),
            "wall_seconds": sum(job["wall_seconds"] for job in jobs),
            "cpu_seconds": sum(job["cpu_seconds"] for job in jobs),
            "peak_mb": max(job["peak_mb"] for job in jobs),
        }
        for rule, jobs in by_rule.items()
    }
