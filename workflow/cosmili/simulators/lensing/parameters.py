"""The names that the lensing simulators understand."""

import math
import re
from collections.abc import Mapping, Sequence

from cosmili.boltzmann.options import FEEDBACK, Power
from cosmili.core.errors import InputError, suggestion
from cosmili.cosmology.parameters import COSMOLOGY, check_alternatives, names_in

NEEDS_CAMB = {"A_s": "halofit", "m_nu": "halofit"} | {
    name: model for model, name in FEEDBACK.items()
}
# By the kind of bin: the stems of the parameters that each has, and those that all share.
PER_BIN = {"source": ("dz", "m", "A_IA"), "lens": ("b", "dz_lens")}
SHARED = {"source": ("A_IA", "eta_IA"), "lens": ()}


def per_bin(stem: str, bins: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(1, bins + 1)]


def understood(names: Sequence[str], kinds: Sequence[str], power: Power | None) -> list[str]:
    """The `names` that a survey with these kinds of bin knows.

    Every cosmological parameter counts, even one that `check_names` will refuse.
    """
    known = [
        *names_in(*COSMOLOGY),
        power and power.feedback,
        *names_in(*(SHARED[k] for k in kinds)),
    ]
    return [name for name in names if name in known or _bin_of(name)[0] in kinds]


def check_names(names: Sequence[str], bins: Mapping[str, int | None], power: Power | None) -> None:
    """Refuses parameters that the model cannot use, and asks for any missing bias.

    `bins` counts the bins of each kind, with None while the file that tells is not downloaded.
    """
    for name in names:
        kind, number = _bin_of(name)
        if name in NEEDS_CAMB and not (power and name in ("A_s", "m_nu", power.feedback)):
            raise InputError(
                f"parameters.{name}: this matter spectrum has none. Set `simulator.power: "
                f"{{camb: {NEEDS_CAMB[name]}}}`, or remove the parameter."
            )
        if kind and (count := bins.get(kind, 0)) is not None and number > count:
            raise InputError(
                f"parameters.{name}: there is no {kind} bin {number}, as the survey has {count}. "
                + (
                    "Remove the parameter."
                    if count
                    else "Remove it, or add to `simulator.tracers`."
                )
            )
        if not understood([name], list(bins), power):
            known = understood(
                [*names_in(*COSMOLOGY, *SHARED.values()), *FEEDBACK.values()], list(bins), power
            )
            known += [
                n for kind in bins for stem in PER_BIN[kind] for n in per_bin(stem, bins[kind] or 1)
            ]
            raise InputError(
                f"parameters.{name}: the lensing simulator has no such parameter. "
                + suggestion(name, known)
            )
    check_alternatives(names)
    if "eta_IA" in names and not any(name.startswith("A_IA") for name in names):
        raise InputError("parameters.eta_IA: it has no effect without an amplitude. Add A_IA.")
    if missing := [name for name in per_bin("b", bins.get("lens") or 0) if name not in names]:
        raise InputError(
            f"parameters.{missing[0]}: each lens bin needs a bias. Add it, or all of them as "
            f"`b: {{uniform: [0.8, 3], size: {bins['lens']}}}`."
        )


def check_shifts(ranges: Mapping[str, tuple[float, float]], max_shift: float) -> None:
    """Refuses shifts in redshift that would move galaxies beyond the grids."""
    shifts = {name: high for name, (_, high) in ranges.items() if name.startswith("dz_")}
    if shifts and shifts[name := max(shifts, key=shifts.__getitem__)] > max_shift:
        raise InputError(
            f"parameters.{name}: its prior reaches {shifts[name]:.3g}, but the model leaves room "
            f"for shifts up to {max_shift:g}. Narrow the prior, or set `simulator.max_shift: "
            f"{math.ceil(10 * shifts[name]) / 10:g}` (at most 2)."
        )


def _bin_of(name: str) -> tuple[str, int]:
    """The kind and the number of the bin that this parameter belongs to, if any."""
    for kind, stems in PER_BIN.items():
        if match := re.fullmatch(rf"(?:{'|'.join(stems)})_([1-9]\d*)", name):
            return kind, int(match[1])
    return "", 0
