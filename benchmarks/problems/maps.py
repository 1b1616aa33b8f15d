"""Maps and boxes of known likelihood: a Gaussian field about a mean, perhaps exponentiated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, optimize, stats

from cosmili.core.marginals import Uniform
from cosmili.core.prior import Prior

MOST_ROUNDS, DRAWS, EFFECTIVE, FREEDOM = 10, 1200, 400, 5


@dataclass(frozen=True)
class MapProblem:
    """x = (exp(skew g) − 1) / skew + mean, or g + mean, where g has the spectrum `power`.

    Each function takes the problem, for its grids, and then the parameters by name.
    """

    sides: tuple[int, ...]
    ranges: dict[str, tuple[float, float]]
    power: Callable
    mean: Callable = lambda grid, **theta: 0.0
    skew: Callable | None = None

    @cached_property
    def prior(self):
        return Prior({name: Uniform(*ends) for name, ends in self.ranges.items()})

    @cached_property
    def wavevectors(self):
        return np.ix_(*(fft.fftfreq(side, 1 / side) for side in self.sides))

    @cached_property
    def k(self):
        """In units of the fundamental, which also stands in for the mean's."""
        return np.maximum(np.sqrt(sum(each**2 for each in self.wavevectors)), 1)

    @cached_property
    def positions(self):
        return np.ix_(*((np.arange(side) + 0.5) / side for side in self.sides))

    def distance(self, *centre):
        return np.sqrt(sum((x - c) ** 2 for x, c in zip(self.positions, centre, strict=True)))

    def simulate(self, theta, rng):
        named = dict(zip(self.ranges, theta, strict=True))
        white = fft.fftn(rng.normal(size=self.sides))
        g = fft.ifftn(white * np.sqrt(self.power(self, **named))).real
        skew = self.skew and self.skew(self, **named)
        return (np.expm1(skew * g) / skew if skew else g) + self.mean(self, **named)

    def log_likelihood(self, theta, x):
        named = dict(zip(self.ranges, theta, strict=True))
        g, power, jacobian = x - self.mean(self, **named), self.power(self, **named), 0.0
        if skew := self.skew and self.skew(self, **named):
            if (skew * g).min() <= -1:
                return -np.inf
            g = np.log1p(skew * g) / skew
            jacobian = -skew * g.sum()
        return jacobian - np.sum(np.abs(fft.fftn(g)) ** 2 / (g.size * power) + np.log(power)) / 2

    def suite(self, count, rng):
        theta = self.prior.draw(count, rng)
        return theta, np.array([self.simulate(row, rng) for row in theta])

    def exact_moments(self, x, truth, rng):
        """By importance sampling from a Student's t that adapts, starting from the best fit."""
        prior = self.prior

        def log_posterior(latent):
            return self.log_likelihood(prior.from_latent(latent), x) - latent @ latent / 2

        centre = optimize.minimize(
            lambda latent: -log_posterior(latent), prior.to_latent(truth), method="Nelder-Mead"
        ).x
        shape = np.linalg.inv(_curvature(log_posterior, centre))
        for _ in range(MOST_ROUNDS):
            proposal = stats.multivariate_t(centre, 1.5 * shape, FREEDOM, seed=rng)
            latent = proposal.rvs(DRAWS)
            logs = np.array([log_posterior(each) for each in latent]) - proposal.logpdf(latent)
            weights = np.exp(logs - logs.max())
            centre, shape = np.average(latent, 0, weights), np.cov(latent.T, aweights=weights)
            if weights.sum() ** 2 > EFFECTIVE * weights @ weights:
                break
        assert weights.sum() ** 2 > EFFECTIVE / 4 * weights @ weights
        theta = prior.from_latent(latent)
        return np.average(theta, 0, weights), np.diag(np.cov(theta.T, aweights=weights)) ** 0.5


