"""NPE and NRE, trained on the draws of emulators, which never run out."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from cosmili.core.seeds import derive_rng
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.fitting import Job, on_draws
from cosmili.estimators.groups import Block, Groups
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.lockstep import together
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.scores import held_out_scores
from cosmili.estimators.trainer import Trainer, Training

# For each emulator, up to a limit if they share a network; for a guide's first guess; for a test.
DRAWS, MAX_DRAWS, GUIDE_DRAWS, TESTED_DRAWS = 10_000, 30_000, 3000, 200
# A guided network stands if it falls short of its emulator by no more nats for each parameter.
SHORTFALL = 0.1


def distil(
    emulated: Sequence[Estimator], settings: EstimatorSettings, groups: Groups, trainer: Trainer
) -> Training[list[Estimator]]:
    """For each emulator, the estimator that the settings ask for. For NLE, that is itself."""
    if kind_of(settings).models_data:
        return [replace(each, settings=settings) for each in emulated]
    fitted = yield from _Distillery(settings, groups, trainer).networks(emulated)
    return [_of_raw_data(*pair, settings) for pair in zip(fitted, emulated, strict=True)]


@dataclass(frozen=True)
class _Distillery:
    """Its networks take the emulators' scaled data."""

    settings: EstimatorSettings
    groups: Groups
    trainer: Trainer

    def networks(self, emulated: Sequence[Estimator]) -> Training[list[Estimator]]:
        """A guided network sees the data only through its guide, so one serves every fold without
        carrying anything of one emulator over to another."""
        first, others = emulated[0], list(enumerate(emulated))[1:]
        if not self.settings.guide or (self.settings.periodic and self.settings.guide == "auto"):
            return (yield from together(starmap(self._unguided, enumerate(emulated))))
        count = min(DRAWS * len(emulated), MAX_DRAWS)
        shared = yield from self._job(first, count, "draws", guide=True).fit()
        if self.settings.guide == "auto":
            tested = self._draws(first, TESTED_DRAWS, "test")
            exact = replace(first, shape=shared.shape, preprocessing=shared.preprocessing)
            score, allowance = self._score(shared, tested), SHORTFALL * self.groups.prior.dimensions
            if score < self._score(exact, tested) - allowance:
                rival = yield from self._unguided(0, first)
                if self._score(rival, tested) > score:
                    return [rival, *(yield from together(starmap(self._unguided, others)))]
        rest = yield from together(self._guided_by(*each, shared) for each in others)
        return [shared, *rest]

    def _unguided(self, fold: int, emulated: Estimator) -> Training[Estimator]:
        """A guide fails mostly where there are several modes, which a mixture suits."""
        stated = self.settings.architecture
        changes = {"guide": False, "architecture": "mixture" if stated == "auto" else stated}
        return self._job(emulated, DRAWS, f"draws of fold {fold + 1}", **changes).fit()

    def _guided_by(self, fold: int, emulated: Estimator, shared: Estimator) -> Training[Estimator]:
        assert shared.guide
        guide = yield from self._job(emulated, GUIDE_DRAWS, f"guide of fold {fold + 1}").fit_guide()
        guide.prior_mean = shared.guide.prior_mean
        guide.prior_precision = shared.guide.prior_precision
        return replace(shared, guide=guide)

    def _job(self, emulated: Estimator, count: int, name: str, **changes: object) -> Job:
        settings = self.settings.model_copy(update=changes)
        draws = TrainingSet([self._draws(emulated, count, name)], settings.validation_fraction)
        return on_draws(self.trainer.for_part(name), settings, draws, _emulator(emulated))

    def _draws(self, emulated: Estimator, count: int, name: str) -> Block:
        """Without those that would have failed."""
        rng = derive_rng(self.trainer.seed, "emulate", name)
        latent = self.groups.draw(count, rng)
        if emulated.success:
            chances = as_array(emulated.success(as_tensor(latent)))
            latent = latent[np.log(rng.random(count)) < chances]
        normal = as_tensor(rng.normal(size=(len(latent), *emulated.blueprint.shape)))
        return latent, as_array(_emulator(emulated).draw(as_tensor(latent), normal))

    def _score(self, estimator: Estimator, tested: Block) -> float:
        return held_out_scores(estimator, self.groups, *tested, np.random.default_rng(0)).mean()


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
