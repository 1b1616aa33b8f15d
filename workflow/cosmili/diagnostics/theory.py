"""The emulator against CAMB itself, where the posteriors lie."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.diagnostics.findings import Finding, Limits, Outcome, worst

# An error of χ² moves a posterior by at most its root, in standard deviations.
MEDIAN, WORST = Limits(warn=0.02, fail=0.25), Limits(warn=0.3, fail=2.0)
# The share of draws that leave the emulator's range, but not the prior, when they are spread out.
SPREAD, BEYOND = 1.25, Limits(warn=0.005, fail=np.inf)


def check_theory(distances: Array, beyond: float) -> Outcome:
    """`distances` are the χ² between the two data vectors at each draw, or NaN if CAMB failed."""
    known, findings = distances[np.isfinite(distances)], []
    figures = {"draws": len(distances), "near_the_edge": beyond}
    if failed := len(distances) - len(known):
        reason = (
            f"CAMB or its emulator has no spectrum at {failed} of {len(distances)} draws from the "
            "posterior. Narrow the prior, or choose another nonlinear model."
        )
        findings.append(Finding("fail" if failed > len(distances) / 4 else "warn", reason))
    if len(known):
        figures |= {"median": (median := float(np.median(known))), "worst": float(known.max())}
        reason = (
            f"The emulator differs from CAMB by a χ² of {median:.2g} at a typical draw from the "
            f"posterior, and of up to {known.max():.2g}. Lower simulator.power.accuracy, or narrow "
            "the prior."
        )
        findings.append(Finding(worst([MEDIAN.above(median), WORST.above(known.max())]), reason))
    reason = (
        "The posterior reaches cosmologies that are in the prior but have no spectrum, as where "
        "w0 + wa ≥ 0 or in a prior's far tail. It is cut there, so state that limit, or give the "
        "prior bounds."
    )
    return Outcome(figures, [*findings, Finding(BEYOND.above(beyond), reason)])
