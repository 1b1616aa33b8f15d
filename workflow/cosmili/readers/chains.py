"""A chain from another analysis as the config names it, under cosmili's names for parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from cosmili.core.errors import InputError, suggestion
from cosmili.core.sections import Pinned, Section
from cosmili.cosmology.aliases import derived_ranges, our_name, with_derived
from cosmili.readers.chain_formats import Draws, files_of, load_chain
from cosmili.readers.files import DataFile, config_folder, config_path


class ChainFiles(Pinned):
    """The root of a GetDist chain, without .txt, or a file that CosmoSIS has written."""

    written_as = {"type": "string"}

    root: Path
    files: list[DataFile]

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        root = config_path(given.removesuffix(".txt"), config_folder(given, info))
        return {"root": root, "files": files_of(root)}

    def by_content(self) -> list[str]:
        return [file.sha256 for file in self.files]

    def by_name(self) -> str:
        return self.root.name


class ChainSettings(Section):
    rename: dict[str, str] = {}
    """The chain's names for parameters, with yours, as in {omegam: Omega_m}."""
    burn_in: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The share to leave out at the start of each of its files. By default none."""


class OtherChain(ChainSettings):
    """A chain from another analysis."""

    chain: ChainFiles
    """Its files."""

    def read(self, derived: Mapping[str, str]) -> Draws:
        return read_chain(self.chain.root, self, derived)


def read_chain(root: Path, settings: ChainSettings, derived: Mapping[str, str]) -> Draws:
    """The chain under cosmili's names, with whichever of the `derived` parameters it can give."""
    return under_our_names(load_chain(root, settings.burn_in), root, settings.rename, derived)


def under_our_names(
    draws: Draws, root: Path, rename: Mapping[str, str], derived: Mapping[str, str]
) -> Draws:
    """The varying parameters of the chain `root`, renamed, and all that follow from them."""
    if absent := [name for name in rename if name not in draws.values]:
        hint = suggestion(absent[0], draws.values)
        raise InputError(f"rename: {root.name} has no parameter '{absent[0]}'. {hint}")
    # Where two would get one name, the user's choice goes first, and then the chain's own name.
    theirs = {our_name(name): name for name in draws.values if name not in rename}
    theirs |= {name: name for name in theirs if name in draws.values.keys() - rename}
    theirs |= {ours: name for name, ours in rename.items()}

    def renamed(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {ours: by_name[name] for ours, name in theirs.items() if name in by_name}

    found = with_derived(own := renamed(draws.values), derived)
    for name, values in own.items():
        if "--" not in name and 0 < (bad := (~np.isfinite(values)).sum()) < len(values):
            raise InputError(f"{root}: {theirs[name]} is NaN or infinite in {bad} of its rows.")
    found = {name: each for name, each in found.items() if np.isfinite(each).all() and np.ptp(each)}
    periodic = frozenset(renamed(dict.fromkeys(draws.periodic)))
    ranges = renamed(draws.ranges)
    ranges |= derived_ranges(ranges, found)
    return Draws(found, draws.weights, ranges, periodic, renamed(draws.labels))
