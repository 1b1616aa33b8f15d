"""The files of chains: GetDist's, which include Planck's and Cobaya's, and CosmoSIS's."""

import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.bounds import Ends
from cosmili.core.errors import InputError
from cosmili.core.quiet import quietly
from cosmili.readers.tables import read_text

BLIND = "blind = T"  # in the properties of a chain that holds offsets instead of values
# The samplers of CosmoSIS whose files look like chains but are none, with what their rows are.
NOT_POSTERIORS = {
    "apriori": "draws from the prior",
    "fisher": "a Fisher matrix",
    **dict.fromkeys(["grid", "snake", "star"], "points on a grid"),
    **dict.fromkeys(["gridmax", "maxlike", "minuit"], "a search for the best fit"),
    **dict.fromkeys(["list", "test"], "points that it was given"),
}
# Rows below this share of the largest weight are dropped, as they may hold failed evaluations.
NEGLIGIBLE_WEIGHT = 1e-12


@dataclass(frozen=True)
class Draws:
    """Weighted draws by name, with what a figure or a table needs to know of them."""

    values: dict[str, Array]
    weights: Array
    ranges: dict[str, Ends] = field(default_factory=dict)
    periodic: frozenset[str] = frozenset()
    labels: dict[str, str] = field(default_factory=dict)


def files_of(root: Path) -> list[Path]:
    """All the files of the chain with this root. Raises InputError if there is none."""
    own = re.compile(rf"{re.escape(root.name)}([._]\d+)?(\.\w+)*")
    files = sorted(f for f in root.parent.glob("*") if own.fullmatch(f.name) and f.is_file())
    suffixes = {file.suffix for file in files}
    if not (_cosmosis_file(root) or (".txt" in suffixes and suffixes & {".paramnames", ".yaml"})):
        raise InputError(
            f"there is no GetDist chain {root}.txt with its .paramnames or Cobaya's .updated.yaml, "
            "nor a CosmoSIS chain. For files such as base_1.txt, give their root, base."
        )
    return files


def load_chain(root: Path, burn_in: float | None) -> Draws:
    """The chain as its files have it, under its own names."""
    path, properties = _cosmosis_file(root), root.with_name(f"{root.name}.properties.ini")
    if properties.is_file() and BLIND in read_text(properties):
        raise InputError(f"{root} is blind, and holds only offsets.")
    try:
        return _read_cosmosis(path, burn_in) if path else _read_getdist(root, burn_in)
    except InputError:
        raise
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"the chain {root} cannot be read: {error}") from None


def _read_getdist(root: Path, burn_in: float | None) -> Draws:
    from getdist import loadMCSamples
    from getdist.chains import WeightedSampleError

    try:
        with quietly():
            # Checked first, since GetDist drops the rows of negative weight without a word.
            _check_weights(_getdist_weights(root), root)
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


def _getdist_weights(root: Path) -> Array:
    from getdist.chains import chainFiles

    name = str(root.absolute())
    files = chainFiles(name) or chainFiles(name, separator=".")
    with warnings.catch_warnings(action="ignore"):  # one of several files may still be empty
        return np.concatenate([np.loadtxt(file, usecols=0, ndmin=1) for file in files])


def _check_weights(weights: Array, root: Path) -> None:
    if negative := int((weights < 0).sum()):
        raise InputError(
            f"{root} has a negative weight in {negative:,} of its rows, so it is no posterior. "
            "Check that its columns are in the right order."
        )
    if not (np.isfinite(weights).all() and weights.any()):
        raise InputError(f"the weights of {root} must be finite, and not all zero.")


def _cosmosis_file(root: Path) -> Path | None:
    for path in (root, root.with_name(f"{root.name}.txt")):
        if path.is_file():
            with path.open("rb") as file:
                if re.match(rb"(\xef\xbb\xbf)?#.*?\w--\w", file.readline()):
                    return path
    return None


def _check_sampler(path: Path, lines: list[str]) -> None:
    named = (line.partition("=")[2] for line in lines if line.startswith("#sampler="))
    if (sampler := next(named, "").strip().lower()) in NOT_POSTERIORS:
        raise InputError(
            f"{path} is not a posterior: CosmoSIS's `{sampler}` sampler wrote it, so it holds "
            f"{NOT_POSTERIORS[sampler]}. Give a chain from a sampler such as nautilus or emcee."
        )


def _read_cosmosis(path: Path, burn_in: float | None) -> Draws:
    header, *lines = read_text(path).splitlines()
    _check_sampler(path, lines)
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
    _check_weights(weights, path)
    kept = weights > NEGLIGIBLE_WEIGHT * weights.max()
    return Draws(
        {name: each[kept] for name, each in columns.items() if "--" in name}, weights[kept]
    )
