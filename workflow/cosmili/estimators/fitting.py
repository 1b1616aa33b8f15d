"""Our own backend: trains the candidates that the policy lists, and finishes the winner."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosmili.core.arrays import Array
from cosmili.core.seeds import derive_seed
from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.guide import Guide
from cosmili.estimators.history import loss_history
from cosmili.estimators.kinds import LIKELIHOOD, POSTERIOR, Kind, kind_of
from cosmili.estimators.learned import Blueprint, Learned
from cosmili.estimators.lockstep import regroup
from cosmili.estimators.loop import Fit, Schedule
from cosmili.estimators.networks import LEARNED_COMPRESSIONS, Likelihood, Network
from cosmili.estimators.options import EstimatorSettings, PosteriorSettings
from cosmili.estimators.placement import applied
from cosmili.estimators.policy import (
    Candidate,
    Choice,
    Compression,
    choose_candidates,
    with_guide_that_gains,
)
from cosmili.estimators.preprocessing import Preprocessing, fit_preprocessing
from cosmili.estimators.schedules import full_schedule, in_cycles, shortened, stretch
from cosmili.estimators.screening import BLUR, are_small_counts, lattice_steps
from cosmili.estimators.selection import halve, try_briefly
from cosmili.estimators.steps import Scale
from cosmili.estimators.success import fit_success
from cosmili.estimators.trainer import Trainer, Training

# The shares of a full schedule that a guide's two networks get.
GUIDE_START, GUIDE_MODEL = 0.08, 0.35
VALUES_TO_LOOK_AT, MIN_ROWS_TO_LOOK_AT = 2_000_000, 500
GAUSSIAN = Candidate("gaussian")


def fit_estimator(
    trainer: Trainer,
    settings: EstimatorSettings,
    data: TrainingSet,
    derivatives: Array | None = None,
    noise: Array | None = None,
) -> Training[Estimator]:
    prepared = fit_preprocessing(settings, *data.independent_sample, derivatives, data, noise)
    job = Job(trainer, data, settings, *prepared)
    if job.kind.models_data and job.compression.name in LEARNED_COMPRESSIONS:
        job = yield from job.on_learned_summaries()
    fitted = yield from job.fit()
    estimator = replace(fitted, success=(yield from fit_success(trainer, settings, data)))
    estimator.history["seconds"] = trainer.seconds
    return estimator


def on_draws(
    trainer: Trainer, settings: EstimatorSettings, draws: TrainingSet, emulator: Emulator
) -> "Job":
    """They are scaled already, and the emulator itself is the guide."""
    compression = Compression("none", "The emulator's draws are taken as they are.")
    unchanged = Preprocessing([Scale.identity(draws.sample[1].shape[1])])
    return Job(trainer, draws, settings, unchanged, compression, emulator=emulator)


@dataclass(frozen=True)
class Job:
    """One training set under one preprocessing. Its loaders are made on first use."""

    trainer: Trainer
    data: TrainingSet
    settings: EstimatorSettings
    preprocessing: Preprocessing
    compression: Compression
    summariser: Estimator | None = None
    emulator: Emulator | None = None  # which made the data
    brief: bool = False  # whether its schedules are shortened, the guide's included
    entered: dict[Candidate, str] = field(default_factory=dict)  # with their names in the trainer

    @property
    def kind(self) -> Kind:
        return kind_of(self.settings)

    def fit(self) -> Training[Estimator]:
        values = self.preprocessing.scale.sd.size
        name, reason, _ = self.compression
        shortlist = choose_candidates(
            self.settings,
            name,
            rows=self._rows,
            dimensions=self._dimensions,
            values=values,
            counts=self.kind.models_data and name == "none" and are_small_counts(self._sample),
        )
        choices, margin = [_choice("compression", name, reason)], self._margin
        if shortlist.brief:
            job = replace(self, brief=True)
            brief = list(shortlist.brief)
            winner, reason = yield from try_briefly(self.trainer, brief, job._enter, margin)
            choices += [_choice("candidate", each, shortlist.brief[each]) for each in job.entered]
            if winner:
                return job._estimator(winner, [*choices, _choice("architecture", winner, reason)])
            choices.append(_choice("schedule", "full", reason))
        yield from regroup()
        candidates = shortlist.full
        if len({each.guided for each in candidates}) > 1:
            guide = yield from self.fit_guide()
            candidates = with_guide_that_gains(candidates, guide.gain(*self._loader.validation))
        choices += [_choice("candidate", *listed) for listed in candidates.items()]
        winner, reason = yield from halve(
            self.trainer, list(candidates), self._enter, margin, stretch(self.settings)
        )
        yield from self.trainer.finish(self.entered[winner])
        return self._estimator(winner, [*choices, _choice("architecture", winner, reason)])

    def on_learned_summaries(self) -> Training["Job"]:
        """NLE's loss would let learned summaries collapse, so an NPE learns them first."""
        latent, x = self.data.independent_sample
        first = {"architecture": "mixture", "summaries": self.settings.summaries or latent.shape[1]}
        settings = PosteriorSettings.model_validate(dict(self.settings) | first)
        summariser = yield from replace(self, settings=settings, entered={}).fit()
        plain = PosteriorSettings(compression="none")
        preprocessing, _ = fit_preprocessing(plain, latent, summariser.summarise(x), None)
        return replace(self, preprocessing=preprocessing, summariser=summariser)

    def _estimator(self, winner: Candidate, choices: list[Choice]) -> Estimator:
        network = self.trainer.fits[self.entered[winner]].network
        assert isinstance(network, Learned)
        return Estimator(
            self._plan(self.kind, winner)[0],
            self.settings,
            self.data.sample[1].shape[1:],
            self.preprocessing,
            network,
            self._history(winner) | {"choices": choices},
            guide=self._guide if winner.guided else None,
            summariser=self.summariser,
        )

    @property
    def _dimensions(self) -> int:
        return self.data.sample[0].shape[1]

    @property
    def _margin(self) -> float:
        return self.kind.margin(self.preprocessing.scale.sd.size)

    @property
    def _rows(self) -> int:
        """Those that the choices are made for: a timing estimate stands in for a larger set."""
        return round(self.data.rows * self.trainer.scale)

    @cached_property
    def _sample(self) -> Array:
        """Enough rows to tell discrete values by, before they are scaled."""
        x = self.data.independent_sample[1]
        return self._unscaled(x[: max(VALUES_TO_LOOK_AT // x[0].size, MIN_ROWS_TO_LOOK_AT)])

    def _unscaled(self, x: Array) -> Array:
        return self.preprocessing.unscaled(self.summariser.summarise(x) if self.summariser else x)

    def _prepare(self, x: Array, rng: np.random.Generator) -> Tensor:
        x = self.summariser.summarise(x) if self.summariser else x
        return applied(self.preprocessing.steps, x)

    @cached_property
    def _loader(self) -> BatchLoader:
        return BatchLoader(self.data, self._prepare)

    @cached_property
    def _blurred_loader(self) -> BatchLoader:
        blur = BLUR * lattice_steps(self._sample)

        def prepare(x: Array, rng: np.random.Generator) -> Tensor:
            return applied([self.preprocessing.scale], rng.normal(self._unscaled(x), blur))

        return BatchLoader(self.data, prepare) if blur.any() else self._loader

    @cached_property
    def _guided_loader(self) -> BatchLoader:
        return self._loader.mapped(self._guide)

    @cached_property
    def _guide(self) -> Guide:
        torch.manual_seed(derive_seed(self.trainer.seed, "guide"))
        return Guide(self._dimensions, self.settings, self.preprocessing.scale, self.emulator)

    def fit_guide(self) -> Training[Guide]:
        """Unless it has been fitted already."""
        guide = self._guide
        parts = (POSTERIOR, guide.start, GUIDE_START), (LIKELIHOOD, guide.model, GUIDE_MODEL)
        for kind, network, share in parts:
            name = f"{'brief ' * self.brief}guide's {kind.tag}"
            if name in self.trainer.fits or not isinstance(network, Network):
                continue
            blueprint, loader = self._plan(kind, GAUSSIAN)
            full = self._schedule(kind, blueprint, loader)
            short = replace(full, epochs=math.ceil(share * full.epochs / stretch(self.settings)))
            network.start_from(*loader.independent_sample)
            self.trainer.add(name, Fit(network, loader, short, self.settings))
            yield from self.trainer.finish(name)
        guide.initialise(self._loader.sample[0])
        return guide

    def _enter(self, candidate: Candidate) -> Training[str]:
        if candidate.guided:
            yield from self.fit_guide()
        blueprint, loader = self._plan(self.kind, candidate)
        name = f"{self.kind.tag} {candidate}"
        torch.manual_seed(derive_seed(self.trainer.seed, name))
        network = self.kind.build(blueprint, self.settings, self.preprocessing.scale)
        network.start_from(*loader.independent_sample)
        # A Gaussian likelihood is often exact and the quickest to sample, so rivals face its best.
        if isinstance(network, Likelihood) and GAUSSIAN in self.entered:
            yield from self.trainer.finish(self.entered[GAUSSIAN])
            network.adopt(self.trainer.fits[self.entered[GAUSSIAN]].network)
        schedule = self._schedule(self.kind, blueprint, loader)
        if not (self.brief or candidate.guided):  # which are short already
            schedule = in_cycles(schedule, self.settings, self._margin)
        self.trainer.add(name, Fit(network, loader, schedule, self.settings))
        self.entered[candidate] = name
        return name

    def _plan(self, kind: Kind, candidate: Candidate) -> tuple[Blueprint, BatchLoader]:
        architecture, guided, _ = candidate
        if guided:
            loader = self._guided_loader
        else:
            loader = self._blurred_loader if kind.models_data else self._loader
        compression, shape = self.compression.name, tuple(loader.sample[1].shape[1:])
        blueprint = Blueprint(kind.tag, architecture, compression, self._dimensions, shape, guided)
        return replace(blueprint, emulated=guided and self.emulator is not None), loader

    def _schedule(self, kind: Kind, blueprint: Blueprint, loader: BatchLoader) -> Schedule:
        rows = round(loader.rows * self.trainer.scale)
        full = full_schedule(kind, blueprint, self.settings, rows, loader.largest_batch)
        return shortened(full, self._rows) if self.brief else full

    @property
    def _models_every_value(self) -> bool:
        """As a density, so that its evidence is that of the data themselves."""
        if not (self.kind.models_data and self.compression.name == "none"):
            return False
        sample = self._sample
        return sample.shape[1] == self.data.sample[1][0].size and not lattice_steps(sample).any()

    def _history(self, winner: Candidate) -> dict[str, Any]:
        offset = 0.0
        if self.kind.models_data:  # its losses are given for the unscaled data
            held_out = self._unscaled(self.data.sample[1][: self.data.held_out])
            offset = -self.preprocessing.scale.log_jacobian(held_out).sum(1).mean()
        records = {str(each): self.trainer.fits[name].record for each, name in self.entered.items()}
        return {
            "architecture": str(winner),
            "brief": winner.brief,
            "compression": self.compression.name,
            "whole_density": self._models_every_value,
            "rows": self.data.rows,
            "validation_rows": self.data.held_out,
            "failed_rows": self.data.failed,
            **loss_history(self.trainer.fits[self.entered[winner]].record, records, offset),
        }


def _choice(setting: str, choice: object, reason: str) -> Choice:
    return Choice(setting=setting, choice=str(choice), reason=reason)