def _curvature(function, point, step=1e-4):
    def second(a, b):
        return sum(s * t * function(point + s * a + t * b) for s in (1, -1) for t in (1, -1))

    steps = step * np.eye(len(point))
    return -np.array([[second(a, b) for a in steps] for b in steps]) / (2 * step) ** 2


def _unit(power):
    return power / power.mean()


def _blob(grid, width, *centre):
    return np.exp(-0.5 * (grid.distance(*centre) / width) ** 2)


# These shaped the default.
TUNED = {
    "lognormal": MapProblem(
        (64, 64),
        {"amplitude": (0.5, 1.3), "slope": (1, 3), "skew": (0.1, 0.7)},
        lambda grid, amplitude, slope, **_: amplitude**2 * _unit(grid.k**-slope),
        skew=lambda grid, skew, **_: skew,
    ),
    "gaussian-box": MapProblem(
        (24, 24, 24),
        {"amplitude": (0.5, 2), "slope": (1, 3), "noise": (0.2, 0.6)},
        lambda grid, amplitude, slope, noise: amplitude**2 * _unit(grid.k**-slope) + noise**2,
    ),
    "templates": MapProblem(
        (64, 64),
        {"source": (0, 3), "stripes": (-0.3, 0.3), "width": (0.03, 0.08), "noise": (0.7, 1.4)},
        lambda grid, noise, **_: noise**2 * (0.3 + _unit(grid.k**-2.0)),
        lambda grid, source, stripes, width, **_: (
            source * _blob(grid, width, 0.3, 0.6) + stripes * np.sin(40 * grid.positions[0])
        ),
    ),
    "halo-box": MapProblem(
        (16, 16, 16),
        {"mass": (1, 4), "radius": (0.08, 0.2), "gradient": (-1, 1)},
        lambda grid, **_: np.ones(grid.sides),
        lambda grid, mass, radius, gradient: (
            mass / (1 + (grid.distance(0.5, 0.4, 0.6) / radius) ** 2) + gradient * grid.positions[2]
        ),
    ),
}
UNSEEN = {
    "turnover": MapProblem(
        (48, 80),
        {"amplitude": (1, 3), "scale": (3, 10), "stretch": (0.7, 1.4)},
        lambda grid, amplitude, scale, stretch: (
            amplitude**2
            / (1 + ((stretch * grid.wavevectors[0]) ** 2 + grid.wavevectors[1] ** 2) / scale**2)
            ** 1.5
        ),
    ),
    "convergence": MapProblem(
        (64, 64),
        {"rms": (0.008, 0.02), "tilt": (0.8, 1.8), "shift": (0.02, 0.06)},
        lambda grid, rms, tilt, **_: rms**2 * _unit(grid.k**-tilt * np.exp(-grid.k / 40)),
        skew=lambda grid, shift, **_: 1 / shift,
    ),
    "lognormal-box": MapProblem(
        (16, 16, 16),
        {"amplitude": (0.6, 1.2), "slope": (0.5, 2.5), "skew": (-0.2, 0.9)},
        lambda grid, amplitude, slope, **_: amplitude**2 * _unit(grid.k**-slope),
        skew=lambda grid, skew, **_: skew,
    ),
    "filament-box": MapProblem(
        (20, 20, 20),
        {"density": (1, 3), "thickness": (0.06, 0.15), "wave": (-0.5, 0.5)},
        lambda grid, **_: 0.7 + 0.3 * _unit(grid.k**-1.0),
        lambda grid, density, thickness, wave: (
            density * np.exp(-np.hypot(*(x - 0.45 for x in grid.positions[:2])) / thickness)
            + wave * np.cos(9 * grid.positions[2])
        ),
    ),
    "cluster": MapProblem(
        (32, 32),
        {"height": (2, 5), "across": (0.4, 0.6), "up": (0.4, 0.6)},
        lambda grid, **_: 0.5 + 0.5 * _unit(grid.k**-1.5),
        lambda grid, height, across, up: height * _blob(grid, 0.08, across, up),
    ),
}
PROBLEMS = TUNED | UNSEEN
