"""A simulator's options, with the way from theta to its own parameters."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming, suggestion
from cosmili.core.parts import Layout
from cosmili.simulators.base import Simulator
from cosmili.simulators.inputs import Inputs
from cosmili.simulators.options import SimulatorOptions


@dataclass(frozen=True)
class Probe:
    options: SimulatorOptions
    inputs: Inputs
    label: str = ""  # within a joint simulator

    @classmethod
    def whole(cls, options: SimulatorOptions, names: Sequence[str]) -> Self:
        """The probe of a simulator that is not joint.

        Without `parameters` of its own, it gets all of theta, and refuses what it cannot use.
        """
        taken = options.takes(names) if options.expressions else names
        expressions = {name: name for name in taken} | options.expressions
        return cls(options, Inputs(list(names), expressions))

    @classmethod
    def among(
        cls, options: SimulatorOptions, names: Sequence[str], offered: Mapping[str, str], label: str
    ) -> Self:
        """A probe of a joint simulator, which gets the `offered` expressions that it takes."""
        taken = set(options.takes(list({**offered, **options.parameters})))
        expressions = {name: each for name, each in offered.items() if name in taken}
        return cls(options, Inputs(list(names), expressions | options.parameters), label)

    def naming(self) -> AbstractContextManager[None]:
        return (
            naming(f"simulator.probes.{self.label}", always=True) if self.label else nullcontext()
        )

    def layout(self) -> Layout | None:
        """The layout of its data, if known. Raises InputError for unusable parameters or files."""
        with self.naming():
            self.inputs(np.ones((1, len(self.inputs.columns))))
            layout = self.options.layout(self.inputs.names)
        if not self.label:
            check_all_used(self.inputs.columns, [self])
        return layout

    def check_prior(self, extremes: Array) -> None:
        """Checks that the model is valid at these rows of theta, which span the prior."""
        with self.naming():
            values = self.inputs.named(extremes)
            for name, each in values.items():
                if not np.isfinite(each).any():
                    raise InputError(
                        f"simulator.parameters.{name}: it is NaN or infinite all over the prior."
                    )
            self.options.check_prior({n: (np.nanmin(v), np.nanmax(v)) for n, v in values.items()})

    def build(self, *, matched: bool = False) -> Simulator:
        build = self.options.build_matched if matched else self.options.build
        return self.inputs.applied_to(build(self.inputs.names))


def check_all_used(names: Sequence[str], probes: Sequence[Probe]) -> None:
    used = set().union(*(probe.inputs.used for probe in probes))
    if unused := [name for name in names if name not in used]:
        hint = suggestion(unused[0], sorted(used))
        raise InputError(
            f"parameters.{unused[0]}: the simulator does not use it. Correct its name, or use it "
            "in an expression under the simulator's `parameters`."
            + (f" {hint}" if hint.endswith("?") else "")
        )
