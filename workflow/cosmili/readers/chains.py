"""Chains from other analyses: GetDist's, which include Planck's and Cobaya's, and CosmoSIS's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.core.quiet import quietly
from cosmili.core.sections import Pinned, Section
from cosmili.cosmology.aliases import our_name, with_derived
from cosmili.readers.files import DataFile, config_folder, config_path
from cosmili.readers.tables import read_text

BLIND = "blind = T"  # in the properties of a chain that holds offsets instead of values
Ends = tuple[float | None, float | None]


@dataclass(frozen=True)
class Draws:
    """Weighted draws by name, with what a figure or a table needs to know of them."""

    values: dict[str, Array]
    weights: Array
    ranges: dict[str, Ends] = field(default_factory=dict)
    periodic: frozenset[str] = frozenset()
    labels: dict[str, str] = field(default_factory=dict)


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


def files_of(root: Path) -> list[Path]:
    own = re.compile(rf"{re.escape(root.name)}([._]\d+)?(\.\w+)*")
    files = sorted(f for f in root.parent.glob("*") if own.fullmatch(f.name) and f.is_file())
    suffixes = {file.suffix for file in files}
    if not (_cosmosis_file(root) or (".txt" in suffixes and suffixes & {".paramnames", ".yaml"})):
        raise InputError(
            f"there is no GetDist chain {root}.txt with its .paramnames or Cobaya's .updated.yaml, "
            "nor a CosmoSIS chain. For files such as base_1.txt, give their root, base."
        )
    return files


def read_chain(root: Path, settings: ChainSettings, derived: Mapping[str, str]) -> Draws:
    """Under cosmili's names, and with whichever of the `derived` parameters it can give."""
    path, properties = _cosmosis_file(root), root.with_name(f"{root.name}.properties.ini")
    if properties.is_file() and BLIND in read_text(properties):
        raise InputError(f"{root} is blind, and holds only offsets.")
    try:
        draws = (
            _of_cosmosis(path, settings.burn_in) if path else read_getdist(root, settings.burn_in)
        )
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"the chain {root} cannot be read: {error}") from None
    if not (np.isfinite(draws.weights).all() and draws.weights.min() >= 0 < draws.weights.sum()):
        raise InputError(f"the weights of {root} must be finite, not negative, and not all zero.")
    if absent := [name for name in settings.rename if name not in draws.values]:
        hint = suggestion(absent[0], draws.values)
        raise InputError(f"rename: {root.name} has no parameter '{absent[0]}'. {hint}")
    # Where two would get one name, the user's choice goes first, and then the chain's own name.
    theirs = {our_name(name): name for name in draws.values if name not in settings.rename}
    theirs |= {name: name for name in theirs if name in draws.values.keys() - settings.rename}
    theirs |= {ours: name for name, ours in settings.rename.items()}

    def renamed(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {ours: by_name[name] for ours, name in theirs.items() if name in by_name}

    found = with_derived(own := renamed(draws.values), derived)
    for name, values in own.items():
        if "--" not in name and 0 < (bad := (~np.isfinite(values)).sum()) < len(values):
            raise InputError(f"{root}: {theirs[name]} is NaN or infinite in {bad} of its rows.")
    found = {name: each for name, each in found.items() if np.isfinite(each).all() and np.ptp(each)}
    periodic = frozenset(renamed(dict.fromkeys(draws.periodic)))
    return Draws(found, draws.weights, renamed(draws.ranges), periodic, renamed(draws.labels))


def read_getdist(root: Path, burn_in: float | None = None) -> Draws:
    from getdist import loadMCSamples
    from getdist.chains import WeightedSampleError

    try:
        with quietly():
            settings = {"ignore_rows": burn_in} if burn_in else {}
            samples = loadMCSamples(str(root.absolute()), no_cache=True, settings=settings)
    except WeightedSampleError as error:
        raise ValueError(error) from None
    parameters, ranges = samples.getParamNames().names, samples.ranges
    values = {each.name: samples.samples[:, i] for i, each in enumerate(parameters)}
    fixed = {name: ranges.fixedValue(name) for name in ranges.names if name not in values}
    values |= {n: np.full(samples.numrows, v) for n, v in fixed.items() if v is not None}
    return Draws(
        values,
        samples.weights,
        {name: (ranges.getLower(name), ranges.getUpper(name)) for name in ranges.names},
        frozenset(ranges.periodic),
        {each.name: each.label for each in parameters if each.label},
    )


def _cosmosis_file(root: Path) -> Path | None:
    for path in (root, root.with_name(f"{root.name}.txt")):
        if path.is_file():
            with path.open("rb") as file:
                if re.match(rb"(\xef\xbb\xbf)?#.*?\w--\w", file.readline()):
                    return path
    return None


def _of_cosmosis(path: Path, burn_in: float | None) -> Draws:
    header, *lines = read_text(path).splitlines()
    table, names = np.loadtxt(lines, ndmin=2), header.lstrip("# ").split()
    if table.shape[1] != len(names):
        raise ValueError(f"it names {len(names)} columns, but has {table.shape[1]}.")
    # MultiNest and PolyChord write their final draws after those of earlier checkpoints.
    final = re.findall(r"^#nsample=(\d+)", "\n".join(lines[-20:]), re.MULTILINE)
    table = table[-int(final[-1]) :] if final else table[int((burn_in or 0) * len(table)) :]
    columns = dict(zip(names, table.T, strict=True))
    plain = {name.lower(): each for name, each in columns.items()}
    weights = plain.get("weight", np.ones(len(table)))
    if (logs := plain.get("log_weight")) is not None:
        logs = np.where(np.isnan(logs), -np.inf, logs)
        weights = plain.get("old_weight", 1) * np.exp(logs - logs.max())
    kept = ~(weights <= 1e-12 * weights.max()) | (weights < 0)
    return Draws(
        {name: each[kept] for name, each in columns.items() if "--" in name}, weights[kept]
    )
