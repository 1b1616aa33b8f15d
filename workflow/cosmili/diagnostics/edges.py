"""Posterior mass that is piled against an edge of the prior."""

import numpy as np
from scipy.special import ndtr

from cosmili.core.arrays import Array
from cosmili.core.bounds import Bounds
from cosmili.core.chain import Chain, moments
from cosmili.core.marginals import log_standard_normal
from cosmili.core.prior import Prior
from cosmili.diagnostics.findings import Finding, Outcome

CHANCE = 0.04  # of a false alarm, from all edges together
EDGE_SHARE, PRIOR_DRAWS = 0.02, 20_000

# A unit Gaussian that peaks this far beyond an edge leaves a tail within it of these moments.
_BEYOND = np.linspace(-1, 3, 81)
_HAZARD = np.exp(log_standard_normal(_BEYOND)) / ndtr(-_BEYOND)
_MEAN = _HAZARD - _BEYOND
_SD_OVER_MEAN = np.sqrt(1 - _HAZARD * _MEAN) / _MEAN


def check_edges(chain: Chain, prior: Prior, bounds: Bounds | None = None) -> Outcome:
    """Mass at an edge is normal for a weak constraint. It counts if a truth within the prior would
    seldom put the likelihood's peak so far out."""
    ends = prior.with_fixed(np.stack([prior.low, prior.high]))
    # Distances from each edge, of shape (side, draw, parameter), and as shares of the prior.
    distances = np.abs(prior.natural(chain.theta) - prior.natural(ends)[:, None])
    shares = np.abs(ndtr(prior.to_latent(chain.theta)) - ndtr(prior.to_latent(ends))[:, None])
    edges, margins = np.argwhere(np.isfinite(prior.natural(ends))), prior.margins(chain.theta)
    figures, findings, allowed = {}, [], CHANCE / max(len(edges) + len(margins), 1)
    for side, i in edges:
        name, which, share = prior.free_names[i], ("lower", "upper")[side], shares[side, :, i]
        figures[f"{name} {which}"] = float(np.average(share < EDGE_SHARE, weights=chain.weights))
        chosen = not bounds or bounds.is_chosen(name, which)
        if chosen and _chance(distances[side, :, i], share, chain.weights) < allowed:
            limit = ends[side, prior.free_columns[i]]
            reason = (
                f"{name} is piled against its {which} limit of {limit:.4g}, "
                f"so the constraint depends on that limit. Widen it, or say `physical: {which}`."
            )
            findings.append(Finding("warn", reason))
    of_prior = prior.margins(prior.draw(PRIOR_DRAWS, np.random.default_rng(0))) if margins else {}
    for constraint, margin in margins.items():
        share = np.searchsorted(np.sort(of_prior[constraint]), margin) / PRIOR_DRAWS
        if _chance(margin, share, chain.weights) < allowed:
            reason = (
                f"The posterior is piled against the constraint {constraint}, and depends on it."
            )
            findings.append(Finding("warn", reason))
    return Outcome({"mass_in_outer_2_percent": figures}, findings)


def _chance(distances: Array, shares: Array, weights: Array) -> float:
    """That a truth within the prior puts the likelihood's peak so far beyond an edge."""
    mean, sd = moments(distances, weights)
    if sd < _SD_OVER_MEAN[0] * mean:
        return 1.0
    beyond = np.interp(sd / mean, _SD_OVER_MEAN, _BEYOND) if mean else _BEYOND[-1]
    # The likelihood's width times ∫ Φ(−z) dz from `beyond` on comes to this.
    return float(np.average(shares, weights=weights) * ndtr(-beyond))
