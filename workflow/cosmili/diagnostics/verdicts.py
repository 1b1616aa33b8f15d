"""All the tests of every chain of one observation, and the verdict that follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.bounds import Bounds
from cosmili.core.chain import Chain, moments
from cosmili.core.prior import Prior
from cosmili.diagnostics.agreement import (
    Moments,
    check_against_peers,
    check_against_reference,
    check_members,
)
from cosmili.diagnostics.blinding import blinded
from cosmili.diagnostics.causes import reasons
from cosmili.diagnostics.edges import check_edges
from cosmili.diagnostics.evidence import MethodEvidence, NamedColumns
from cosmili.diagnostics.findings import Finding, Outcome, worst
from cosmili.diagnostics.learning import check_learning
from cosmili.diagnostics.standing import Standing

PRIOR_DRAWS = 5000


@dataclass(frozen=True)
class Result:
    """One method at one observation."""

    x: Array  # the data, as it sees them
    chain: Chain
    standing: Standing
    fit: Outcome | None = None
    evidence: MethodEvidence | None = None
    # Of the user's likelihood and of the emulator of CAMB, if the chain rests on them.
    of_model: Mapping[str, Outcome] = field(default_factory=dict)
    sees: Sequence[str] = ()  # the parts that it rests on, unless that is all the data


def assess(
    found: Mapping[str, Result],
    prior: Prior,
    named: NamedColumns,
    bounds: Bounds | None = None,
    *,
    blind: bool = False,
) -> dict[str, dict[str, Any]]:
    """Each method's verdict, reasons and diagnostics."""
    chains, bounds = {method: result.chain for method, result in found.items()}, bounds or Bounds()
    first = next(iter(chains.values()))
    centres = bounds.centres(named(first.theta), first.weights) if bounds.periodic else {}
    columns = {method: bounds.around(named(c.theta), centres) for method, c in chains.items()}
    summaries = {
        method: _moments(columns[method], chain.weights) for method, chain in chains.items()
    }
    sound = [method for method, result in found.items() if _may_be_compared_with(result)]
    prior_latent = prior.to_latent(prior.draw(PRIOR_DRAWS, np.random.default_rng(0)))
    tested = {}
    for method, chain in chains.items():
        known, fit = found[method].evidence, found[method].fit
        outcomes = _own_outcomes(chain, found[method].standing)
        outcomes |= found[method].of_model
        alike = [peer for peer in sound if found[peer].sees == found[method].sees]
        trusted = sorted(peer for peer in alike if found[peer].standing.trust)
        reference = max(trusted, key=lambda peer: found[peer].standing.trust, default=None)
        if reference is None:
            peers = {peer: summaries[peer] for peer in alike if peer != method}
            outcomes["agreement"] = check_against_peers(summaries[method], peers)
        elif method != reference:
            outcomes["agreement"] = check_against_reference(
                summaries[method], summaries[reference], reference
            )
        if known:
            outcomes |= {
                "support": known.baseline.check_support(known.describe(found[method].x[None])[0]),
                "calibration": known.calibration,
            }
        if known and known.suite:
            outcomes["suite"] = known.suite
        if known and known.local:
            outcomes["local"] = known.local.check(known.prior.to_latent(chain.theta).mean(axis=0))
        if chain.member_weights is not None:
            members = [_moments(columns[method], weights) for weights in chain.member_weights]
            outcomes["members"] = check_members(summaries[method], members)
        if fit:
            outcomes["fit"] = fit
        outcomes["edges"] = check_edges(chain, prior, bounds)
        outcomes["learning"] = check_learning(chain, prior.to_latent(chain.theta), prior_latent)
        outcomes |= {name: Outcome(f) for name, f in (known.figures if known else {}).items()}
        tested[method] = blinded(outcomes) if blind else outcomes
    by_trust = sorted(found, key=lambda method: -found[method].standing.trust)
    findings = reasons({method: tested[method] for method in by_trust})
    return {
        method: {
            "verdict": worst(finding.verdict for finding in findings[method]),
            "reasons": [finding.reason for finding in findings[method]],
            "diagnostics": {name: outcome.figures for name, outcome in outcomes.items()},
        }
        for method, outcomes in tested.items()
    }


def _may_be_compared_with(result: Result) -> bool:
    """A chain with a known fault says nothing of another."""
    calibration = result.evidence.calibration if result.evidence else None
    own = _own_outcomes(result.chain, result.standing).values()
    outcomes = filter(None, [result.of_model.get("likelihood"), calibration, *own])
    return all(finding.verdict != "fail" for outcome in outcomes for finding in outcome.findings)


def _moments(columns: Mapping[str, Array], weights: Array) -> Moments:
    return {name: moments(values, weights) for name, values in columns.items()}


def _own_outcomes(chain: Chain, standing: Standing) -> dict[str, Outcome]:
    """Those that the chain brings with it."""
    sampler = Outcome.of_stored(
        {k: v for k, v in chain.diagnostics.items() if k not in ("tests", "best_fit")}
    )
    if not sampler.figures.get("converged", True):
        reason = standing.if_unconverged.format(**sampler.figures)
        sampler.findings.insert(0, Finding("fail", reason))
    tests = chain.diagnostics.get("tests", {})
    return {"sampler": sampler} | {name: Outcome.of_stored(each) for name, each in tests.items()}
