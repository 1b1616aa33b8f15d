"""A project folder: starting one, and reading its config."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cosmili.core.errors import InputError, suggestion
from cosmili.pipeline.places import DEFAULT_CONFIG, workflow_folder

if TYPE_CHECKING:
    from cosmili.pipeline.graph import Graph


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


def open_project(configfiles: Sequence[Path] | None) -> "Graph":
    from cosmili.config.reading import read_configs
    from cosmili.pipeline.launch import open_graph

    paths = configfiles or [own_config()]
    return open_graph(read_configs(paths), paths[0].parent)[0]


def own_config() -> Path:
    if not DEFAULT_CONFIG.exists():
        raise InputError(
            f"there is no {DEFAULT_CONFIG} here. Give --configfile FILE, or start a project with "
            "`cosmili init FOLDER`."
        )
    return DEFAULT_CONFIG
