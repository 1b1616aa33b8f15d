"""Existing simulations, shuffled into one shard, or into a training shard and a held-out one."""

from pathlib import Path
from typing import Any

from cosmili.core.progress import Progress
from cosmili.core.sections import found_in
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.prior_section import PriorSection
from cosmili.problem.simulations import SuiteFiles
from cosmili.problem.suite import Suite
from cosmili.readers.array_sources import RowFiles
from cosmili.readers.files import DataFile
from cosmili.statistics.recipe import Measurer, Recipe
from cosmili.storage.shards import new_shard, rows_per_chunk


def import_simulations(
    output: Path,
    *,
    source: SuiteFiles,
    prior: PriorSection,
    unstored: Recipe | None,
    tests: DiagnosticsSettings | None,
    seed: int,
    purpose: str,
    about: dict[str, Any],
) -> None:
    """Writes one shard of a suite. Its `seed` column holds each row's number in the files."""
    _verify(source)
    suite = Suite(source, prior.build(), unstored.dropped if unstored else ())
    held_out, training = suite.split(tests, derive_rng(seed, "import"))
    rows = held_out if purpose == "calibration" else training.ravel()
    about = about | {"parameters": suite.names, "outside_prior": len(suite.theta) - len(suite.rows)}
    if suite.grouped and purpose != "calibration":
        about |= {"groups": training.shape[1]}
    progress, size = (
        Progress(f"importing the {purpose} set"),
        rows_per_chunk([max(suite.layout.size, 1)]),
    )
    measurer = Measurer(unstored) if unstored else None
    with new_shard(output, suite.theta[rows], rows, about) as shard:
        for start in range(0, len(rows), size):
            parts = suite.read(rows[start : start + size])
            if measurer:
                shard.append(*measurer.of_simulations(parts))
            else:
                shard.append(suite.layout.join(parts), suite.layout)
            progress(f"{shard.written:,} of {len(rows):,} rows", shard.written / len(rows))
        _verify(source)


def _verify(source: SuiteFiles) -> None:
    for files in found_in(source.x, (DataFile, RowFiles)):
        files.verified()
