"""Some parts of a shard's rows, beside statistics of them that lie in shards of their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cosmili.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Selection:
    path: Path
    statistics: Mapping[str, Path] = field(default_factory=dict)
    kept: Sequence[str] | None = None  # these parts alone, or else all but those that are dropped
    dropped: Sequence[str] = ()
    # From theta and seeds to the map, if the shard holds only its texture.
    remake: Callable[[Array, Array], Array] | None = None
    made_from: Mapping[str, str] = field(default_factory=dict)  # each statistic's first source
