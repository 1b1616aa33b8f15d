"""Whether a posterior lies where its estimator has learned: among the simulations, and not in the
far tail of the network's own posterior."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.prior import Prior
from cosmili.diagnostics.findings import Finding, Limits, Outcome, most_severe
from cosmili.diagnostics.wording import listed, sigmas
from cosmili.estimators.design.learned import Design
from cosmili.estimators.spills import spilled_share
from cosmili.sampling.weights import systematic_resample

if TYPE_CHECKING:
    from cosmili.estimators.posterior import NeuralPosterior

DRAWS = 5000
# A chain ends where the simulations do, so its draws take a step of this many of its widths, which
# would leave an uncut Gaussian as it is. A cut at 2.2 and at 1.7 sigma sends these shares outside.
STEP, OUTSIDE = 0.6, Limits(warn=0.01, fail=0.025)
# A learned posterior rounds off that cut and draws back from it, so its steps reach further.
MARGIN = 1.3
# The far tail holds this share of a network's own posterior, and at most these of a reweighted one.
FAR_TAIL, IN_FAR_TAIL = 0.002, Limits(warn=0.1, fail=0.3)
# The error of a posterior's mean, in its widths, from not knowing the design exactly.
DOUBT = Limits(warn=0.25, fail=0.45)
# A stated distribution ends where so many times its simulations would, as the tails thin slowly.
BEYOND_THE_LAST = 4
# A Gaussian that is fitted to half of one spills 9%. Only a network's own draws are mirrored back.
MIRRORED, CUT_OFF = Limits(warn=0.12, fail=0.3), Limits(warn=0.05, fail=0.2)
MAX_REASONS = 3


def check_network(
    posterior: "NeuralPosterior", chain: Chain, x: Array, simulations: int | None
) -> dict[str, Outcome]:
    """Of the chain at the observation `x`, where it meets the end of what was simulated."""
    training, prior, design = posterior.training_prior, posterior.prior, posterior.design
    outcomes = {}
    if training.constraints and posterior.ensemble.learns_posterior:
        outcomes["spill"] = check_spill(posterior, x)
    if prior is training and design is None:
        return outcomes
    margin = MARGIN if posterior.ensemble.learns_posterior else 1
    outcomes["reach"] = check_reach(chain, prior, training, design, simulations, margin)
    if posterior.ensemble.learns_posterior:
        outcomes["tail"] = check_tail(posterior, chain, x)
        outcomes |= {"design": check_design(chain, prior, design)} if design else {}
    return outcomes


def with_outcomes(chain: Chain, outcomes: dict[str, Outcome]) -> Chain:
    tests = {name: outcome.stored() for name, outcome in outcomes.items()}
    return replace(chain, diagnostics=chain.diagnostics | {"tests": tests}) if tests else chain


def check_reach(
    chain: Chain,
    prior: Prior,
    training: Prior,
    design: Design | None,
    simulations: int | None,
    margin: float = 1,
) -> Outcome:
    """The simulations follow `design`, or else `training`."""
    theta = _stepped(chain, prior, margin)
    free, box = theta[:, training.free_columns], _box(prior, training, design, simulations)
    shares, findings = {}, []
    for name, values, (low, high) in zip(training.free_names, free.T, box.T, strict=True):
        sides = {
            f"below {low:.4g}": np.mean(values < low),
            f"above {high:.4g}": np.mean(values > high),
        }
        shares[name] = share = float(sum(sides.values()))
        beyond = " and ".join(side for side, part in sides.items() if part > share / 4)
        reason = (
            f"The simulations do not cover the posterior: it goes on to {name} {beyond}, where "
            f"they end, and is cut off there. Add simulations, or give {name} a prior within "
            f"{low:.4g} to {high:.4g} if you mean to assume that."
        )
        findings.append(Finding(OUTSIDE.above(share), reason))
    for names, points, share in _gaps(theta[training.contains(theta)], design) if design else ():
        shares[f"gap in {listed(names)}"] = share
        ranges = zip(names, *np.quantile(points, [0.05, 0.95], axis=0), strict=True)
        where = listed([f"{name} from {low:.3g} to {high:.3g}" for name, low, high in ranges])
        reason = (
            f"The simulations do not cover the posterior: it reaches a region with hardly any, at "
            f"{where}. Add simulations there."
        )
        findings.append(Finding(OUTSIDE.above(share), reason))
    return Outcome({"share_outside": shares}, most_severe(findings, MAX_REASONS))


def check_spill(posterior: "NeuralPosterior", x: Array) -> Outcome:
    own = posterior.ensemble.sample(x[None], DRAWS, np.random.default_rng(0))
    share = spilled_share(posterior.training_prior, own)
    reason = (
        f"The network puts {share:.0%} of its draws beyond the constraints, so it has not learned "
        "the posterior along their edge. Use nle, or importance sampling if you have a likelihood."
    )
    limits = MIRRORED if posterior.direct else CUT_OFF
    return Outcome({"share": share}, most_severe([Finding(limits.above(share), reason)]))


def check_tail(posterior: "NeuralPosterior", chain: Chain, x: Array) -> Outcome:
    """Hardly any simulation teaches a network its far tail, and calibration cannot test it. With
    many parameters, that of one of them is not yet the tail of all together."""
    ensemble, training, rng = posterior.ensemble, posterior.training_prior, np.random.default_rng(0)
    own, ours = ensemble.sample(x[None], DRAWS, rng)[0], training.to_latent(chain.theta[:DRAWS])
    low, high = np.quantile(own, [FAR_TAIL / 2, 1 - FAR_TAIL / 2], axis=0)
    beyond = ((ours < low) | (ours > high)).mean(axis=0)
    usual, found = (ensemble.log_density(points[None], x[None])[0] for points in (own, ours))
    share = float(max(beyond.max(), np.mean(found < np.quantile(usual, FAR_TAIL))))
    shifts = (ours.mean(axis=0) - own.mean(axis=0)) / own.std(axis=0)
    furthest = int(np.argmax(np.abs(shifts)))
    reason = (
        f"Your prior moves {training.free_names[furthest]} by {sigmas(shifts[furthest])} from "
        f"where the simulations' own distribution puts it, so {share:.0%} of the posterior rests "
        "on the network's far tail, which is not learned. The prior may be in tension with the "
        "data. Simulate under that prior, or use nle."
    )
    figures = {"share_in_far_tail": share, "largest_shift": float(abs(shifts[furthest]))}
    return Outcome(figures, most_severe([Finding(IN_FAR_TAIL.above(share), reason)]))


def check_design(chain: Chain, prior: Prior, design: Design) -> Outcome:
    """Of a chain that was divided by the design. Calibration cannot see an error in that."""
    theta = _equally_weighted(chain, np.random.default_rng(0))
    latent, free = design.prior.to_latent(theta), theta[:, prior.free_columns]
    scores = (free - free.mean(axis=0)) / free.std(axis=0)
    variance = np.sum([factor.error(latent, scores) ** 2 for factor in design.factors], axis=0)
    name, error = prior.free_names[np.argmax(variance)], float(np.sqrt(variance.max()))
    reason = (
        f"The simulations are too few to tell their own distribution here, which leaves {name} "
        f"uncertain by {sigmas(error)}. State it as simulations.design, or use nle or nre."
    )
    figures = {"departure": design.departure, "error": error}
    return Outcome(figures, most_severe([Finding(DOUBT.above(error), reason)]))


def _box(prior: Prior, training: Prior, design: Design | None, simulations: int | None) -> Array:
    """Where a parameter has one distribution in both, so has the thinning of its tails."""
    bounds = np.array([training.low, training.high])
    box = np.array(training.reach(BEYOND_THE_LAST * simulations)) if simulations else bounds
    ours = dict(zip(prior.free_names, prior.marginals, strict=True))
    same = [ours.get(n) == m for n, m in zip(training.free_names, training.marginals, strict=True)]
    box = np.where(same, bounds, box)
    return box if design is None else np.where(design.box == bounds, box, design.box)


def _gaps(theta: Array, design: Design) -> Iterator[tuple[list[str], Array, float]]:
    """For each factor with any draws in its gaps: its parameters, those draws and their share."""
    latent, free = design.prior.to_latent(theta), theta[:, design.prior.free_columns]
    for factor in design.factors:
        if (gap := factor.is_gap(latent)).any():
            names = [design.prior.free_names[column] for column in factor.columns]
            yield names, free[gap][:, factor.columns], float(gap.sum() / DRAWS)


def _stepped(chain: Chain, prior: Prior, margin: float) -> Array:
    """In the latent space, so that no step leaves the prior. `margin` widens the likelihood's part
    of the posterior, and so leaves what the data do not constrain."""
    rng = np.random.default_rng(0)
    latent = prior.to_latent(_equally_weighted(chain, rng))
    mean, (variances, axes) = latent.mean(axis=0), np.linalg.eigh(np.atleast_2d(np.cov(latent.T)))
    noise = rng.normal(size=latent.shape) * np.sqrt(np.abs(variances))
    along = np.sqrt(1 - STEP**2) * (latent - mean) @ axes + STEP * noise
    widening = margin / np.sqrt(1 + (margin**2 - 1) * np.minimum(variances, 1))
    return prior.from_latent(mean + widening * along @ axes.T)


def _equally_weighted(chain: Chain, rng: np.random.Generator) -> Array:
    return chain.theta[systematic_resample(chain.weights, DRAWS, rng)]
