"""The simulator, as stages are given it."""

from dataclasses import dataclass
from pathlib import Path

from cosmili.simulators.base import Simulator
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.options import OwnOptions
from cosmili.statistics.recipe import Recipe


@dataclass(frozen=True)
class Model:
    options: SimulatorOptions
    names: list[str]  # of theta's columns
    key: str  # of the options or, if the user has said to keep their simulations, of earlier ones
    trial: Path | None = None  # where the trial of the user's simulator leaves its findings
    recipe: Recipe | None = None  # what it gives instead of the simulator's own data

    def identity(self) -> list[object]:
        return [self.key, self.names, *([self.recipe.identity()] if self.recipe else [])]

    def build(self) -> Simulator:
        return self._measured(self._adapted.build(self.names), self.options.block_rows)

    def build_matched(self) -> Simulator:
        """One in which a seed that is repeated repeats its noise, for finite differences."""
        return self._measured(self._adapted.build_matched(self.names), 1)

    def _measured(self, simulator: Simulator, block_rows: int) -> Simulator:
        if self.recipe is None:
            return simulator
        from cosmili.simulators.measured import MeasuredSimulator  # planning needs no zarr

        return MeasuredSimulator(simulator, self.recipe, block_rows)

    @property
    def _adapted(self) -> SimulatorOptions:
        if self.trial and isinstance(self.options, OwnOptions):
            return self.options.adapted(Habits.read(self.trial))
        return self.options
