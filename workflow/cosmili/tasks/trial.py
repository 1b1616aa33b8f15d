"""The trial of the user's simulator, which every job that runs it waits for."""

from pathlib import Path

import numpy as np

from cosmili.core.errors import InputError
from cosmili.core.prior import Prior
from cosmili.core.progress import tell
from cosmili.core.seeds import derive_rng
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.simulators.choice import probes_of
from cosmili.simulators.own.habits import Habits, unpacked
from cosmili.simulators.own.options import OwnOptions
from cosmili.simulators.own.trial.bench import Bench
from cosmili.simulators.own.trial.contract import Findings, check_contract
from cosmili.storage.integrity import find_damage, read_attributes


def check_simulator(
    output: Path, *, model: Model, prior: PriorSection, seed: int, one_at_a_time: bool, store: Path
) -> None:
    """Tries the simulator, and checks its mask against the mocks in the set `store`."""
    habits, notes = try_contract(model, prior.build(), seed, one_at_a_time=one_at_a_time)
    for note in notes:
        tell(f"The simulator: {note}.")
    for path in [*store.glob("mocks/*.zarr"), *store.glob("trial/*.zarr")]:
        if habits.mask is None or find_damage(path):
            continue
        stored = unpacked(read_attributes(path).get("mask"))
        if stored is None and habits.mask.any():
            raise InputError(
                f"the simulator masks some values, but an earlier release stored them as data in "
                f"{store}. Change `seed` to simulate again."
            )
        if stored is not None and not np.array_equal(stored, habits.mask):
            raise InputError(
                "the simulator's mask differs between rows, and only a fixed one can be left out. "
                "Fill the masked values yourself, and the data's in the same way."
            )
    habits.write(output)


def try_contract(model: Model, prior: Prior, seed: int, *, one_at_a_time: bool) -> Findings:
    found = {}
    for probe in probes_of(model.options, model.names):
        if isinstance(probe.options, OwnOptions):
            bench = Bench(probe.options, probe.inputs, prior, derive_rng(seed, "contract"))
            with probe.naming():
                found[probe.label] = check_contract(bench, rows_overlap=not one_at_a_time)
    notes = [f"{label}: {note}" for label, each in found.items() for note in each.notes]
    joint = Findings(Habits(probes={label: each.habits for label, each in found.items()}), notes)
    return found.get("", joint)
