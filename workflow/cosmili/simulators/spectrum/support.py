"""Simulators that take a linear power spectrum P(k) = θ(k) P₀(k), where P₀ is smooth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import scipy  # loads `special` on first use, which many jobs never reach

from cosmili.core.arrays import Array
from cosmili.core.jax_setup import configure_jax
from cosmili.core.parts import Layout
from cosmili.simulators.base import Simulator, known_layout, latest_errors

PLANCK = {"h": 0.6774, "Omega_b": 0.0486, "Omega_m": 0.3089, "n_s": 0.9667, "sigma8": 0.8159}
VECTOR = "spectrum"


def smooth_spectrum(k: Array, cosmology: Mapping[str, float]) -> Array:
    """P(k) of Bardeen, Bond, Kaiser & Szalay (1986), with Sugiyama's shape, in (Mpc/h)³."""
    h, baryons, matter = cosmology["h"], cosmology["Omega_b"], cosmology["Omega_m"]
    shape = matter * h * np.exp(-baryons * (1 + np.sqrt(2 * h) / matter))

    def unnormalised(k: Array) -> Array:
        q = k / shape
        polynomial = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
        return k ** cosmology["n_s"] * (np.log1p(2.34 * q) / (2.34 * q)) ** 2 / np.sqrt(polynomial)

    grid = np.geomspace(1e-5, 1e3, 4000)
    window = 3 * scipy.special.spherical_jn(1, 8 * grid) / (8 * grid)
    variance = np.trapezoid(grid**3 * unnormalised(grid) * window**2, np.log(grid)) / (2 * np.pi**2)
    return cosmology["sigma8"] ** 2 / variance * unnormalised(k)


@dataclass(frozen=True)
class Support:
    """The wavenumbers at which a simulator takes its spectrum."""

    wavenumbers: Array
    box: float
    reference: Mapping[str, float]  # the cosmology of P₀, and of any parameter that is not given
    also: Sequence[str] = ()  # cosmological parameters that the simulator takes beside the spectrum
    usual: Mapping[str, float] = field(default_factory=dict)  # values of other parameters

    @cached_property
    def smooth(self) -> Array:
        return smooth_spectrum(self.wavenumbers, self.reference)

    @property
    def names(self) -> list[str]:
        return [f"{VECTOR}_{i + 1}" for i in range(len(self.wavenumbers))]

    def is_given(self, names: Sequence[str]) -> bool:
        """Whether θ is among the parameters, instead of following from a cosmology."""
        return f"{VECTOR}_1" in names

    def passed_on(self, names: Sequence[str]) -> list[str]:
        """The parameters that the simulator takes beside the spectrum."""
        taken = {*self.names, *PLANCK} - {*self.also}
        return [name for name in names if name not in taken]

    def inputs(self, names: Sequence[str], theta: Array) -> Array:
        """For rows of the parameters `names`: θ(k), and then those that are passed on."""
        others = theta[:, [names.index(name) for name in self.passed_on(names)]]
        if self.is_given(names):
            return np.hstack([theta[:, [names.index(name) for name in self.names]], others])
        given = dict(self.reference) | dict(zip(names, theta.T, strict=True))
        cosmologies = np.column_stack([np.broadcast_to(given[n], len(theta)) for n in PLANCK])
        return np.hstack([self._wiggly(cosmologies) / self.smooth, others])

    @cached_property
    def _wiggly(self) -> Callable[[Array], Array]:
        configure_jax()
        from cosmili.core.batched import batched
        from cosmili.cosmology.wiggles import wiggly_spectrum

        k = self.wavenumbers
        return batched(
            lambda row: wiggly_spectrum(k, dict(zip(PLANCK, row, strict=True))), block=64
        )


class SpectrumSimulator:
    """Gives an inner simulator P(k), and the parameters passed on, from the parameters `names`."""

    def __init__(
        self, inner: Simulator, support: Support, names: Sequence[str], *, forks: bool
    ) -> None:
        self._inner, self._smooth = inner, support.smooth
        self._inputs: Callable[[Array], Array] = partial(support.inputs, names)
        if forks and not support.is_given(names):
            from cosmili.simulators.own.pool import in_own_process

            # JAX hangs in a worker that is forked from a process that has used it.
            self._inputs = in_own_process(self._inputs)

    @property
    def errors(self) -> dict[int, str]:
        return latest_errors(self._inner)

    @property
    def layout(self) -> Layout | None:
        return known_layout(self._inner)

    def simulate(self, theta: Array, seeds: Array) -> Array:
        return self._inner.simulate(self._with_power(theta), seeds)

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        return self._inner.log_likelihood(self._with_power(theta), x)

    def _with_power(self, theta: Array) -> Array:
        inputs = self._inputs(theta)
        inputs[:, : len(self._smooth)] *= self._smooth
        return inputs
