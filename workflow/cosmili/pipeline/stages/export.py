"""Chains as GetDist reads them."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain, moments
from cosmili.core.errors import InputError
from cosmili.problem.columns import Columns
from cosmili.readers.chain_formats import BLIND
from cosmili.storage.atomic import published
from cosmili.storage.chains import chain_file

PROPERTIES = ["sampler = uncorrelated", "burn_removed = T"]


def export_chains(
    output: Path,
    *,
    posteriors: Mapping[str, list[Path]],
    batches: list[list[str]],
    columns: Columns,
    blinded: list[str],
) -> None:
    with published(output) as draft:
        for batch, observations in enumerate(batches):
            for name in observations:
                (draft / name).mkdir(parents=True)
                chains = {
                    m: Chain.load(each[batch] / chain_file(name)) for m, each in posteriors.items()
                }
                show = (
                    _centring(next(iter(chains.values())), columns) if name in blinded else columns
                )
                for method, chain in chains.items():
                    _write(draft / name / f"{method}.txt", chain, show(chain.theta))


def describe_chains(output: Path, *, columns: Columns, labels: Mapping[str, str]) -> None:
    """The three files that stand beside every chain, and those that stand beside a blind one."""
    ranges = [
        "\t".join([name, *map(_bound, ends), *["periodic"] * (name in columns.bounds.periodic)])
        for name, ends in columns.ranges.items()
    ]
    with published(output) as draft:
        draft.mkdir()
        for stem, prefix, known in (("chain", "", ranges), ("blind", r"\Delta ", [])):
            names = [
                f"{n}{'*' * (n in columns.expressions)}\t{prefix}{labels[n]}" for n in columns.names
            ]
            contents = {
                "paramnames": names,
                "ranges": known,
                "properties.ini": PROPERTIES + [BLIND] * (stem == "blind"),
            }
            for suffix, lines in contents.items():
                (draft / f"{stem}.{suffix}").write_text("\n".join([*lines, ""]), encoding="utf-8")


def _centring(first: Chain, columns: Columns) -> Callable[[Array], dict[str, Array]]:
    """All chains lose the means of the first, so that they can still be compared."""
    bounds = columns.bounds
    centres = bounds.centres(values := columns(first.theta), first.weights)
    means = {
        n: moments(each, first.weights)[0] for n, each in bounds.around(values, centres).items()
    }
    return lambda theta: {
        n: v - means[n] for n, v in bounds.around(columns(theta), centres).items()
    }


def _write(path: Path, chain: Chain, named: Mapping[str, Array]) -> None:
    for name, values in named.items():
        if bad := int((~np.isfinite(values)).sum()):
            raise InputError(
                f"derived.{name}: it is NaN or infinite for {bad} draws of {path.stem} at "
                f"{path.parent.name}. Change the expression and run again: the draws are kept."
            )
    table = [chain.weights / chain.weights.mean(), -chain.log_posterior, *named.values()]
    np.savetxt(path, np.column_stack(table), fmt="%.14g")


def _bound(value: float | None) -> str:
    return "N" if value is None else repr(value)
