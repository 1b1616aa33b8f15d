"""The joint simulator, as the workflow sees it. Most of it asks each probe."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations, product
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.cosmology.parameters import COSMOLOGY, DENSITIES, PLANCK_2015
from cosmili.readers.array_sources import PartName
from cosmili.readers.files import DataFile
from cosmili.simulators.base import Simulator
from cosmili.simulators.joint.simulator import JointSimulator, joint_layout
from cosmili.simulators.lensing.spectra_options import SpectraOptions
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.masks import masked_like
from cosmili.simulators.own.options import OwnOptions
from cosmili.simulators.probe import Probe, check_all_used
from cosmili.simulators.registry import AnyProbe

MOST_PROBES = 50


class JointOptions(SimulatorOptions):
    """Several simulators, with shared parameters and independent noise."""

    name: Literal["joint"]
    probes: Annotated[dict[PartName, AnyProbe], Field(min_length=1, max_length=MOST_PROBES)]
    """Each is a part of the data. A parameter named PROBE_NAME is that probe's own NAME."""

    _mask: Array | None = None

    @property
    def expressions(self) -> dict[str, str]:
        """Empty, since its `parameters` are offered to each probe instead."""
        return {}

    def bound(self, names: Sequence[str]) -> list[Probe]:
        """The probes, each with the expressions that lead to it from the parameters `names`."""
        probes = []
        for label, options in self.probes.items():
            offered = self._offered(label, names)
            # The user's code gets no value that it has not asked for.
            implied = {} if options.takes([label]) else self._implied(options, offered)
            probes.append(Probe.among(options, names, implied | offered, label))
        return probes

    def with_probes(self, changed: Mapping[str, SimulatorOptions]) -> Self:
        return self.model_copy(update={"probes": self.probes | dict(changed)})

    def of_part(self, name: str) -> SimulatorOptions | None:
        return self.probes.get(name)

    def takes(self, names: Sequence[str]) -> list[str]:
        used = set().union(*(probe.inputs.used for probe in self.bound(names)))
        return [name for name in names if name in used]

    def check(self, names: Sequence[str]) -> tuple[int, ...] | None:
        return layout.shape if (layout := self.layout(names)) else None

    def layout(self, names: Sequence[str]) -> Layout | None:
        layouts = self._known_layouts(probes := self.bound(names))
        check_all_used(names, probes)
        self._check_shared(names, probes)
        for probe in probes:
            if not probe.inputs.used:
                raise InputError(
                    f"simulator.probes.{probe.label}: it takes none of the parameters."
                )
        return joint_layout(layouts) if len(layouts) == len(probes) else None

    def build(self, names: Sequence[str]) -> Simulator:
        return self._build(self.bound(names), matched=False)

    def build_matched(self, names: Sequence[str]) -> Simulator:
        return self._build(self.bound(names), matched=True)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"probes": {k: p.identity() for k, p in self.probes.items()}}

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for probe in self._all for name in probe.extras))

    def extras_identity(self, extras: Sequence[str]) -> dict[str, Any]:
        return {label: probe.extras_identity(extras) for label, probe in self.probes.items()}

    def alone(self, *extras: str) -> Self:
        return self.with_probes({k: probe.alone(*extras) for k, probe in self.probes.items()})

    def adapted(self, habits: Habits, at_once: int | None = None) -> Self:
        found = {
            k: p.adapted(habits.probes.get(k, Habits()), at_once) for k, p in self.probes.items()
        }
        copy = self.with_probes(found)
        copy._mask = habits.mask
        return copy

    def cut(self, values: Array) -> Array:
        return values if self._mask is None else masked_like(values, self._mask)

    def readings(self) -> Iterator[tuple[DataFile, str]]:
        for label, probe in self.probes.items():
            yield from ((file, f"for {label}, {taken}") for file, taken in probe.readings())

    def noise_covariance(self) -> Array | None:
        from scipy.linalg import block_diag

        blocks = [self.probes[label].noise_covariance() for label in sorted(self.probes)]
        return None if any(block is None for block in blocks) else block_diag(*blocks)

    def needs(self) -> dict[str, int]:
        needs = [probe.needs() for probe in self._all]
        return {key: max(each.get(key, 0) for each in needs) for key in set().union(*needs)}

    def import_code(self) -> None:
        for probe in self._all:
            probe.import_code()

    @property
    def description(self) -> str:
        probes = (f"{each.description} for {name}" for name, each in self.probes.items())
        return f"independent probes: {'; '.join(probes)}"

    @property
    def citations(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(work for probe in self._all for work in probe.citations))

    @property
    def has_likelihood(self) -> bool:
        return all(probe.has_likelihood for probe in self._all)

    @property
    def normalised_likelihood(self) -> bool:
        return all(probe.normalised_likelihood for probe in self._all)

    @property
    def cheap(self) -> bool:
        return all(probe.cheap for probe in self._all)

    @property
    def uses_gpu(self) -> bool:
        """Whether its slowest probes do, which are the user's own if there are any."""
        return any(probe.uses_gpu for probe in self._all if probe.cheap == self.cheap)

    @property
    def library(self) -> str | None:
        return next((p.library for p in self._all if p.uses_gpu and p.cheap == self.cheap), None)

    @property
    def block_rows(self) -> int:
        return math.lcm(*(probe.block_rows for probe in self._all))

    @property
    def read_while_running(self) -> list[DataFile]:
        return [file for probe in self._all for file in probe.read_while_running]

    @property
    def _all(self) -> list[SimulatorOptions]:
        return list(self.probes.values())

    def _owner(self, name: str) -> tuple[str | None, str]:
        """The probe whose own parameter this is, if any, and its name there."""
        for label in sorted(self.probes, key=len, reverse=True):
            if name.startswith(prefix := label.replace("-", "_") + "_"):
                return label, name.removeprefix(prefix)
        return None, name

    def _offered(self, label: str, names: Sequence[str]) -> dict[str, str]:
        """The shared parameters and the probe's own, in the order of the config."""
        given = {name: name for name in names} | self.parameters
        owners = {name: self._owner(name) for name in given}
        replaced = {own for owner, own in owners.values() if owner == label}
        return {
            own: given[name]
            for name, (owner, own) in owners.items()
            if owner == label or not (owner or own in replaced)
        }

    def _check_shared(self, names: Sequence[str], probes: list[Probe]) -> None:
        """Checks that no probe silently takes a default for a parameter that another is given."""
        for name in self.parameters:
            owner, own = self._owner(name)
            if not any(own in p.inputs.names for p in probes if owner in (None, p.label)):
                raise InputError(f"simulator.parameters.{name}: no probe takes it.")
        given = {
            label: [*(self._offered(label, names) | options.parameters)]
            for label, options in self.probes.items()
            if not isinstance(options, OwnOptions)
        }
        for group, (has, lacks) in product(COSMOLOGY, permutations(given, 2)):
            name = next((each for each in given[has] if each in group), "")
            wanted = self.probes[lacks].takes([*given[lacks], name])
            if name in wanted and not set(group) & set(given[lacks]):
                raise InputError(
                    f"simulator.probes.{lacks}: it would take a default for {name}, which only "
                    f"{has} is given. Put the expression under `simulator.parameters`, where "
                    f"all probes share it, or give {lacks} a value of its own."
                )

    def _implied(self, options: SimulatorOptions, given: Mapping[str, str]) -> dict[str, str]:
        """The defaults of lensing, which the probes of distances get so that they share its Ω_m."""
        lensing = [probe for probe in self._all if isinstance(probe, SpectraOptions)]
        if not lensing or options in lensing:
            return {}
        has_matter = {*given, *options.parameters} & set(DENSITIES[0])
        cold = {} if has_matter else {"Omega_c": str(PLANCK_2015["Omega_c"])}
        return cold | {"m_nu": str(lensing[0].neutrino_mass)}

    def _known_layouts(self, probes: list[Probe]) -> dict[str, Layout]:
        return {probe.label: layout for probe in probes if (layout := probe.layout())}

    def _build(self, probes: list[Probe], *, matched: bool) -> Simulator:
        # The user's probes come first, so their workers are forked before JAX has started threads.
        ordered = sorted(probes, key=lambda probe: probe.options.cheap)
        built = {probe.label: probe.build(matched=matched) for probe in ordered}
        return JointSimulator(built, self._known_layouts(probes))
