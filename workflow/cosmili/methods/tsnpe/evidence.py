"""TSNPE's calibration, within the region of its last round."""

from dataclasses import replace
from pathlib import Path

from cosmili.core.failures import valid_rows
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.baseline import Baseline, rows_to_use
from cosmili.diagnostics.described import Described
from cosmili.diagnostics.evidence import MethodEvidence, examine
from cosmili.problem.columns import Columns
from cosmili.storage.sets import SimulationSet


def truncated_evidence(
    *,
    observation: str,
    draws: Path,
    last_round: list[Path],
    held_out: int,
    columns: Columns,
    seed: int,
) -> MethodEvidence:
    """The tests on the last round's first `held_out` rows, which were not trained on."""
    last, prior = SimulationSet(last_round), columns.prior
    described = Described.of(last)
    theta, x = described.first_valid(last, rows_to_use(described.size(last)), held_out)
    baseline, tested = Baseline(prior.to_latent(theta), x), last.read("x", 0, held_out)
    rng = derive_rng(seed, "diagnose", f"tsnpe@{observation}")
    evidence = examine(draws, described(tested[valid_rows(tested)]), baseline, prior, columns, rng)
    return replace(evidence, describe=described)
