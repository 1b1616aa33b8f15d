import pytest

from cosmili.report.tables import cell, if_doubled, plus_minus


@pytest.mark.parametrize(
    ("mean", "sd", "text"),
    [
        (0.73812, 0.02649, "0.738 ± 0.026"),
        (-0.5, 0.0999, "-0.50 ± 0.10"),
        (67.36, 12.4, "67 ± 12"),
        (2.1034e-9, 3.1e-11, "(2.103 ± 0.031)e-9"),
        (3.0, 0.0, "3"),
    ],
)
def test_two_digits_of_the_error(mean, sd, text):
    assert plus_minus(mean, sd) == text


def test_a_handful_of_effective_samples_is_not_quoted():
    sampler = {"converged": False, "ess": 4.0}
    result = {"constraints": {"a": {"mean": 1, "sd": 1}}, "diagnostics": {"sampler": sampler}}
    assert cell(result, "a") == "-"


@pytest.mark.parametrize(
    ("gain", "error", "text"),
    [
        (0.31, 0.05, "gain about 0.3 nats: error bars about 6% narrower."),
        (0.04, 0.01, "gain about 0.04 nats"),
        (-0.1, 0.05, "gain nothing measurable: under 0.1 nats."),
        (None, None, "does not show"),
    ],
)
def test_a_gain_within_its_error_is_not_promised(gain, error, text):
    curve = {"gain_if_doubled": gain, "gain_error": error, "narrowing_if_doubled": 0.06}
    assert text in if_doubled(curve)
