"""Files that a config names, pinned by their content."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, model_validator

from cosmili.core.errors import InputError
from cosmili.core.sections import Pinned, found_in
from cosmili.readers.downloads import DOWNLOAD_FOLDER, find_download
from cosmili.storage.hashes import file_sha256


class ConfigText(str):
    """Text that knows the folder of its config file, since a run may merge several."""

    folder: Path


def config_folder(given: Any, info: ValidationInfo) -> Path:
    """The folder that a path within `given` is relative to: that of its config file."""
    if isinstance(given, ConfigText):
        return given.folder
    return (info.context or {}).get("folder", Path.cwd())


def config_path(text: str | Path, folder: Path) -> Path:
    return (folder / Path(text).expanduser()).resolve()


class DataFile(Pinned):
    """A path relative to the config, or `{download: NAME}` for a public survey file."""

    written_as = {"type": ["string", "object"], "required": ["download"]}

    path: Path
    sha256: str
    download: str | None = None
    # Release 0.1.0 took other numbers from it, so what was made from those must not be found.
    revised: bool = False

    @model_validator(mode="before")
    @classmethod
    def _pin(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str | Path):
            path = config_path(given, config_folder(given, info))
            if not (path.is_file() or (path.is_dir() and ".zarr" in str(path))):
                raise InputError(f"there is no file {path}. Paths are relative to the config file.")
            if not os.access(path, os.R_OK):
                raise InputError(f"{path} cannot be read: permission denied.")
            return cls._describe(path)
        if isinstance(given, dict) and "download" in given and "sha256" not in given:
            download = find_download(str(given["download"]))
            return {**given, "path": DOWNLOAD_FOLDER / download.name, "sha256": download.sha256}
        return given

    @classmethod
    def _describe(cls, path: Path) -> dict[str, Any]:
        return {"path": path, "sha256": file_sha256(path)}

    def by_content(self) -> str:
        return f"{self.sha256}-revised" if self.revised else self.sha256

    def by_name(self) -> str:
        return self.download or self.path.name

    @property
    def pending(self) -> bool:
        """Whether the download rule has yet to fetch it."""
        return self.download is not None and not self.path.exists()

    def unchanged(self) -> bool:
        return file_sha256(self.path) == self.sha256

    def verified(self) -> Path:
        """The path, once the content is known to be what the run started with."""
        if not (self.path.exists() and self.unchanged()):
            fix = "Delete it and run again." if self.download else "Run again to use the new one."
            raise InputError(f"{self.path} is not the file that this run started with. {fix}")
        return self.path


def files_in(value: Any) -> Iterator[DataFile]:
    """Every file named anywhere within a section."""
    return found_in(value, DataFile)


def awaits_download(value: Any) -> bool:
    """Whether any file named within a section has yet to be downloaded."""
    return any(file.pending for file in files_in(value))
