"""The simulator, as stages are given it."""

from dataclasses import dataclass
from pathlib import Path

from cosmili.core.keys import digest
from cosmili.simulators.base import Simulator
from cosmili.simulators.constrained import Constrained
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.probe import Probe
from cosmili.statistics.recipe import Recipe

_kept: dict[str, Simulator] | None = None


def keep_simulators() -> None:
    """From now on this process builds each only once. It must run none but built-in ones, whose
    results do not depend on earlier calls, and all of one analysis."""
    global _kept
    _kept = _kept or {}


@dataclass(frozen=True)
class Model:
    options: SimulatorOptions
    names: list[str]  # of theta's columns
    key: str  # of the options or, if the user has said to keep their simulations, of earlier ones
    trial: Path | None = None  # where the trial of the user's simulator leaves its findings
    recipe: Recipe | None = None  # what it gives instead of the simulator's own data
    # The prior's constraints. They are not in `identity`, as the prior is in the key already.
    constraints: tuple[str, ...] = ()

    def identity(self) -> list[object]:
        return [self.key, self.names, *([self.recipe.identity()] if self.recipe else [])]

    def build(self) -> Simulator:
        simulator = self._measured(self._bare(), self.options.block_rows)
        return (
            Constrained(simulator, self.constraints, self.names) if self.constraints else simulator
        )

    def build_matched(self) -> Simulator:
        """A simulator in which a repeated seed repeats its noise, for finite differences."""
        return self._measured(self._probe.build(matched=True), 1)

    def _bare(self) -> Simulator:
        if _kept is None:
            return self._probe.build()
        if (key := digest(self.key, self.names, self.options.model_dump_json())) not in _kept:
            _kept[key] = self._probe.build()
        return _kept[key]

    def _measured(self, simulator: Simulator, block_rows: int) -> Simulator:
        if self.recipe is None:
            return simulator
        from cosmili.simulators.measured import MeasuredSimulator  # planning needs no zarr

        return MeasuredSimulator(simulator, self.recipe, block_rows)

    @property
    def _probe(self) -> Probe:
        options = self.options.adapted(Habits.read(self.trial)) if self.trial else self.options
        return Probe.whole(options, self.names)
