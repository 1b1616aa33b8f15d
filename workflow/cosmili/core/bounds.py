"""What the ends of the parameters' ranges mean. It changes no draw, only how they are read."""

from dataclasses import dataclass, field

from cosmili.core.arrays import Array
from cosmili.core.circle import circular_mean, unwrapped

Ends = tuple[float | None, float | None]  # of a range, with None for an open side


@dataclass(frozen=True)
class Bounds:
    periodic: dict[str, tuple[float, float]] = field(default_factory=dict)  # with their ends
    physical: dict[str, list[str]] = field(default_factory=dict)  # "lower", "upper" or both

    def is_chosen(self, name: str, side: str) -> bool:
        """Whether the user might have put this end elsewhere."""
        return name not in self.periodic and side not in self.physical.get(name, ())

    def centres(self, values: dict[str, Array], weights: Array) -> dict[str, Array]:
        return {n: circular_mean(values[n], ends, weights) for n, ends in self.periodic.items()}

    def around(self, values: dict[str, Array], centres: dict[str, Array]) -> dict[str, Array]:
        """The values, with each periodic one unwrapped about its centre so that it has moments."""
        return values | {n: unwrapped(values[n], e, centres[n]) for n, e in self.periodic.items()}
