"""What may be shown of a posterior while it is blind: its verdict and its widths."""

from collections.abc import Mapping
from typing import Any

from cosmili.diagnostics.findings import Finding, Outcome

# The tests that say nothing of where the posterior lies. Any other is hidden, new ones included.
HARMLESS = (
    *("sampler", "agreement", "members", "calibration", "local", "compression", "suite"),
    *("support", "fit", "likelihood", "theory", "model", "gradient", "linearity"),
)
WORDING = {
    "edges": "A parameter is piled against a limit of its prior, so the constraint depends on it.",
    "learning": "The posterior is the same as the prior, so nothing was learned.",
    "reach": "The simulations do not cover the posterior.",
    "tail": "The posterior rests on the network's far tail, which is not learned. Use nle.",
    "spill": "The network has not learned the posterior along a constraint. Use nle.",
    "design": "The simulations are too few to tell their own distribution at the posterior.",
}


def blinded(outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """By test. Every verdict stands."""
    shown = {}
    for test, outcome in outcomes.items():
        reason = WORDING.get(test, f"The test `{test}` has found a fault.")
        findings = [
            Finding(each.verdict, f"{reason} More would unblind.") for each in outcome.findings
        ]
        findings = list(dict.fromkeys(findings))
        shown[test] = outcome if test in HARMLESS else Outcome({}, findings)
    return shown


def widths_alone(constraints: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    return {name: {"sd": each["sd"]} for name, each in constraints.items()}
