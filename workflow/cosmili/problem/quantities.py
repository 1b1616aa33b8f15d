"""The quantities that only CAMB can tell, such as σ8 from A_s, for derived parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmili.boltzmann.options import Power, with_usual_neutrinos
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax
from cosmili.cosmology.parameters import COSMOLOGY, names_in
from cosmili.simulators.inputs import Inputs
from cosmili.simulators.probe import Probe

# Their names, with Planck's values, on which expressions are tried before there is an emulator.
QUANTITIES = with_usual_neutrinos({}) | {"A_s": 2.1e-9, "r_d": 147.0}


@dataclass(frozen=True)
class Quantities:
    power: Power
    inputs: Inputs

    def __call__(self, theta: Array) -> dict[str, Array]:
        rows = self._of_rows(self.inputs(theta.reshape(-1, theta.shape[-1])))
        return dict(zip(QUANTITIES, rows.T.reshape(-1, *theta.shape[:-1]), strict=True))

    @cached_property
    def _of_rows(self) -> Callable[[Array], Array]:
        configure_jax()
        import jax

        from cosmili.boltzmann.emulator import Emulator
        from cosmili.core.batched import batched

        emulator = Emulator.load(self.power)

        def of_row(row: jax.Array) -> jax.Array:
            values = emulator.values(dict(zip(self.inputs.names, row, strict=True)))
            return jax.numpy.array([values[name] for name in QUANTITIES])

        return batched(of_row, block=64)


def quantities_of(probes: Sequence[Probe], needed: str) -> Quantities | None:
    """The quantities from the probes' emulator, if any has one. All must share a cosmology."""
    found = {p.label: Quantities(power, p.inputs) for p in probes if (power := p.options.emulated)}
    cosmologies = {
        frozenset(each for each in q.inputs.expressions.items() if each[0] in names_in(*COSMOLOGY))
        for q in found.values()
    }
    if len(cosmologies) > 1:
        raise InputError(
            f"derived: {needed} is ambiguous, as the probes {' and '.join(found)} differ in their "
            "cosmology. Write it in terms of the sampled parameters."
        )
    return next(iter(found.values()), None)


def typical(theta: Array) -> dict[str, Array]:
    """Planck's values, in place of the quantities while there is no emulator yet."""
    return {name: np.full(theta.shape[:-1], value) for name, value in QUANTITIES.items()}
