"""A project folder: starting one, reading its config, and running Snakemake in it."""

import re
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from cosmili.config.reading import read_configs, read_yaml
from cosmili.core.errors import InputError, suggestion
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.launch import open_graph
from cosmili.pipeline.places import DEFAULT_CONFIG, workflow_folder
from cosmili.storage.permissions import check_writable

CONFIG_FLAGS = ("--configfile", "--configfiles")
SNAKEMAKES_OWN_OUTPUT = r"--dry|--verbose|--logger|--print|--debug|-[np]"  # flags that ask for it
CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def examples() -> dict[str, Path]:
    paths = sorted((workflow_folder() / "config").glob("*.yaml"))
    return {"lensing" if path.name == DEFAULT_CONFIG.name else path.stem: path for path in paths}


def init_project(folder: Path, example: str) -> Path:
    """Returns the new config. The profile is copied too, since partitions are edited there."""
    if example not in examples():
        raise InputError(f"there is no example '{example}'. {suggestion(example, examples())}")
    source, config = examples()[example], folder / DEFAULT_CONFIG
    profile = Path("profiles", "slurm", "config.yaml")
    copies = {config: source, folder / profile: workflow_folder() / profile}
    for name in ("README.md", "keys.md", "schema.json", f"{source.stem}.py"):
        if source.with_name(name).exists():
            copies[config.with_name(name)] = source.with_name(name)
    if taken := next((target for target in copies if target.exists()), None):
        raise InputError(f"{taken} already exists. Choose another folder.")
    try:
        for target, original in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, target)
    except OSError as error:
        raise InputError(f"{folder} cannot be written to: {error.strerror}.") from None
    return config


def open_project(configfiles: Sequence[Path] | None) -> Graph:
    paths = configfiles or [_own_config()]
    return open_graph(read_configs(paths), paths[0].parent)[0]


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    arguments, configs = _without_configs(given)
    following = dict(pairwise(arguments))
    elsewhere = {"-d", "--directory"} & set(arguments)
    for config in configs or ([] if elsewhere else [_own_config()]):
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


def _own_config() -> Path:
    if not DEFAULT_CONFIG.exists():
        raise InputError(
            f"there is no {DEFAULT_CONFIG} here. Give --configfile FILE, or start a project with "
            "`cosmili init FOLDER`."
        )
    return DEFAULT_CONFIG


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
