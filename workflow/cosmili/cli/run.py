"""`cosmili run`: Snakemake in this process, with the project's config and our progress lines."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from cosmili.cli.project import own_config
from cosmili.config.reading import read_yaml
from cosmili.pipeline import launch  # noqa: F401  (imported before the fork, for the jobs too)
from cosmili.pipeline.engine import run_snakemake
from cosmili.pipeline.local_jobs import fork_spare
from cosmili.pipeline.places import workflow_folder
from cosmili.simulators.own.starting import can_fork
from cosmili.storage.permissions import check_writable

CONFIG_FLAGS = ("--configfile", "--configfiles")
DRY_RUN = r"--dry|-n"
SNAKEMAKES_OWN_OUTPUT = rf"{DRY_RUN}|--verbose|--logger|--print|--debug|-p"  # flags that ask for it
CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def run_workflow(given: Sequence[str]) -> None:
    arguments = snakemake_arguments(given)
    if can_fork() and not any(re.match(DRY_RUN, argument) for argument in arguments):
        fork_spare()
    run_snakemake(arguments)


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    arguments, configs = _without_configs(given)
    following = dict(pairwise(arguments))
    elsewhere = {"-d", "--directory"} & set(arguments)
    for config in configs or ([] if elsewhere else [own_config()]):
        read_yaml(config)  # Snakemake would not say where the YAML is broken
    if not elsewhere:
        check_writable(Path(".snakemake"))
    if name := following.get("--profile"):
        places = (Path(name), Path("profiles", name), workflow_folder() / "profiles" / name)
        found = next((str(place.resolve()) for place in places if place.is_dir()), name)
        arguments[arguments.index("--profile") + 1] = found
    elif not any(re.match(r"--cores|--jobs|-[cj]", argument) for argument in arguments):
        arguments += ["--cores", "all"]
    if not any(re.match(SNAKEMAKES_OWN_OUTPUT, argument) for argument in arguments):
        arguments += ["--logger", "cosmili"]
    return [
        "-s",
        str(workflow_folder() / "Snakefile"),
        *arguments,
        *(["--configfile", *map(str, configs)] if configs else []),
    ]


def _without_configs(given: Sequence[str]) -> tuple[list[str], list[Path]]:
    """Snakemake would heed only the last `--configfile`, and take a target after it for a file."""
    arguments, configs, previous = [], [], ""
    for part in (part for argument in given for part in _split_option(argument)):
        if previous in CONFIG_FLAGS or (previous == "file" and part.endswith(CONFIG_SUFFIXES)):
            configs.append(Path(part))
            previous = "file"
        elif (previous := part) not in CONFIG_FLAGS:
            arguments.append(part)
    return arguments, configs


def _split_option(argument: str) -> list[str]:
    flag, equals, value = argument.partition("=")
    return [flag, value] if equals and flag in ("--profile", *CONFIG_FLAGS) else [argument]
