"""One verdict on whether an observation lies among the simulations, from two measures."""

from cosmili.diagnostics.findings import Finding, Limits, Outcome, worst
from cosmili.diagnostics.residuals import EXCESS, Excess
from cosmili.diagnostics.wording import LARGEST_SHOWN, chance

MIN_ROWS_FOR_CHANCE = 40
CHANCE = Limits(warn=0.01, fail=0.001)


def judge_support(p_value: float | None, excess: Excess | None, simulations: int) -> Outcome:
    """Either is None where the simulations are too few for it."""
    figures: dict[str, float] = {}
    signs = []
    if p_value is not None:
        figures["p_value"] = p_value
        signs.append(Finding(CHANCE.below(p_value), chance(p_value)))
    if excess:
        figures["excess"] = ratio = excess.ratio
        size = f"at least {min(ratio, LARGEST_SHOWN):.2g} times as far out as any of them"
        signs.append(Finding(EXCESS.above(ratio), size))
    if (verdict := worst(sign.verdict for sign in signs)) != "pass":
        sign, where = next(sign.reason for sign in signs if sign.verdict == verdict), ""
        if excess and excess.value is not None:
            figures["value"] = excess.value + 1
            where = f"Value {excess.value + 1} stands out, counting from 1. "
        reason = (
            f"The data lie outside the simulations ({sign}), so no posterior can be trusted. "
            f"{where}Check their units and order, the simulator's physics and the prior's range."
        )
        return Outcome(figures, [Finding(verdict, reason)])
    if p_value is None:
        reason = (
            f"With only {simulations} simulations, {'only a gross' if excess else 'no'} mismatch "
            f"between them and the data can be seen. The full test needs {MIN_ROWS_FOR_CHANCE}."
        )
        return Outcome(figures, [Finding("warn", reason)])
    return Outcome(figures)
