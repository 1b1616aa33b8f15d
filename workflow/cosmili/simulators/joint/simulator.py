"""The probes' data side by side."""

from collections.abc import Mapping

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import HOPELESS_ROWS, NOT_FINITE, valid_rows
from cosmili.core.parts import Layout
from cosmili.core.seeds import derive_seed, row_seeds
from cosmili.simulators.base import Simulator, latest_errors, layout_of
from cosmili.simulators.own.masks import mask_of


def part_names(label: str, layout: Layout) -> dict[str, str]:
    """The name in the joint data of each part of one probe's data."""
    return {part: f"{label}-{part}" if len(layout.shapes) > 1 else label for part in layout.shapes}


def joint_layout(layouts: Mapping[str, Layout]) -> Layout:
    named = [
        (name, layout.shapes[part])
        for label, layout in layouts.items()
        for part, name in part_names(label, layout).items()
    ]
    if len(dict(named)) < len(named):
        raise InputError("simulator.probes: one has the name of another's part. Rename it.")
    return Layout(dict(named))


class JointSimulator:
    def __init__(self, probes: Mapping[str, Simulator], layouts: Mapping[str, Layout]) -> None:
        """`layouts` are those that are known without simulating."""
        self._probes, self._layouts = probes, dict(layouts)
        self.errors: dict[int, str] = {}

    @property
    def layout(self) -> Layout | None:
        return joint_layout(self._layouts) if len(self._layouts) == len(self._probes) else None

    @property
    def mask(self) -> Array | None:
        masks = {
            k: mask for k, probe in self._probes.items() if (mask := mask_of(probe)) is not None
        }
        if not (masks and self.layout):
            return None
        rows = {
            label: masks.get(label, np.zeros(layout.size, dtype=bool)).reshape(1, *layout.shape)
            for label, layout in self._layouts.items()
        }
        return self._joined(rows).ravel()

    def simulate(self, theta: Array, seeds: Array) -> Array:
        rows, failed, self.errors = {}, np.zeros(len(theta), dtype=bool), {}
        for label, probe in self._probes.items():
            own_seeds = row_seeds(derive_seed(0, "probe", label), np.asarray(seeds))
            rows[label] = x = probe.simulate(theta, own_seeds)
            if (valid := valid_rows(x)).any():
                self._layouts.setdefault(label, layout_of(probe, x))
            why = latest_errors(probe)
            for row in np.flatnonzero(~valid & ~failed).tolist():
                self.errors[row] = f"{why.get(row, NOT_FINITE)} (the probe {label})"
            failed |= ~valid
        if failed.all():
            return np.full((len(theta), *(self.layout.shape if self.layout else (1,))), np.nan)
        joined = self._joined(rows).astype(float)
        joined[failed] = np.nan
        return joined

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        for row in range(min(len(theta), HOPELESS_ROWS)):
            if not self.layout:  # which only a simulation can tell of the user's probes
                self.simulate(theta[[row]], np.array([row], dtype=np.uint64))
        if not self.layout:
            raise InputError(f"a probe failed {row + 1} times in a row: {self.errors[0]}")
        parts, total = self.layout.split(np.asarray(x)), np.zeros(len(theta))
        for label, probe in self._probes.items():
            layout = self._layouts[label]
            own = {part: parts[name] for part, name in part_names(label, layout).items()}
            total += probe.log_likelihood(theta, layout.join(own))
        return total

    def _joined(self, rows: Mapping[str, Array]) -> Array:
        parts: dict[str, Array] = {}
        for label, layout in self._layouts.items():
            if rows[label].shape[1:] != layout.shape:
                raise InputError(
                    f"the probe {label} returned arrays of shapes {layout.shape} and "
                    f"{rows[label].shape[1:]}. Every simulation must have the same shape."
                )
            names = part_names(label, layout)
            parts |= {names[part]: each for part, each in layout.split(rows[label]).items()}
        return joint_layout(self._layouts).join(parts)
