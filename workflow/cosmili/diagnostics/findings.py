"""From the results of tests to a verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from cosmili.core.arrays import Array

Verdict = Literal["pass", "warn", "fail"]
SEVERITY: tuple[Verdict, ...] = ("pass", "warn", "fail")
TAIL_POINTS = 20


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Outcome:
    """What one family of tests measured, and what it found."""

    figures: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)

    def stored(self) -> dict[str, Any]:
        """As plain JSON values, for a chain's diagnostics."""
        return self.figures | {"findings": [[each.verdict, each.reason] for each in self.findings]}

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any]) -> Self:
        figures = {key: value for key, value in stored.items() if key != "findings"}
        return cls(figures, [Finding(*finding) for finding in stored.get("findings", [])])


@dataclass(frozen=True)
class Limits:
    warn: float
    fail: float

    def above(self, effect: float) -> Verdict:
        return "fail" if effect > self.fail else "warn" if effect > self.warn else "pass"

    def below(self, p_value: float) -> Verdict:
        return "fail" if p_value < self.fail else "warn" if p_value < self.warn else "pass"


def mildest(*verdicts: Verdict) -> Verdict:
    """A fault must be both significant and large enough to matter."""
    return min(verdicts, key=SEVERITY.index)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=SEVERITY.index, default="pass")


def most_severe(findings: Iterable[Finding], limit: int | None = None) -> list[Finding]:
    faults = [finding for finding in findings if finding.verdict != "pass"]
    return sorted(faults, key=lambda finding: -SEVERITY.index(finding.verdict))[:limit]


def tail_probability(value: float, null: Array) -> float:
    """The chance of a positive statistic at least this large, given draws of it under the null.

    Beyond the largest draw, a Pareto tail is fitted to the top tenth. That errs on the side of
    chance for the lighter tails that distances have.
    """
    exceeding = int((null >= value).sum())
    p_value = (exceeding + 1) / (len(null) + 1)
    top = max(10, len(null) // 10)
    tail = np.sort(null)[-top - 1 :]
    if exceeding or len(null) < 2 * top or tail[0] <= 0:
        return p_value
    total_excess = max(np.log(tail[1:] / tail[0]).sum(), np.finfo(float).eps)
    beyond = (1 + np.log(value / tail[0]) / total_excess) ** -top
    return float(min(p_value, top / len(null) * beyond))


def tail_index(sizes: Array) -> Array:
    """Hill's estimate along the last axis: by how much, as a logarithm, a record is broken."""
    top = int(np.clip(sizes.shape[-1] // 3, 2, TAIL_POINTS))
    logs = np.log(np.sort(sizes)[..., -top - 1 :])
    return (logs[..., 1:] - logs[..., :1]).mean(axis=-1)
