"""The traits of a training set that `auto` decides by, each measured when it is first asked for."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.estimators import linear, screening
from cosmili.estimators.canonical import Canonical, fit_canonical
from cosmili.estimators.moments import Pass
from cosmili.estimators.policy import FEW_VALUES, MANY_VALUES
from cosmili.estimators.signal import fit_signal
from cosmili.estimators.steps import Project, Scale, Select, Step, field_shape
from cosmili.statistics.description import pixels_are_alike

MIN_FIELD_SIDE, MAX_FIELD_AXES, ROWS_TO_COMPARE_PIXELS = 8, 3, 1000
MIN_ROWS = 1000  # to tell whether the noise is fixed
MAX_KURTOSIS = 3.5  # of light-tailed noise; a Gaussian's is 3
MAX_UNEXPLAINED = 0.3  # of the prior's variance, in a direction that counts as measured
MIN_RESPONSE = 0.05  # of a parameter's variance, for the data's mean to count as following it


class MeasuredTraits:
    """Answers `policy.Traits`, and keeps the steps that it fits on the way for preprocessing."""

    def __init__(
        self, latent: Array, x: Array, read: Pass, *, screened: bool, noise: Array | None = None
    ) -> None:
        """Of a sample, and for linear summaries of all the rows that `read` gives.

        If `screened`, values that tell nothing about the parameters are not kept. `noise` is the
        covariance that the simulator declares.
        """
        self._noise = noise
        self.latent, self.x, self._read, self._screened = latent, x, read, screened
        self._canonical: dict[tuple[bool, bool], Canonical] = {}
        self.dimensions, self.values = latent.shape[1], x[0].size
        self.varying = screening.varying_columns(x)

    @cached_property
    def is_field(self) -> bool:
        channels, *sides = field_shape(self.x.shape[1:])
        if len(sides) > MAX_FIELD_AXES or min(sides) < MIN_FIELD_SIDE:
            return False
        if self.values < 2 * FEW_VALUES or (len(sides) == 1 and self.values <= MANY_VALUES):
            return False
        if len(sides) > 1 and self.values > MANY_VALUES:
            return True
        pixels = self.x[:ROWS_TO_COMPARE_PIXELS].reshape(-1, channels, np.prod(sides))
        return pixels_are_alike(pixels)

    @cached_property
    def field_scale(self) -> Scale:
        return Scale.fit_field(self.x)

    @cached_property
    def mean_tells_all(self) -> bool:
        """A mean that leaves much unknown must at least follow every parameter, in fixed noise."""
        if len(self.x) < MIN_ROWS:
            return False
        if not self.is_field:
            fixed_noise = self._fixed_noise
        else:
            field = self.field_scale(self.x)
            unexplained = screening.unexplained_share(field, self.latent)
            if screening.texture_helps(field, self.latent, unexplained):
                return False
            if unexplained <= MAX_UNEXPLAINED:
                return True
            fixed_noise = _has_fixed_noise(self.latent, Select(self.varying)(field))
        return fixed_noise and self.canonical(self.is_field).responses.min() > MIN_RESPONSE

    @cached_property
    def select(self) -> Select:
        flat, columns = self.x.reshape(len(self.x), -1), self.varying
        if self._screened:
            columns = columns[screening.informative_columns(flat[:, columns], self.latent)]
        if len(columns) <= MANY_VALUES:
            values = flat[:, columns]
            columns = columns[screening.independent_columns(Scale.linear(values)(values))]
        return Select(columns)

    @cached_property
    def kept(self) -> Array:
        return self.select(self.x)

    @property
    def kept_values(self) -> int:
        return len(self.select.columns)

    @cached_property
    def all_discrete(self) -> bool:
        return bool(screening.lattice_steps(self.kept).all())

    @cached_property
    def _fixed_noise(self) -> bool:
        return _has_fixed_noise(self.latent, self.kept)

    @cached_property
    def fit_scale(self) -> Callable[[Array], Scale]:
        """Data with fixed noise are best left linear, however skewed the signal is."""
        return Scale.linear if self._fixed_noise else Scale.fit

    @cached_property
    def scale(self) -> Scale:
        return self.fit_scale(self.kept)

    @property
    def linear_directions(self) -> int:
        return self.canonical(of_field=False).significant

    @cached_property
    def signal(self) -> Project | None:
        if self._noise is None or self._noise.shape != 2 * self.x.shape[1:]:
            return None
        return fit_signal(self._noise, self.x, self._read)

    @property
    def signal_directions(self) -> int:
        return self.signal.axes.shape[1] if self.signal else 0

    def scaling(self, of_field: bool) -> list[Step]:
        """The steps to a scaled vector."""
        return [self.field_scale, Select(self.varying)] if of_field else [self.select, self.scale]

    def canonical(self, of_field: bool, curved: bool = True) -> Canonical:
        """Of the vector that `scaling` gives."""
        if (key := (of_field, curved)) not in self._canonical:
            first, second = self.scaling(of_field)
            self._canonical[key] = fit_canonical(
                self.latent,
                second(first(self.x)),
                lambda: ((latent, second(first(x))) for latent, x in self._read()),
                curved=curved,
            )
        return self._canonical[key]


def _has_fixed_noise(latent: Array, x: Array) -> bool:
    """Whether the directions that hold no signal show light-tailed noise of a fixed size."""
    latent, x = latent[: screening.MAX_ROWS], x[: screening.MAX_ROWS]
    if len(x) < MIN_ROWS:
        return False
    y = Scale.linear(x)(x)
    noise = y @ linear.noise_axes(y, latent)
    if not noise.size or np.mean(noise**4) > MAX_KURTOSIS:
        return False
    sizes = screening.rank_waves(np.abs(noise), 1)[..., 0]
    return not screening.depend_together(sizes, linear.parameter_basis(latent))
