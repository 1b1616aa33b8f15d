"""The fixed maps that take raw data to a network's input. They work in double precision.

They are fitted with NumPy. Applying one takes tensors just as well, once its own arrays are such.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmili.core.arrays import Array

# A feature stays linear unless bending it makes it this many nats more Gaussian.
MIN_GAIN = 0.03
# asinh(x / width) is linear to rounding when the width is this many times the spread of x.
LINEAR_WIDTH = 1e3
ROWS_TO_FIT = 4000


@dataclass(frozen=True)
class Select:
    """Some of the values of each simulation, as a vector."""

    columns: Array

    def __call__(self, x: Array) -> Array:
        flat = x.reshape(len(x), -1)
        return (
            flat.take(self.columns, axis=1)
            if isinstance(flat, np.ndarray)
            else flat[:, self.columns]
        )


@dataclass(frozen=True)
class Project:
    centre: Array
    axes: Array

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.axes


@dataclass(frozen=True)
class WithLogTotal:
    """Counts, and ln(1 + their sum), on which a posterior depends smoothly right down to none."""

    def __call__(self, x: Array) -> Array:
        longer = x[:, [*range(x.shape[1]), 0]]
        total = x.sum(1).clip(min=0)
        longer[:, -1] = np.log1p(total) if isinstance(total, np.ndarray) else total.log1p()
        return longer


@dataclass(frozen=True)
class Scale:
    """y = (asinh((x − centre) / width) − mean) / sd, which is free of units and of heavy tails."""

    centre: Array
    width: Array
    mean: Array
    sd: Array

    def __call__(self, x: Array) -> Array:
        z = x - self.centre  # the only copy, as these may be a large set's
        z /= self.width
        z = np.arcsinh(z, out=z) if isinstance(z, np.ndarray) else z.asinh()
        z -= self.mean
        z /= self.sd
        return z

    def log_jacobian(self, x: Array) -> Array:
        """ln dy/dx of each value."""
        return -np.log(np.hypot(x - self.centre, self.width) * self.sd)

    @classmethod
    def standardising(cls, x: Array, centre: Array, width: Array) -> Self:
        bent = np.arcsinh((x - centre) / width)
        sd = bent.std(0)
        return cls(centre, width, bent.mean(0), np.where(sd > 0, sd, 1.0))

    @classmethod
    def identity(cls, size: int) -> Self:
        return cls(*(np.full(size, value) for value in (0.0, 1e8, 0.0, 1e-8)))

    @classmethod
    def linear(cls, x: Array) -> Self:
        centre = np.median(x[:ROWS_TO_FIT], axis=0)
        spread = np.abs(x - centre).max(0)
        return cls.standardising(x, centre, LINEAR_WIDTH * np.where(spread > 0, spread, 1.0))

    @classmethod
    def fit(cls, x: Array) -> Self:
        """For each column, the candidate under which it is most likely to be Gaussian."""
        linear, sample = cls.linear(x), x[:ROWS_TO_FIT]
        candidates = [linear]
        for centre in linear.centre, np.zeros_like(linear.centre):
            distance = np.sort(np.abs(sample - centre), axis=0)
            ties = np.minimum(np.sum(distance == 0, axis=0), len(sample) - 1)
            for quantile in 0.02, 0.1, 0.3, 0.7:
                ranks = (ties + quantile * (len(sample) - ties)).astype(int)
                width = distance[ranks, np.arange(x.shape[1])]
                width = np.where(width > 0, width, linear.width)
                candidates.append(cls.standardising(sample, centre, width))
        scores = np.array([candidate.log_jacobian(sample).mean(0) for candidate in candidates])
        scores[0] += MIN_GAIN + 5 / len(sample)
        scores[1:, np.ptp(sample, axis=0) == 0] = -np.inf
        best = scores.argmax(0)
        centre = np.choose(best, [candidate.centre for candidate in candidates])
        return cls.standardising(x, centre, np.choose(best, [c.width for c in candidates]))

    @classmethod
    def fit_field(cls, x: Array) -> Self:
        """One scaling for all the pixels of a channel, so that a field stays homogeneous."""
        channels, *sides = field_shape(x.shape[1:])
        fitted = cls.fit_channels(x.reshape(len(x), channels, -1))
        shape = (channels, *[1] * (x.ndim - 2)) if channels > 1 else (1,) * len(sides)
        return cls(*(array.reshape(shape[: x.ndim - 1]) for array in vars(fitted).values()))

    @classmethod
    def fit_channels(cls, x: Array) -> Self:
        """For an array (rows, channels, *sides)."""
        pixels = np.moveaxis(x, 1, -1).reshape(-1, x.shape[1])
        fitted = cls.fit(pixels[np.random.default_rng(0).integers(len(pixels), size=100_000)])
        return cls(*(array.reshape(-1, *[1] * (x.ndim - 2)) for array in vars(fitted).values()))


Step = Select | Project | WithLogTotal | Scale


def field_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """(channels, *sides). A first axis under 8 long, or a fourth axis, counts channels."""
    has_channels = len(shape) > 3 or (len(shape) > 1 and shape[0] < 8)
    return shape if has_channels else (1, *shape)
