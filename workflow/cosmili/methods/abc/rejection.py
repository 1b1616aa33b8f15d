"""Rejection ABC: keep the simulations that lie nearest to the observation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.prior import Prior
from cosmili.estimators.design.learned import Design
from cosmili.estimators.steps import Scale
from cosmili.methods.abc.fixing import newly_fixed
from cosmili.methods.abc.options import AbcSettings
from cosmili.methods.abc.polynomials import monomials
from cosmili.sampling.weights import effective_size, normalised

MIN_ACCEPTED = 100
# How much wider than the nearest quarter all the accepted draws may be.
MAX_BROADENING = 1.25


@dataclass(frozen=True)
class Summariser:
    apply: Callable[[Array], Array]
    of_fitted_rows: Array  # as if each had been left out of the fit
    # Takes data and, for each row, the fitted row from the same simulation. It gives their
    # summaries as if that row had been left out of the fit.
    of_siblings: Callable[[Array, Array], Array]


def fit_summaries(settings: AbcSettings, latent: Array, x: Array) -> Summariser:
    """Linear estimates of the parameters (Fearnhead & Prangle 2012), or the data themselves.

    Either is in units of its noise: its scatter about a quadratic in the parameters.
    """
    flat = x.reshape(len(x), -1)
    centre = np.median(flat, axis=0)
    spread = np.abs(flat - centre).mean(axis=0)
    spread[spread == 0] = np.inf

    def mild(x: Array) -> Array:
        # Linear over the bulk, and logarithmic in heavy tails.
        return np.arcsinh((x - centre) / (10 * spread))

    if not settings.regresses(flat.shape[1], latent.shape[1]):
        return _summariser(mild, latent, flat, regress=False)[0]
    # Noise that multiplies the signal needs logarithms throughout, or most of it is lost.
    rivals = (_summariser(each, latent, flat, regress=True) for each in (mild, Scale.fit(flat)))
    return min(rivals, key=lambda rival: rival[1])[0]


def _summariser(
    scale: Callable[[Array], Array], latent: Array, flat: Array, *, regress: bool
) -> tuple[Summariser, float]:
    """Also the mean squared error of its estimates, for rows that are left out of the fit."""

    def features(x: Array) -> Array:
        return scale(x.reshape(len(x), -1))

    fitted = features(flat)
    mean = fitted.mean(axis=0)
    fitted, weights = fitted - mean, np.eye(flat.shape[1])
    solved, misses = np.zeros(fitted.T.shape), np.zeros(fitted.shape)
    if regress:
        gram = fitted.T @ fitted
        solved = np.linalg.solve(gram + 1e-6 * np.trace(gram) / len(gram) * weights, fitted.T)
        targets = latent - latent.mean(axis=0)
        leverage, weights = (fitted * solved.T).sum(axis=1, keepdims=True), solved @ targets
        fitted = (fitted @ weights - leverage * targets) / (1 - leverage)
        misses = targets - fitted
    terms = monomials(latent, 2)
    noise = fitted - terms @ np.linalg.lstsq(terms, fitted)[0]
    sizes, axes = np.linalg.eigh(noise.T @ noise / len(noise))
    white = axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1]))

    def of_siblings(x: Array, rows: Array) -> Array:
        centred = features(x) - mean
        influence = (centred * solved.T[rows]).sum(axis=1, keepdims=True)
        return (centred @ weights - influence * misses[rows]) @ white

    found = Summariser(
        lambda x: (features(x) - mean) @ weights @ white, fitted @ white, of_siblings
    )
    return found, float(np.mean(misses**2))


def accept(
    settings: AbcSettings,
    theta: Array,
    distances: Array,
    training: Prior,
    prior: Prior,
    labels: Array | None = None,
    design: Design | None = None,
) -> Chain:
    """The chain of the nearest rows, reweighted to `prior`.

    `theta` was drawn from `design`, or else from `training`. `labels` tell which rows share a
    simulation, if any do. Those count as one effective draw.
    """
    log_weights = prior.log_density(theta) - training.log_density(theta)
    if design:
        points = training.to_latent(theta)
        log_weights += training.latent_log_density(points) - design.log_density(
            points, floored=True
        )
    fixed = newly_fixed(training, prior)
    for index in fixed:  # the distances hold these near their values, so they need no weight
        log_weights += training.marginals[index].log_density(theta[:, training.free_columns[index]])

    def effective_draws(rows: Array) -> float:
        weights = normalised(log_weights[rows])
        return effective_size(weights if labels is None else np.bincount(labels[rows], weights))

    order = np.flatnonzero(np.isfinite(log_weights))
    order = order[np.argsort(distances[order])]
    count = max(int(2 * np.sqrt(len(order))), MIN_ACCEPTED)
    if labels is not None and count < len(order) / 2:
        more = np.geomspace(count, len(order) / 2, 50).astype(int)
        count = next((n for n in more if effective_draws(order[:n]) >= MIN_ACCEPTED), count)
    if settings.quantile:
        count = round(settings.quantile * len(order))
    if settings.threshold:
        count = int((distances[order] <= settings.threshold).sum())
    rows = order[:count]
    if len(rows) < 8:
        raise InputError(
            f"abc accepted {len(rows)} simulations. Raise abc.quantile or abc.threshold."
        )
    weights, latent = normalised(log_weights[rows]), training.to_latent(theta[rows])
    latent = np.delete(latent, fixed, axis=1)
    if labels is not None:  # siblings would make the nearest quarter look narrow
        latent = latent[np.sort(np.unique(labels[rows], return_index=True)[1])]
    nearest = latent[: len(latent) // 4]
    broadening = float((latent.std(axis=0) / nearest.std(axis=0)).max()) if nearest[1:].size else 1
    size, findings = effective_draws(rows), []
    if broadening > MAX_BROADENING:
        findings.append(
            [
                "warn",
                f"The threshold widens it by {broadening - 1:.0%} or more. Run more simulations.",
            ]
        )
    if size < 0.95 * MIN_ACCEPTED:
        findings.append(
            ["fail", f"Only {size:.0f} effective draws were accepted. Run more simulations."]
        )
    diagnostics = {
        "ess": size,
        "threshold": float(distances[rows[-1]]),
        "broadening": broadening,
        "findings": findings,
    }
    draws = prior.with_fixed(theta[rows][:, prior.free_columns])
    return Chain(draws, weights, np.zeros(len(rows)), diagnostics)
