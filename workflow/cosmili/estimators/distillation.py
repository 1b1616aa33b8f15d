"""NPE and NRE, trained on an emulator's draws, which never run out."""

from dataclasses import replace

import numpy as np

from cosmili.core.seeds import derive_rng
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fitting import fit_to_draws
from cosmili.estimators.groups import Groups
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.loop import Trainer
from cosmili.estimators.options import EstimatorSettings

DRAWS = 10_000


def distil(
    emulated: Estimator, settings: EstimatorSettings, groups: Groups, trainer: Trainer
) -> Estimator:
    """The estimator that the settings ask for. For NLE, that is the emulator itself."""
    if kind_of(settings).models_data:
        return replace(emulated, settings=settings)
    emulator, rng = emulated.network, derive_rng(trainer.seed, "draws")
    assert isinstance(emulator, Emulator)
    latent = groups.draw(DRAWS, rng)
    if emulated.success:
        latent = latent[np.log(rng.random(DRAWS)) < as_array(emulated.success(as_tensor(latent)))]
    normal = as_tensor(rng.normal(size=(len(latent), *emulated.blueprint.shape)))
    y = as_array(emulator.draw(as_tensor(latent), normal))
    fitted = fit_to_draws(trainer, settings, TrainingSet([(latent, y)], settings.validation_fraction), emulator)
    kept = {key: emulated.history[key] for key in ("compression", "failed_rows")}
    return replace(
        fitted,
        shape=emulated.shape,
        preprocessing=emulated.preprocessing,
        history=fitted.history | kept,
        success=None if settings.learns_posterior else emulated.success,
    )
