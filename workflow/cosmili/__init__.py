"""Simulation-based inference for cosmology."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cosmili.notebook import ConfiguredSimulator
    from cosmili.results import Results

__version__ = "0.2.0"


def load(folder: str | Path) -> "Results":
    """The simulations, chains and trained estimators in a folder such as results/lensing."""
    from cosmili.results import Results

    return Results(Path(folder).expanduser())


def simulator(config: str | Path) -> "ConfiguredSimulator":
    """The simulator of a config. Any download or emulator that it lacks is made in resources/."""
    from cosmili.notebook import ConfiguredSimulator

    return ConfiguredSimulator(Path(config).expanduser())
