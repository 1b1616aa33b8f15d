"""A short trial of training and sampling."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.parts import Layout
from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.estimators.ensemble import Ensemble
from cosmili.estimators.maps.front import Front
from cosmili.estimators.maps.reduction import reduces_maps
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.estimators.timing_estimate import estimate_training
from cosmili.pipeline.planning.pilots import timed
from cosmili.statistics.description import Description

HELD_OUT_TRIED = 8


def as_trained_on(settings: EstimatorSettings, x: Array, layout: Layout) -> tuple[float, Array]:
    """The seconds that a row's maps take to reduce to their statistics, and the rows after that."""
    description = Description.of(layout, layout.split(x))
    if not (description.maps and reduces_maps(settings, layout)):
        return 0.0, x
    features = Front(description).features(parts := layout.split(x))  # compiles
    return timed(Front(description).features, parts)[0] / len(x), features


def try_training(
    settings: EstimatorSettings,
    prior: Prior,
    theta: Array,
    x: Array,
    count: int,
    cheap: int,
    draws: list[int],
    seed: int,
) -> list[float]:
    """The seconds to train once on `count` rows like these, to pretrain on `cheap` rows, to sample
    for one observation, and to sample for one held-out simulation.

    `draws` are those of the last two.
    """
    held_out = np.arange(HELD_OUT_TRIED) % len(x)
    rngs = [derive_rng(seed, "pilot", row) for row in range(HELD_OUT_TRIED)]
    latent = prior.to_latent(theta)
    training, estimator = estimate_training(settings, latent, x, count)
    pretrains = cheap and settings.pretraining
    pretraining = estimate_training(settings, latent, x, cheap)[0] if pretrains else 0
    posterior = NeuralPosterior(Ensemble([estimator] * settings.members), prior, prior)
    sampling, _ = timed(posterior.chains, x[:1], rngs[:1], draws[0])
    testing, _ = timed(posterior.beside, theta[held_out], x[held_out], rngs, draws[1])
    return [training, pretraining, sampling, testing / HELD_OUT_TRIED]
