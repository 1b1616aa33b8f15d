"""Fitting, to the training set, the steps that take raw data to a network's input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.estimators import linear
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.moments import training_rows
from cosmili.estimators.moped import moped_axes
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.policy import Compression, choose_compression
from cosmili.estimators.screening import are_small_counts
from cosmili.estimators.steps import Project, Scale, Step, WithLogTotal
from cosmili.estimators.traits import MeasuredTraits

MIN_EMPTY_ROWS = 0.001


@dataclass(frozen=True)
class Preprocessing:
    steps: list[Step]  # the last is always a Scale

    def __call__(self, x: Array) -> Array:
        return self.scale(self.unscaled(x))

    @property
    def scale(self) -> Scale:
        assert isinstance(self.steps[-1], Scale)
        return self.steps[-1]

    def unscaled(self, x: Array) -> Array:
        return _apply(self.steps[:-1], x)

    def log_jacobian(self, x: Array) -> Array:
        """What turns a density of the output into one of the data, or of their summaries."""
        return self.scale.log_jacobian(self.unscaled(x)).reshape(len(x), -1).sum(1)


def fit_preprocessing(
    settings: EstimatorSettings,
    latent: Array,
    x: Array,
    derivatives: Array | None,
    data: TrainingSet | None = None,
    noise: Array | None = None,
) -> tuple[Preprocessing, Compression]:
    """The steps, and the compression that they prepare for or carry out.

    If these rows are a sample of `data`, linear summaries are fitted to all its training rows.
    """
    read = partial(training_rows, data) if data else lambda: [(latent, x)]
    traits = MeasuredTraits(latent, x, read, screened=settings.compression == "auto", noise=noise)
    compression = choose_compression(settings, traits)
    return Preprocessing(_steps(compression, settings, traits, derivatives)), compression


def _steps(
    compression: Compression,
    settings: EstimatorSettings,
    traits: MeasuredTraits,
    derivatives: Array | None,
) -> list[Step]:
    name, x = compression.name, traits.x
    if name == "module" and x.ndim == 2:
        return [Scale.fit(x)]
    if name in ("cnn", "module"):
        return [traits.field_scale]
    if name == "signal":
        assert traits.signal
        return [traits.signal, Scale.linear(traits.signal(x))]
    if name == "moped":
        if derivatives is None:
            raise InputError("compression: moped needs a simulator. Use compression: score.")
        project = Project(np.zeros(traits.kept_values), moped_axes(traits.select(derivatives)))
        return [traits.select, project, traits.fit_scale(project(traits.kept))]
    if name == "none" and not kind_of(settings).models_data and _often_empty(traits.kept):
        return [traits.select, WithLogTotal(), Scale.fit(WithLogTotal()(traits.kept))]
    steps = traits.scaling(compression.of_field)
    if name not in ("pca", "score", "canonical"):
        return steps
    y, dimensions = _apply(steps, x), traits.dimensions
    if name == "pca":
        axes = linear.whitening(y - y.mean(0), settings.summaries or max(2 * dimensions, 8))
    elif name == "score":
        axes = traits.canonical(compression.of_field, curved=False).axes[:, :dimensions]
    else:
        axes, count, _ = traits.canonical(compression.of_field)
        axes = axes[:, : settings.summaries or max(count, dimensions)]
    project = Project(y.mean(0), np.ascontiguousarray(axes))
    fit_scale = Scale.linear if compression.of_field else traits.fit_scale
    return [*steps, project, fit_scale(project(y))]


def _often_empty(x: Array) -> bool:
    return bool(np.mean(~x.any(axis=1)) > MIN_EMPTY_ROWS) and are_small_counts(x)


def _apply(steps: Sequence[Step], x: Array) -> Array:
    return reduce(lambda values, step: step(values), steps, x)
