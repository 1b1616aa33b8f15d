"""From all that the tests found at one observation, to the reasons that are worth reading."""

from collections.abc import Mapping

from cosmili.diagnostics.findings import Finding, Outcome, most_severe, worst

AT_THE_DATA = {"agreement", "local", "members", "edges", "learning", "design"}
# If the test on the left fails, the findings of these merely follow from that.
CONSEQUENCES = {
    "support": AT_THE_DATA | {"sampler", "fit", "tail"},
    "reach": AT_THE_DATA | {"fit", "tail"},
    "tail": AT_THE_DATA | {"fit"},
    "likelihood": AT_THE_DATA | {"fit"},
    "fit": AT_THE_DATA | {"sampler"},
    "sampler": AT_THE_DATA | {"fit"},
    "calibration": {"agreement", "local", "members", "fit"},
    "agreement": {"local", "fit"},
}
# These are about the data, the model or the prior, and so have one wording for all the methods.
SHARED = ("support", "fit")


def reasons(outcomes: Mapping[str, Mapping[str, Outcome]]) -> dict[str, list[Finding]]:
    """By method, the worst first. `outcomes` are by method, the most trusted first, and by test."""
    found = {
        method: {test: most_severe(outcome.findings) for test, outcome in tests.items()}
        for method, tests in outcomes.items()
    }
    outside = next((tests["support"] for tests in found.values() if _fails(tests, "support")), None)
    # A misfit is the model's fault only if no method finds a fit, though one has converged.
    fitted = [tests for tests in found.values() if "fit" in tests and not _fails(tests, "sampler")]
    misfit = bool(fitted) and all(_fails(tests, "fit") for tests in fitted)
    wording: dict[tuple[str, str], Finding] = {}
    kept = {}
    for method, tests in found.items():
        if outside and any(_fails(tests, test) for test in ("support", "fit", "sampler")):
            tests["support"] = outside
        for cause, consequences in CONSEQUENCES.items():
            if _fails(tests, cause) and (misfit or cause != "fit"):
                tests = {test: each for test, each in tests.items() if test not in consequences}
        kept[method] = most_severe(
            wording.setdefault((test, finding.verdict), finding) if test in SHARED else finding
            for test, findings in tests.items()
            for finding in findings
        )
    return kept


def _fails(tests: Mapping[str, list[Finding]], test: str) -> bool:
    return worst(finding.verdict for finding in tests.get(test, [])) == "fail"
