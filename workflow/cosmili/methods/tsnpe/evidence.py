"""TSNPE's calibration, within the region of its last round."""

import math
from pathlib import Path

from cosmili.core.failures import valid_rows
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.baseline import Baseline, rows_to_use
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
    """That round's first `held_out` rows were not trained on."""
    last, prior = SimulationSet(last_round), columns.prior
    theta, x = last.pairs(held_out, held_out + rows_to_use(math.prod(last.row_shape)))
    baseline = Baseline(prior.to_latent(theta[valid_rows(x)]), x[valid_rows(x)])
    rng = derive_rng(seed, "diagnose", f"tsnpe@{observation}")
    return examine(draws, last.read("x", 0, held_out), baseline, prior, columns, rng)
