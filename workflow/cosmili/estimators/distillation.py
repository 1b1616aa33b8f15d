"""NPE and NRE, trained on the draws of emulators, which never run out."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from cosmili.core.seeds import derive_rng
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fitting import on_draws
from cosmili.estimators.groups import Block, Groups
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.loop import Trainer
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.scores import held_out_scores

# For each emulator, up to a limit if they share a network; for a guide's first guess; for a test.
DRAWS, MAX_DRAWS, GUIDE_DRAWS, TESTED_DRAWS = 10_000, 30_000, 3000, 200
# A guided network stands if it falls short of its emulator by no more nats for each parameter.
SHORTFALL = 0.1


def distil(
    emulated: Sequence[Estimator], settings: EstimatorSettings, groups: Groups, trainer: Trainer
) -> list[Estimator]:
    """For each emulator, the estimator that the settings ask for. For NLE, that is itself."""
    if kind_of(settings).models_data:
        return [replace(each, settings=settings) for each in emulated]
    first, rng = emulated[0], derive_rng(trainer.seed, "draws")
    tested = _draws(first, groups, TESTED_DRAWS, rng)

    def trained(source: Estimator, count: int, name: str, **changes: object) -> Estimator:
        draws = TrainingSet([_draws(source, groups, count, rng)], settings.validation_fraction)
        given = settings.model_copy(update=changes), draws, _emulator(source)
        return on_draws(trainer.for_part(name), *given).fit()

    def score(estimator: Estimator) -> float:
        return held_out_scores(estimator, groups, *tested, np.random.default_rng(0)).mean()

    def with_own_guide(shared: Estimator, source: Estimator) -> Estimator:
        draws = TrainingSet(
            [_draws(source, groups, GUIDE_DRAWS, rng)], settings.validation_fraction
        )
        guide = on_draws(trainer.for_part("guide"), settings, draws, _emulator(source)).guide
        assert shared.guide
        guide.prior_mean, guide.prior_precision = (
            shared.guide.prior_mean,
            shared.guide.prior_precision,
        )
        return replace(shared, guide=guide)

    stated = settings.architecture != "auto"
    unguided = {"guide": False, "architecture": settings.architecture if stated else "mixture"}
    # A guided network sees the data only through its guide, so one serves every fold without
    # carrying anything of one emulator over to another.
    if settings.guide:
        shared = trained(first, min(DRAWS * len(emulated), MAX_DRAWS), "guided draws", guide=True)
        exact = replace(first, shape=shared.shape, preprocessing=shared.preprocessing)
        enough = (
            settings.guide is True
            or score(shared) > score(exact) - SHORTFALL * groups.prior.dimensions
        )
    if not (settings.guide and enough):
        own = trained(first, DRAWS, "draws", **unguided)
    if settings.guide and (enough or score(shared) > score(own)):
        fitted = [shared, *(with_own_guide(shared, each) for each in emulated[1:])]
    else:
        fitted = [
            own,
            *(trained(e, DRAWS, f"draws {i}", **unguided) for i, e in enumerate(emulated[1:], 2)),
        ]
    return [_of_raw_data(*pair, settings) for pair in zip(fitted, emulated, strict=True)]


def _draws(emulated: Estimator, groups: Groups, count: int, rng: np.random.Generator) -> Block:
    """Of scaled data, without those that would have failed."""
    latent = groups.draw(count, rng)
    if emulated.success:
        latent = latent[np.log(rng.random(count)) < as_array(emulated.success(as_tensor(latent)))]
    normal = as_tensor(rng.normal(size=(len(latent), *emulated.blueprint.shape)))
    return latent, as_array(_emulator(emulated).draw(as_tensor(latent), normal))


def _emulator(estimator: Estimator) -> Emulator:
    assert isinstance(estimator.network, Emulator)
    return estimator.network


def _of_raw_data(fitted: Estimator, emulated: Estimator, settings: EstimatorSettings) -> Estimator:
    kept = {key: emulated.history[key] for key in ("compression", "failed_rows")}
    return replace(
        fitted,
        settings=settings,
        shape=emulated.shape,
        preprocessing=emulated.preprocessing,
        history=deepcopy(fitted.history) | kept,
        success=None if settings.learns_posterior else emulated.success,
    )
