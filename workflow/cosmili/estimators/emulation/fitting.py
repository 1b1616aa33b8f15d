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
from cosmili.estimators.emulation.warps import warped_basis
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.history import loss_history
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.options import LikelihoodSettings
from cosmili.estimators.preprocessing import Preprocessing
from cosmili.estimators.screening import BLUR, independent_columns, lattice_steps, varying_columns
from cosmili.estimators.steps import Scale, Select, Step

MAX_ROWS, MAX_VALUES = 20_000, 300
# Scalings are compared on a part of the data. A later one must gain so many nats for each row.
SIMULATIONS_TO_COMPARE, VALUES_TO_COMPARE, MIN_GAIN, WORST_ROW = 500, 48, 0.05, 50.0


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
        scale = _likeliest(prior, rows, _scalings(rows.y))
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
        history |= loss_history(None, {}, 0) | {"choices": []}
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


def _scalings(x: Array) -> list[Scale]:
    """Linear, logarithmic, and whatever makes each value most Gaussian."""
    scales = [linear := Scale.linear(x)]
    if (positive := x.min(0) > 0).any():
        width = np.where(positive, x.min(0) / 1000, linear.width)
        scales.append(Scale.standardising(x, np.where(positive, 0, linear.centre), width))
    bent = Scale.fit(x)
    return scales + [bent] * bool((bent.width != linear.width).any())


def _likeliest(prior: Prior, rows: Rows, scales: list[Scale]) -> Scale:
    """By the density that an emulator of some rows gives to others."""
    if len(scales) == 1:
        return scales[0]
    rows = rows.where(np.unique(rows.group, return_index=True)[1][:SIMULATIONS_TO_COMPARE])
    columns = slice(None, None, -(-rows.y.shape[1] // VALUES_TO_COMPARE))
    tested = np.arange(len(rows.y)) % 5 == 0

    def densities(scale: Scale) -> Array:
        scaled = rows.holding(scale(rows.y)[:, columns])
        fitted, others = scaled.where(~tested), scaled.where(tested)
        emulator = Emulator.of(fit_model(warped_basis(prior, fitted), fitted, process=True))
        values = as_array(emulator.log_likelihood(as_tensor(others.latent), as_tensor(others.y)))
        return values + scale.log_jacobian(rows.y[tested])[:, columns].sum(1)

    found = np.array([densities(scale) for scale in scales])
    losses = (found.max(0) - found).clip(max=WORST_ROW).mean(1)
    return scales[int(np.argmin(losses + MIN_GAIN * np.arange(len(scales))))]
