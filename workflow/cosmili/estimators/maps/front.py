"""From data with maps to the vector that an estimator takes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from cosmili.core.arrays import Array
from cosmili.core.parts import Parts, texture_name
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.maps.remainder import Remainder
from cosmili.estimators.maps.templates import Templates
from cosmili.estimators.placement import applied
from cosmili.estimators.steps import Project, Scale, Select
from cosmili.statistics.description import Description
from cosmili.storage.shards import rows_per_chunk

MOST_REMEMBERED = 5000


@dataclass(frozen=True, eq=False)
class Learned:
    """The network, with what takes the other features to its context and the maps to its input."""

    network: Remainder
    scale: Scale
    context: Project
    pixel_scales: dict[str, Scale]

    def inputs(
        self, description: Description, features: Array, maps: Mapping[str, Array]
    ) -> Tensor:
        columns = [applied([self.scale, self.context], features)]
        for name, grid in description.maps.items():
            scaled = applied([self.pixel_scales[name]], grid.field.arranged(maps[name]))
            columns.append(
                (scaled if grid.mask is None else scaled * as_tensor(grid.mask)).flatten(1)
            )
        return torch.cat(columns, dim=1)

    @torch.no_grad()
    def __call__(
        self, description: Description, features: Array, maps: Mapping[str, Array]
    ) -> Array:
        return as_array(self.network(self.inputs(description, features, maps)))


@dataclass(frozen=True, eq=False)
class Summary:
    """The combinations of the features that respond to the parameters, and some as they are."""

    select: Select
    scale: Scale
    project: Project
    whole: Select

    def __call__(self, features: Array) -> Array:
        return np.hstack([self.project(self.scale(self.select(features))), self.whole(features)])


@dataclass(frozen=True, eq=False)
class Front:
    description: Description
    templates: dict[str, Templates] = field(default_factory=dict)
    learned: Learned | None = None
    summary: Summary | None = None
    # A sampler asks for the same observation again and again.
    _remembered: dict[bytes, Array] = field(default_factory=dict, init=False)

    def __call__(self, x: Array) -> Array:
        """For rows that succeeded."""
        keys = [hashlib.sha1(row.tobytes(), usedforsecurity=False).digest() for row in x]
        if len(self._remembered) > MOST_REMEMBERED:
            self._remembered.clear()
        new = list({key: i for i, key in enumerate(keys) if key not in self._remembered}.values())
        for start in range(0, len(new), size := rows_per_chunk(x.shape[1:])):
            rows = new[start : start + size]
            features = self.features(self.description.layout.split(x[rows]))
            self._remembered.update(zip((keys[row] for row in rows), features, strict=True))
        return np.array([self._remembered[key] for key in keys])

    def features(self, parts: Mapping[str, Array]) -> Array:
        features = np.hstack(list(self.of_each(parts).values()))
        if self.learned:
            features = np.hstack([features, self.learned(self.description, features, parts)])
        return self.summary(features) if self.summary else features

    def of_each(self, parts: Mapping[str, Array]) -> Parts:
        """Each part as a vector. A map may be given by its stored texture."""
        found = {}
        for name in self.description.layout.shapes:
            if (stored := parts.get(texture_name(name))) is not None:
                found[name] = stored
            elif name in self.templates:
                responses, rest = self.templates[name](parts[name])
                found[name] = np.hstack([responses, self.description.texture(name, rest)])
            elif name in self.description.maps:
                found[name] = self.description.texture(name, parts[name])
            else:
                found[name] = parts[name].reshape(len(parts[name]), -1)
        return found
