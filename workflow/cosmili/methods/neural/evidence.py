"""The calibration of an estimator, which holds for every observation."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.baseline import Baseline, rows_to_use
from cosmili.diagnostics.evidence import MethodEvidence, examine
from cosmili.diagnostics.findings import Finding, Outcome
from cosmili.diagnostics.strays import check_strays, find_strays
from cosmili.estimators.design.departure import departure
from cosmili.problem.columns import Columns
from cosmili.problem.parameters import Priors
from cosmili.storage.atomic import read_history, read_json
from cosmili.storage.sets import SimulationSet

# With fewer groups a network learns their cosmic variance, and too few are held out to show it.
MIN_GROUPS_WITHOUT_EMULATOR = 500


def amortised_evidence(
    *,
    method: str,
    draws: Path,
    members: list[Path] | None,
    training: list[Path],
    held_out: list[Path] | None = None,
    compression: Path | None,
    priors: Priors,
    columns: Columns,
    seed: int,
) -> MethodEvidence:
    """`members` are given for an imported suite. Without `held_out`, the draws are cross-validated,
    and their file tells of how many rows."""
    simulations, baseline = _baseline(tuple(training), priors.training)
    if held_out:
        x = SimulationSet(held_out).x
    else:
        with np.load(draws) as stored:
            x = simulations.first_valid(max(len(stored["log_posterior"]), 1))[1]
    rng = derive_rng(seed, "diagnose", method)
    evidence = examine(draws, x, baseline, priors.training, columns, rng)
    evidence.calibration.findings.extend(check_groups(simulations, members or []))
    figures = {"compression": read_json(compression)} if compression else {}
    if not simulations.imported:
        return replace(evidence, figures=figures)
    suite = _check_suite(tuple(training), tuple(held_out or ()), priors.training)
    return replace(evidence, figures=figures, suite=suite)


def check_groups(simulations: SimulationSet, members: list[Path]) -> list[Finding]:
    groups = simulations.independent
    if groups >= min(len(simulations), MIN_GROUPS_WITHOUT_EMULATOR):
        return []
    if all(read_history(member).get("emulated") for member in members):
        return []
    reason = (
        f"The network learned from the rows of only {groups} simulations, without an emulator, so "
        "its errors may be too small by more than the held-out ones can show. Give summaries of "
        "the data with the default settings, or use more simulations."
    )
    return [Finding("warn", reason)]


@cache  # all the methods share it
def _baseline(training: tuple[Path, ...], prior: Prior) -> tuple[SimulationSet, Baseline]:
    simulations = SimulationSet(training)
    theta, x = simulations.first_valid(rows_to_use(math.prod(simulations.row_shape)))
    strays = np.any(find_strays(theta, x.reshape(len(x), -1)), 0) if simulations.imported else None
    return simulations, Baseline(prior.to_latent(theta), x, strays)


@cache
def _check_suite(training: tuple[Path, ...], held_out: tuple[Path, ...], prior: Prior) -> Outcome:
    sets = [SimulationSet(paths) for paths in (training, held_out) if paths]
    outcome = check_strays(sets)
    if how := departure(prior.to_latent(sets[0].read("theta", 0, sets[0].independent)), prior):
        outcome.figures["departure"] = how
    return outcome
