"""The conda environment of an external command."""

import os
import shutil
import subprocess
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.readers.downloads import DOWNLOAD_FOLDER
from cosmili.readers.files import DataFile


def environment_folder(file: DataFile) -> Path:
    return DOWNLOAD_FOLDER / "environments" / file.sha256[:12]


def conda_program() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if found := shutil.which(name):
            return found
    raise InputError("simulator.conda needs micromamba, mamba or conda on the PATH.")


def build_environment(file: DataFile, folder: Path) -> None:
    prefix = folder.resolve()
    _conda("env", "create", "--yes", "--quiet", "--prefix", prefix, "--file", file.verified())


def environment_variables(file: DataFile) -> dict[str, str]:
    """The variables of the activated environment. `conda run` is too slow to use for every row."""
    printed = _conda("run", "--prefix", environment_folder(file).resolve(), "env", "-0")
    entries = (entry.partition("=") for entry in printed.split("\0"))
    return {name: value for name, equals, value in entries if equals}


def _conda(*arguments: str | Path) -> str:
    result = subprocess.run([conda_program(), *arguments], capture_output=True, check=False)
    if result.returncode:
        raise InputError(f"simulator.conda: {os.fsdecode(result.stderr or result.stdout).strip()}")
    return os.fsdecode(result.stdout)
