"""SELFI's simulations. They are known in advance, and depend on no observation.

The `centre` rows lie at the expansion point, with seeds 0, 1, ... The `steps` rows are a few probes
of linearity, and then, for one of those seeds after another, a step along each free input.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.core.seeds import derive_rng, derive_seed, row_seeds
from cosmili.methods.selfi.options import SelfiSettings
from cosmili.problem.prior_section import Priors
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.spectrum.support import Support

PROBES, PROBE_SEEDS = 12, 3
# The typical departure from the expansion point of the spectrum, and of other known inputs.
RELATIVE_SCALE = 0.05
SOUND_HORIZON = 105.0  # Mpc/h


@dataclass(frozen=True)
class Rows:
    """All that decides the inputs and the seed of each row."""

    point: Array
    free: Array
    steps: Array
    probes: Array
    seed: int

    def __call__(self, purpose: str, rows: range) -> tuple[Array, Array]:
        index, inputs = np.array(rows), np.tile(self.point, (len(rows), 1))
        if purpose == "steps":
            probe = index < PROBES
            seed, column = np.divmod(index - PROBES, len(self.free))
            inputs[np.arange(len(rows)), self.free[column]] += self.steps[column]
            inputs[probe] = self.probes[index[probe]]
            index = np.where(probe, index % PROBE_SEEDS, seed)
        return inputs, row_seeds(derive_seed(self.seed, "selfi"), index)

    def identity(self) -> list[object]:
        """The numbers for a key, rounded since a quantile's last digits may vary by machine."""
        numbers = np.concatenate([self.point, self.free, self.steps, self.probes.ravel()])
        return [self.seed, [f"{number:.9g}" for number in numbers]]


@dataclass(frozen=True)
class Design:
    """Where SELFI simulates.

    Its inputs are the parameters or, if there is a `support`, θ(k) and the parameters passed on.
    """

    simulator: SimulatorOptions
    priors: Priors
    settings: SelfiSettings
    seed: int

    @cached_property
    def support(self) -> Support | None:
        return self.simulator.support()

    @cached_property
    def names(self) -> list[str]:
        support, names = self.support, self.priors.training.names
        return support.names + support.passed_on(names) if support else names

    def inputs(self, theta: Array) -> Array:
        """The free inputs, for rows of the analysis's parameters."""
        names = self.priors.training.names
        return (self.support.inputs(names, theta) if self.support else theta)[:, self.free]

    @property
    def point(self) -> Array:
        return self.table[0]

    @cached_property
    def free(self) -> Array:
        return np.flatnonzero(self.table[1])

    @property
    def scales(self) -> Array:
        return self.table[1, self.free]

    @property
    def steps(self) -> Array:
        return self.settings.step * self.scales

    @property
    def counts(self) -> dict[str, int]:
        settings = self.settings
        return {"centre": settings.runs, "steps": PROBES + settings.seeds * len(self.free)}

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.point, self.free, self.steps, self._probes, self.seed)

    @cached_property
    def table(self) -> Array:
        """Each input's expansion point, typical departure (zero if it is fixed), and bounds."""
        prior, support = self.priors.training, self.support
        below, centre, above = prior.from_latent(np.outer([-1, 0, 1], np.ones(prior.dimensions)))
        low, high = prior.with_fixed(np.stack([prior.low, prior.high]))
        columns = np.array([centre, (above - below) / 2, low, high]).T
        table = dict(zip(prior.names, columns, strict=True))
        if support:
            # These do not follow the prior, so that a new one costs no simulation.
            usual = {name: support.reference[name] for name in support.also} | dict(support.usual)
            for name, value in usual.items():
                if name in prior.free_names and value:
                    table[name] = np.array([value, RELATIVE_SCALE * abs(value), -np.inf, np.inf])
            table |= dict.fromkeys(support.names, np.array([1, RELATIVE_SCALE, 0, np.inf]))
        movable = [name for name in self.names if table[name][1] and name in prior.names]
        for name, value in self.settings.expansion.items():
            if name not in movable:
                hint = suggestion(name, movable) if movable else "Use the simulator's reference."
                raise InputError(f"selfi.expansion: '{name}' cannot be moved. {hint}")
            table[name] = np.array([value, *table[name][1:]])
        for name in movable:
            value, scale, low, high = table[name]
            if not low <= value <= high - self.settings.step * scale:
                raise InputError(
                    f"selfi.expansion: {name} = {value:g}, or a step up from it, lies outside its "
                    "prior. Move it inside, or lower selfi.step."
                )
        return np.array([table[name] for name in self.names]).T

    @cached_property
    def _probes(self) -> Array:
        """The inputs that test linearity. The spectrum departs by an offset and a wiggle."""
        point, scale, low, high = self.table
        rng = derive_rng(self.seed, "selfi", "probes")
        departure = rng.standard_normal((PROBES, len(point))).clip(-2, 2)
        if self.support:
            frequency, phase = rng.random((2, PROBES, 1))
            k = self.support.wavenumbers
            wiggle = np.cos(SOUND_HORIZON * frequency * k + 2 * np.pi * phase)
            departure[:, : len(k)] = departure[:, :1] / np.sqrt(2) + wiggle
        return np.clip(point + scale * departure, (point + low) / 2, (point + high) / 2)
