"""Calibration on held-out simulations: SBC ranks, expected coverage, TARP and information gain.

If the posterior is right, the truth ranks uniformly among its draws in any function of the
parameters and the data (Talts et al. 2018; Modrák et al. 2023). Φ⁻¹ of the ranks is then standard
normal, and its mean and width measure the posterior's bias and overconfidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, kolmogorov, ndtr, ndtri

from cosmili.core.arrays import Array
from cosmili.diagnostics.baseline import moment_features
from cosmili.diagnostics.findings import Finding, Limits, Outcome, mildest, most_severe, worst
from cosmili.diagnostics.wording import sigmas

CHANCE = Limits(warn=0.03, fail=0.005)  # of a false alarm, from all these tests together
BIAS = Limits(warn=0.15, fail=0.3)  # in posterior standard deviations
NARROWNESS = Limits(warn=1.1, fail=1.2)  # the true scatter over the posterior's width
WIDENESS = Limits(warn=1.2, fail=2.0)
SHAPE = Limits(warn=0.1, fail=0.2)  # the largest gap between the ranks' distribution and uniform
JOINT = Limits(warn=0.25, fail=0.5)  # the mean of Φ⁻¹(rank), for up to four parameters
CAUTION = Limits(warn=0.5, fail=np.inf)  # the same if negative: 0.5 is about 20% too wide
# Ranks among a few hundred draws cannot measure a larger bias or scatter than this.
SATURATED = 2.0
SPIKE = 0.02  # a posterior's width over the prior's
MIN_HELD_OUT = 15
MAX_REASONS = 3
REMEDY = (
    "Use more simulations or ensemble members, or importance sampling if you have a likelihood."
)


@dataclass(frozen=True)
class HeldOut:
    """Along the second axis of every array, the truth comes first and its draws after it."""

    columns: Mapping[str, Array]  # (simulations, 1 + draws) for each parameter, derived ones too
    latent: Array  # (simulations, 1 + draws, dimensions)
    log_posterior: Array  # (simulations, 1 + draws)
    guess: Array  # (simulations, 2 dimensions): moment_features as the data alone predict them


def truth_ranks(values: Array, rng: np.random.Generator) -> Array:
    """Exactly uniform on (0, 1) if the first column is exchangeable with the rest, ties or not."""
    below, tied = (values < values[:, :1]).sum(axis=1), (values == values[:, :1]).sum(axis=1)
    return (below + rng.random(len(values)) * np.maximum(tied, 1)) / values.shape[1]


def joint_ranks(held_out: HeldOut, rng: np.random.Generator) -> dict[str, Array]:
    """The credibility of the smallest region that holds the truth, for two families of regions.

    TARP's (Lemos et al. 2023) are centred on a guess from the data. Centres that ignore the data
    would, like all the other ranks, pass a "posterior" that is only the prior.
    """
    distances = ((moment_features(held_out.latent) - held_out.guess[:, None]) ** 2).sum(axis=-1)
    return {
        "coverage": truth_ranks(-held_out.log_posterior, rng),
        "tarp": truth_ranks(distances, rng),
    }


def check_calibration(
    held_out: HeldOut, rng: np.random.Generator
) -> tuple[Outcome, dict[str, Array]]:
    """Also returns the ranks, under "parameter/NAME", "coverage" and "tarp"."""
    marginal = {name: truth_ranks(values, rng) for name, values in held_out.columns.items()}
    joint = joint_ranks(held_out, rng)
    count, _, dimensions = held_out.latent.shape
    tests = 3 * len(marginal) + len(joint)
    figures: dict[str, object] = {
        "held_out": count,
        "information_gain": information_gain(held_out.latent),
    }
    findings, parameters = [], {}
    for name, ranks in marginal.items():
        values = held_out.columns[name]
        with np.errstate(all="ignore"):
            contraction = np.nanmedian(values[:, 1:].std(axis=1)) / np.nanstd(values[:, 0])
        parameters[name], found = _check_parameter(name, ranks, tests, contraction < SPIKE)
        parameters[name]["width_over_prior"] = float(contraction)
        findings += found
    shifts = {name: float(ndtri(ranks).mean()) for name, ranks in joint.items()}
    # Small errors in many parameters add up in a joint rank, as √dimensions.
    scale = max(1, np.sqrt(dimensions) / 2)
    for name, ranks in joint.items():
        shift = shifts[name]
        p_value = float(2 * ndtr(-abs(shift) * np.sqrt(count)))
        size = JOINT.above(shift / scale)
        if shift < 0:  # width alone lowers both ranks, and is a lesser fault than what it leaves
            unexplained = min(shifts["coverage"], 0) - shift
            size = worst([CAUTION.above(-shift / scale), JOINT.above(unexplained / scale)])
        verdict = mildest(CHANCE.below(p_value * tests), size)
        covered = float((ranks < 0.68).mean())
        figures[name] = {"shift": shift, "p_value": p_value, "covered_at_68": covered}
        findings.append(Finding(verdict, _joint_reason(name, shift, covered)))
    ranks_by_name = {f"parameter/{name}": ranks for name, ranks in marginal.items()} | joint
    return Outcome(
        figures | {"parameters": parameters}, most_severe(findings, MAX_REASONS)
    ), ranks_by_name


def information_gain(latent: Array) -> float:
    """The mean log ratio of prior to posterior volume, in nats, as if both were Gaussian."""

    def log_volume(points: Array) -> Array:
        centred = points - points.mean(axis=-2, keepdims=True)
        covariance = centred.swapaxes(-1, -2) @ centred / (points.shape[-2] - 1)
        return np.linalg.slogdet(covariance).logabsdet / 2

    draws = latent[:, 1:]
    return float(log_volume(draws.reshape(-1, draws.shape[-1])) - log_volume(draws).mean())


def _check_parameter(
    name: str, ranks: Array, tests: int, is_spike: bool
) -> tuple[dict[str, float], list[Finding]]:
    count, scores = len(ranks), ndtri(ranks)
    bias, scatter = float(-scores.mean()), float(scores.std(ddof=1))
    gap = float(np.abs(np.sort(ranks) - (np.arange(count) + 0.5) / count).max() + 0.5 / count)
    smaller = chdtr(count - 1, (count - 1) * scatter**2)
    p_bias = float(2 * ndtr(-abs(bias) * np.sqrt(count)))
    p_width, p_shape = float(2 * min(smaller, 1 - smaller)), float(kolmogorov(gap * np.sqrt(count)))
    width_size = NARROWNESS.above(scatter) if scatter > 1 else WIDENESS.above(1 / scatter)
    size = sigmas(bias) if abs(bias) < SATURATED else f"over {sigmas(SATURATED)}"
    faults = [
        (
            p_bias,
            BIAS.above(abs(bias)),
            f"is too {'high' if bias > 0 else 'low'} by {size}",
        ),
        (
            p_width,
            width_size,
            _width_fault(scatter),
        ),
        (
            p_shape,
            SHAPE.above(gap),
            f"has a posterior of the wrong shape (ranks are off by {gap:.0%})",
        ),
    ]
    findings = [
        Finding(
            mildest(CHANCE.below(p * tests), effect),
            f"On held-out simulations, {name} {fault}. {REMEDY}",
        )
        for p, effect, fault in faults
    ]
    if is_spike and 1 / scatter > WIDENESS.fail:
        reason = (
            f"The simulations fix {name} more exactly than a network can follow, as if they had no "
            "noise. Add the noise of your measurement, drawn afresh for every row."
        )
        findings.insert(0, Finding(findings[1].verdict, reason))
    figures = {
        "bias": bias,
        "width_ratio": 1 / scatter,
        "p_value": min(1, 3 * min(p_bias, p_width, p_shape)),
    }
    return figures, most_severe(findings, 1)


def _width_fault(scatter: float) -> str:
    if scatter > SATURATED:
        return "has error bars that are less than half as wide as they should be"
    if scatter > 1:
        return f"has error bars {1 - 1 / scatter:.0%} too narrow"
    if scatter < 1 / 2:
        return "has error bars over twice as wide as they need be"
    return f"has error bars {1 / scatter - 1:.0%} too wide"


def _joint_reason(name: str, shift: float, covered: float) -> str:
    if name == "tarp" and shift < 0:
        fault = "the posterior ignores information that a simple fit finds in the data"
    else:
        fault = f"the joint 68% region holds the truth {covered:.0%} of the time"
    test = "TARP" if name == "tarp" else "expected coverage"
    return f"On held-out simulations, {fault} ({test}). {REMEDY}"
