"""The type of a config's `simulator`: any one probe, or several joined."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, GetPydanticSchema

from cosmili.core.registries import Registry
from cosmili.simulators.joint.options import JointOptions
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.probe import Probe
from cosmili.simulators.registry import PROBES, REGISTERED

SIMULATORS = Registry([*REGISTERED, "cosmili.simulators.joint.options:JointOptions"], PROBES.own)

AnySimulator = Annotated[
    SimulatorOptions, GetPydanticSchema(SIMULATORS.schema), BeforeValidator(SIMULATORS.normalised)
]


def probes_of(options: SimulatorOptions | None, names: Sequence[str]) -> list[Probe]:
    """The probes of a joint simulator, or else the simulator as its own probe."""
    if isinstance(options, JointOptions):
        return options.bound(names)
    return [Probe.whole(options, names)] if options else []
