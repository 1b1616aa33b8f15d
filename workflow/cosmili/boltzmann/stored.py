"""Finished emulators, and the choice of one for an analysis. Nothing here imports JAX."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.boltzmann.options import EMULATORS, FEEDBACK, Power, with_usual_neutrinos
from cosmili.boltzmann.ranges import LIMITS, box_of, is_possible, within
from cosmili.core.arrays import Array
from cosmili.cosmology.parameters import Values
from cosmili.storage.atomic import published


def write_emulator(path: Path, about: dict[str, Any], arrays: dict[str, Array]) -> None:
    with published(path) as draft:
        np.savez(draft, allow_pickle=False, about=json.dumps(about), **arrays)


def read_about(path: Path) -> dict[str, Any]:
    """An emulator's `model`, `box` and `accuracy`, and the `error` and `runs` that it reached."""
    with np.load(path) as stored:
        return json.loads(str(stored["about"]))


def with_emulator(power: Power, extremes: Values) -> Power:
    """The settings with a box and an emulator, for `extremes` that span the priors.

    Unless its own emulator is there, it takes the oldest that will do, so that the choice stays the
    same.
    """
    power = power.model_copy(update={"box": box_of(extremes)})
    finished = sorted(EMULATORS.glob("*.npz"), key=lambda path: path.stat().st_mtime)
    keys = [path.stem for path in finished if _will_do(read_about(path), power, extremes)]
    key = keys[0] if keys and power.own_key not in keys else power.own_key
    return power.model_copy(update={"emulator": key})


def _will_do(about: dict[str, Any], power: Power, extremes: Values) -> bool:
    kinds = {"A_s", *FEEDBACK.values()}
    if about["model"] != power.model or kinds & set(about["box"]) != kinds & set(power.box):
        return False
    with np.errstate(all="ignore"):
        values = with_usual_neutrinos(extremes)
    needed = is_possible(values) & within(LIMITS, values)
    accurate = min(about["accuracy"], about["error"]) <= power.accuracy
    return accurate and bool(np.all(within(about["box"], values) >= needed))
