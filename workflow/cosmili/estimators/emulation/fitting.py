"""From raw simulations to an emulator, as an estimator of the likelihood."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.emulation.basis import Basis
from cosmili.estimators.emulation.emulator import ARCHITECTURE, Emulator
from cosmili.estimators.emulation.model import Model, fit_model
from cosmili.estimators.emulation.reduction import reduce
from cosmili.estimators.emulation.rows import Rows
from cosmili.estimators.emulation.scalings import best_scaling
from cosmili.estimators.emulation.warps import warped_basis
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.history import loss_history
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.loop import Record
from cosmili.estimators.options import LikelihoodSettings
from cosmili.estimators.preprocessing import Preprocessing
from cosmili.estimators.screening import BLUR, independent_columns, lattice_steps, varying_columns
from cosmili.estimators.steps import Scale, Select, Step

MAX_ROWS, MAX_VALUES = 20_000, 300


@dataclass(frozen=True)
class Units:
    """Of the data and the parameters, such that the mean is simple and the noise Gaussian."""

    select: Select
    blur: Array
    scale: Scale
    basis: Basis

    @classmethod
    def choose(cls, prior: Prior, data: TrainingSet) -> Self:
        rows = _rows(data)
        select = Select(varying_columns(rows.y))
        if len(select.columns) <= MAX_VALUES:
            x = select(rows.y)
            select = Select(select.columns[independent_columns(Scale.linear(x)(x))])
        blur = BLUR * lattice_steps(select(rows.y))
        rows = rows.holding(_blurred(select(rows.y), blur))
        scale = best_scaling(prior, rows)
        return cls(select, blur, scale, warped_basis(prior, rows.holding(scale(rows.y))))

    def scaled(self, data: TrainingSet) -> Rows:
        rows = _rows(data)
        return rows.holding(self.scale(_blurred(self.select(rows.y), self.blur)))


@dataclass(frozen=True)
class Emulation:
    units: Units
    reduction: list[Step]  # if the data have too many values
    model: Model
    shape: tuple[int, ...]

    @classmethod
    def fit(cls, units: Units, data: TrainingSet, *, process: bool) -> Self:
        rows, reduction = units.scaled(data), list[Step]()
        if rows.y.shape[1] > MAX_VALUES:
            project, components = reduce(units.basis, rows)
            reduction = [project, scale := Scale.linear(components)]
            rows = rows.holding(scale(components))
        model = fit_model(units.basis, rows, process=process)
        return cls(units, reduction, model, data.sample[1].shape[1:])

    def corrected(self, data: TrainingSet) -> Self:
        """Of cheap simulations, by these costly ones."""
        rows = self.units.scaled(data)
        if self.reduction:
            rows = rows.holding(Preprocessing(self.reduction)(rows.y))
        return replace(self, model=fit_model(self.model.basis, rows, cheap=self.model))

    def estimator(self) -> Estimator:
        steps = [self.units.select, self.units.scale, *self.reduction]
        compression, size = "pca" if self.reduction else "none", len(self.model.covariance)
        dimensions, settings = self.units.basis.dimensions, LikelihoodSettings()
        blueprint = Blueprint(settings.tag, ARCHITECTURE, compression, dimensions, (size,))
        history = {"architecture": ARCHITECTURE, "brief": False, "compression": compression}
        history |= loss_history(Record(), {}, 0) | {"choices": []}
        network = Emulator.of(self.model)
        return Estimator(blueprint, settings, self.shape, Preprocessing(steps), network, history)


def _rows(data: TrainingSet) -> Rows:
    latent, x = data.sample
    rows = Rows(latent, x, np.arange(len(x)) if data.labels is None else data.labels)
    # As many rows of each simulation.
    turn = np.empty(len(x), dtype=int)
    order = np.argsort(rows.group, kind="stable")
    turn[order] = np.arange(len(x)) - np.searchsorted(rows.group[order], rows.group[order])
    return rows.where(np.flatnonzero(turn < max(MAX_ROWS // rows.groups, 1))[:MAX_ROWS])


def _blurred(x: Array, blur: Array) -> Array:
    return np.random.default_rng(0).normal(x, blur) if blur.any() else x
