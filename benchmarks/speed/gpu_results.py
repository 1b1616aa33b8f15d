"""What the GPU check measures, and whether two devices agree."""

from typing import Any, NamedTuple

import numpy as np

# Of a row's largest value, in nats, and in standard deviations of the CPU's posterior.
DATA_TOLERANCE, LOSS_TOLERANCE, POSTERIOR_TOLERANCE = 1e-6, 0.1, 0.25


class Data(NamedTuple):
    rows: np.ndarray
    tolerance: float = DATA_TOLERANCE

    def distance(self, wanted: "Data") -> float:
        found, rows = (each.rows.reshape(len(each.rows), -1) for each in (self, wanted))
        if not np.array_equal(np.isnan(found), np.isnan(rows)):
            return np.inf
        return np.nanmax(np.abs(found - rows) / np.abs(rows).max(axis=1, keepdims=True))


class Loss(NamedTuple):
    nats: float
    tolerance: float = LOSS_TOLERANCE

    def distance(self, wanted: "Loss") -> float:
        return abs(self.nats - wanted.nats)


class Posterior(NamedTuple):
    moments: dict[str, tuple[float, float]]  # each parameter's mean and standard deviation
    tolerance: float = POSTERIOR_TOLERANCE

    def distance(self, wanted: "Posterior") -> float:
        """The most by which any mean or width differs."""
        if self.moments.keys() != wanted.moments.keys():
            return np.inf
        found, cpu = (
            np.array([each.moments[name] for name in wanted.moments], dtype=float)
            for each in (self, wanted)
        )
        # A fixed parameter has no width, or only that of rounding.
        width = np.maximum(cpu[:, 1:], 1e-9 * np.abs(cpu[:, :1]) + 1e-300)
        return np.max(np.abs(found - cpu) / width)


class Measured(NamedTuple):
    figures: dict[str, float] = {}
    results: dict[str, Any] = {}  # on which the devices must agree
    failures: tuple[str, ...] = ()


def gathered(parts: list[Measured]) -> Measured:
    return Measured(
        {name: value for part in parts for name, value in part.figures.items()},
        {name: value for part in parts for name, value in part.results.items()},
        tuple(failure for part in parts for failure in part.failures),
    )


def report(found: Measured, on_cpu: Measured) -> bool:
    """Prints the figures, and returns whether all ran and the devices agree."""
    for name, value in found.figures.items():
        line = f"{name}: {value:,.1f}"
        if cpu := on_cpu.figures.get(name):
            line += f"; on two CPU cores {cpu:,.1f}, a ratio of {value / cpu:.3g}"
        print(line)
    for failure in (failures := found.failures + on_cpu.failures):
        print(failure)
    agree = not failures
    for name in found.results | on_cpu.results:
        if name not in found.results or name not in on_cpu.results:
            print(f"{name}: only one device gave it")
            agree = False
            continue
        gap, allowed = (
            found.results[name].distance(on_cpu.results[name]),
            found.results[name].tolerance,
        )
        within = bool(gap <= allowed)
        verdict = "within" if within else "BEYOND"
        print(f"{name}: differs from the CPU's by {gap:.2g}, {verdict} {allowed:g}")
        agree &= within
    return agree
