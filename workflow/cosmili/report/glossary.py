"""What the verdicts and the tests that methods share mean, for one who has only the report."""

from typing import NamedTuple


class ReportRow(NamedTuple):
    """A figure of a chain's diagnostics, for the report's table of tests."""

    title: str
    test: str
    key: str
    form: str
    meaning: str = ""


VERDICTS = {
    "pass": "No test found a fault. That is evidence, not proof.",
    "warn": "A small fault, or a test that could not be made. Read the reason before quoting it.",
    "fail": "A fault that is both significant and large enough to matter. Do not publish it.",
}
ROWS = (
    ReportRow(
        *("effective samples", "sampler", "ess", "%.0f"),
        "How many independent draws the chain is worth. With under 50, it is not quoted.",
    ),
    ReportRow(
        *("R-hat", "sampler", "r_hat", "%.3f"),
        "Compares independent runs of the sampler. It is near 1 if they agree.",
    ),
    ReportRow(
        *("log evidence", "sampler", "log_evidence", "%.3f"),
        "The natural logarithm of the likelihood's mean over the prior, for comparing models.",
    ),
    ReportRow("its error", "sampler", "log_evidence_error", "%.3f"),
    ReportRow(
        *("emulator against CAMB, median χ²", "theory", "median", "%.2g"),
        "How far the emulated theory lies from CAMB's, at draws from the posterior.",
    ),
    ReportRow("emulator against CAMB, largest χ²", "theory", "worst", "%.2g"),
    ReportRow(
        *("likelihood against the simulator, p", "likelihood", "p_value", "%.2g"),
        "Small if the likelihood does not describe the data that the simulator makes.",
    ),
    ReportRow(
        *("goodness of fit, p", "fit", "p_value", "%.2g"),
        "The share of simulations from the posterior that fit worse than the data. Small if the "
        "model fits badly.",
    ),
    ReportRow(
        *("within the simulations, p", "support", "p_value", "%.2g"),
        "Small if the data resemble none of the simulations, so that the method must extrapolate.",
    ),
    ReportRow(
        *("residuals over the simulations' largest", "support", "excess", "%.2g"),
        "Well above 1 if some data values are more extreme than in any simulation.",
    ),
    ReportRow(
        *("L-C2ST, p", "local", "p_value", "%.2g"),
        "Small if a classifier can tell the learned posterior from the true one near these data.",
    ),
    ReportRow(
        *("largest spread of members, σ", "members", "largest_spread", "%.2f"),
        "How far the posterior means of separately trained estimators scatter.",
    ),
)
# Those that have no row, by their key in a result's diagnostics.
OTHER_TESTS = {
    "agreement": (
        "agreement",
        "Means and widths are compared with those of a chain that uses the likelihood or, if there "
        "is none, with those of the other methods.",
    ),
    "calibration": (
        "calibration",
        "The method is run on simulations that it has not seen. If it is right, their true "
        "parameters rank uniformly among its draws: the bias is 0 and the width is the true "
        "scatter. Expected coverage and TARP test all the parameters jointly.",
    ),
    "edges": ("edges", "Whether the posterior is piled against a bound that is not physical."),
    "learning": ("learning", "Whether the posterior differs from the prior at all."),
    "suite": ("crashed rows", "Whether any imported simulation looks like a run that crashed."),
    "reach": ("reach", "Whether the posterior comes near the end of the simulated parameters."),
    "spill": ("spill", "Whether the network puts draws beyond the constraints of the prior."),
    "tail": ("tail", "Whether a new prior moves the posterior into the network's far tail."),
    "design": ("design", "The error that comes from learning how the simulations were placed."),
}
