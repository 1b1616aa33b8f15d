"""Where the config finds an array: in one file, or in one file per simulation."""

import glob
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Discriminator,
    Tag,
    ValidationInfo,
    model_validator,
)

from cosmili.core.errors import InputError
from cosmili.core.parts import missing_part, part_name
from cosmili.core.sections import Pinned, Section
from cosmili.readers.files import DataFile, config_folder, config_path
from cosmili.storage.hashes import files_sha256

ROW = re.compile(r"\{(?:row|i)?(?::0?\d*d?)?\}")


def split_key(text: str) -> tuple[str, str | None]:
    """`FILE:NAME` as the file and the name of an array in it, which may be None."""
    found = re.fullmatch(r"(.*\.(?:npz|h5|hdf5?|zarr|fits)):(.+)", text, flags=re.IGNORECASE)
    return (found[1], found[2]) if found else (text, None)


class ArrayFile(Section):
    """`FILE`, or `FILE:NAME` for one array of an .npz, HDF5, zarr or FITS file."""

    written_as = DataFile.written_as

    file: DataFile
    key: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str):
            file, key = split_key(given)
            return {"file": config_path(file, config_folder(given, info)), "key": key}
        return {"file": given} if isinstance(given, dict) and "file" not in given else given


class RowFiles(Pinned):
    """A path with {row} for each simulation's number, counted from 0 or 1, with any padding."""

    written_as = {"type": "string"}

    folder: Path
    pattern: str
    key: str | None = None
    sha256: str

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        (pattern, key), folder = split_key(given), config_folder(given, info)
        sha256 = files_sha256(_numbered_files(folder, pattern))
        return {"folder": folder, "pattern": pattern, "key": key, "sha256": sha256}

    def by_content(self) -> dict[str, Any]:
        return {"key": self.key, "sha256": self.sha256}

    def by_name(self) -> str:
        return Path(self.pattern).name

    def paths(self) -> list[Path]:
        return _numbered_files(self.folder, self.pattern)

    def verified(self) -> list[Path]:
        if files_sha256(paths := self.paths()) != self.sha256:
            raise InputError(f"the files {self.pattern} changed since this run started. Run again.")
        return paths


def _numbered_files(folder: Path, pattern: str) -> list[Path]:
    pieces = ROW.split(str(Path(pattern).expanduser()))
    number = re.compile(r"(\d+)".join(map(re.escape, pieces)))
    names = glob.glob("*".join(map(glob.escape, pieces)), root_dir=folder)  # noqa: PTH207
    found = sorted((int(m[1]), name) for name in names if (m := number.fullmatch(name)))
    if not found:
        raise InputError(f"no file matches {folder / pattern}.")
    for expected, (row, name) in enumerate(found, start=min(found[0][0], 1)):
        if row != expected:
            raise InputError(f"{pattern}: expected the file of row {expected}, but next is {name}.")
    return [folder / name for _, name in found]


def _kind(given: Any) -> str:
    if isinstance(given, str):
        return "[rows]" if ROW.search(given) else "[file]"
    is_rows = isinstance(given, RowFiles) or (isinstance(given, dict) and "pattern" in given)
    return "[rows]" if is_rows else "[file]"


ArraySource = Annotated[
    Annotated[ArrayFile, Tag("[file]")] | Annotated[RowFiles, Tag("[rows]")], Discriminator(_kind)
]

# The keys of a single source, as it is written or dumped. Any others name parts.
SOURCE_KEYS = {*ArrayFile.model_fields, *RowFiles.model_fields, *DataFile.model_fields}
PartName = Annotated[str, AfterValidator(part_name)]


def _one_or_parts(given: Any) -> str:
    by_part = isinstance(given, dict) and not {str(key).lower() for key in given} <= SOURCE_KEYS
    return "[parts]" if by_part else "[one]"


FileOrParts = Annotated[
    Annotated[ArrayFile, Tag("[one]")] | Annotated[dict[PartName, ArrayFile], Tag("[parts]")],
    Discriminator(_one_or_parts),
]
SourceOrParts = Annotated[
    Annotated[ArraySource, Tag("[one]")] | Annotated[dict[PartName, ArraySource], Tag("[parts]")],
    Discriminator(_one_or_parts),
]
Column = int | str | None


def column_of(column: Column | dict[str, int | str], part: str, parts: Collection[str]) -> Column:
    """What the setting `column` selects from this part, which is one of `parts`."""
    if isinstance(column, dict):
        if unknown := [name for name in column if name not in parts]:
            raise InputError(f"column: {missing_part(unknown[0], parts)}")
        return column.get(part)
    if column is not None and len(parts) > 1:
        raise InputError(f"column: say which part it is for, as `column: {{PART: {column}}}`.")
    return column
