"""The calibration of an estimator, which holds for every observation."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.diagnostics.baseline import Baseline, rows_to_use
from cosmili.diagnostics.described import Described
from cosmili.diagnostics.evidence import MethodEvidence, examine
from cosmili.diagnostics.findings import Finding, Outcome
from cosmili.diagnostics.strays import check_strays, find_strays
from cosmili.estimators.design.departure import departure
from cosmili.problem.columns import Columns
from cosmili.problem.prior_section import Priors
from cosmili.storage.atomic import read_history, read_json
from cosmili.storage.sets import SimulationSet, Stored

# With fewer groups a network learns their cosmic variance, and too few are held out to show it.
MIN_GROUPS_WITHOUT_EMULATOR = 500


def amortised_evidence(
    *,
    method: str,
    draws: Path,
    members: list[Path] | None,
    training: Stored,
    held_out: Stored | None = None,
    compression: Path | None,
    priors: Priors,
    columns: Columns,
    seed: int,
) -> MethodEvidence:
    """`members` are given for an imported suite. Without `held_out`, the draws are cross-validated,
    and their file tells of how many rows."""
    simulations, described, baseline = _baseline(tuple(training), priors.training)
    if held_out:
        x = described.first_valid(tested := SimulationSet(held_out), len(tested))[1]
    else:
        with np.load(draws) as stored:
            x = described.first_valid(simulations, max(len(stored["log_posterior"]), 1))[1]
    rng = derive_rng(seed, "diagnose", method)
    evidence = examine(draws, x, baseline, priors.training, columns, rng)
    evidence = replace(evidence, describe=described)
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
def _baseline(training: Stored, prior: Prior) -> tuple[SimulationSet, Described, Baseline]:
    described = Described.of(simulations := SimulationSet(training))
    theta, x = described.first_valid(simulations, rows_to_use(described.size(simulations)))
    strays = np.any(find_strays(theta, x.reshape(len(x), -1)), 0) if simulations.imported else None
    return simulations, described, Baseline(prior.to_latent(theta), x, strays)


@cache
def _check_suite(training: Stored, held_out: Stored, prior: Prior) -> Outcome:
    sets = [SimulationSet(paths) for paths in (training, held_out) if paths]
    outcome = check_strays(sets)
    if how := departure(prior.to_latent(sets[0].read("theta", 0, sets[0].independent)), prior):
        outcome.figures["departure"] = how
    return outcome
