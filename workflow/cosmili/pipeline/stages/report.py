"""report.html, one self-contained page, and the tables of constraints."""

import base64
import platform
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from cosmili import __version__
from cosmili.problem.observer import Shapes
from cosmili.report import tables
from cosmili.report.maps import map_pictures
from cosmili.report.style import drawable
from cosmili.statistics.recipe import Recipe
from cosmili.storage.atomic import published, read_history, read_json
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
    rows: list[tuple[str, str, str, str]],
    citations: Mapping[str, list[str]],
    labels: Mapping[str, str],
    observations: Path,
    blinding: list[str],
    recipes: Mapping[str, Recipe | None],
    config: dict[str, Any],
    files_read: Callable[[], list[str]],
    usage: tuple[Path, Sequence[Task]],
) -> None:
    """`figures` are by observation, or "" for the others, and then by name."""
    results, shapes = read_json(summary), Shapes.read(observations)
    templates = Environment(
        loader=PackageLoader("cosmili.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html").render(
        summary=results,
        figures={name: each for name, each in figures.items() if name},
        overviews=figures.get("", {}),
        choices={
            label: read_history(each[0]).get("choices", []) for label, each in members.items()
        },
        seen={label: shapes.seen_by(each) for label, each in recipes.items() if shapes.named},
        pictures=[
            (name, *picture)
            for name in list(filter(None, figures))[:PICTURED_OBSERVATIONS]
            for picture in map_pictures(observations / shapes.file_of(name)).items()
        ],
        blinding=blinding,
        method_rows=rows,
        citations=citations,
        tables=tables,
        image=_data_address,
        files_read=files_read(),
        usage=_usage(*usage),
        seed=config["seed"],
        config=yaml.dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True),
        versions={"cosmili": __version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )
    texts = {
        "report.html": page,
        "constraints.csv": tables.csv_table(results["observations"]),
        "constraints.tex": tables.latex_table(results["observations"], drawable(labels)),
    }
    with published(output) as draft:
        draft.mkdir()
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")


def _data_address(png: Path | bytes) -> str:
    content = png if isinstance(png, bytes) else png.read_bytes()
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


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
