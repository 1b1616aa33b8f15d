"""A small convolutional network that learns only what the statistics of the maps miss.

Its target is how far the truth lies from the posterior of those statistics, in that posterior's own
widths, so it starts with nothing to unlearn and gains only what is new.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn

from cosmili.estimators.embeddings import Convolutional
from cosmili.estimators.layers import Perceptron
from cosmili.estimators.networks import Network
from cosmili.statistics.fields import Field, Symmetry

WIDTH = 64


class Remainder(Network):
    """A row of y is a context of one value for each parameter, and then each scaled map."""

    static = stackable = False  # it draws its symmetries anew for each batch

    def __init__(
        self,
        dimensions: int,
        fields: Mapping[str, Field],
        symmetries: Mapping[str, Collection[Symmetry]] = {},
    ) -> None:
        super().__init__()
        self._symmetries = [symmetries.get(name, ()) for name in fields]
        self._shapes = [(field.channels, *field.sides) for field in fields.values()]
        self._sizes = [dimensions, *(torch.Size(shape).numel() for shape in self._shapes)]
        self.fronts = nn.ModuleList(map(Convolutional, self._shapes))
        features = sum(front.size for front in self.fronts)  # type: ignore[misc]
        self.head = Perceptron(dimensions + features, 2 * dimensions, WIDTH, depth=2)

    def forward(self, y: Tensor) -> Tensor:
        """The expected residual of each parameter, and the logarithm of its scatter."""
        context, *flat = y.split(self._sizes, dim=1)
        features = [context]
        for front, shape, symmetries, values in zip(
            self.fronts, self._shapes, self._symmetries, flat, strict=True
        ):
            maps = values.reshape(-1, *shape)
            features.append(front(transformed(maps, symmetries) if self.training else maps))
        return self.head(torch.cat(features, dim=1))

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        """`latent` is the residual. The loss is over that of knowing nothing more."""
        mean, log_sd = self(y).chunk(2, dim=1)
        squares = ((latent - mean) * torch.exp(-log_sd)).square() - latent.square()
        return (squares / 2 + log_sd).sum(1).mean()


def transformed(maps: Tensor, symmetries: Collection[Symmetry]) -> Tensor:
    """A batch (rows, channels, *sides) under one random element of these symmetries."""
    axes = list(range(2, maps.ndim))
    if "shifts" in symmetries:
        maps = maps.roll([_below(maps.shape[axis]) for axis in axes], axes)
    if "flips" in symmetries:
        maps = maps.flip([axis for axis in axes if _below(2)])
    if "rotations" in symmetries:
        planes = list(pairwise(axes))
        for first, second in planes + planes[:-1]:  # as with Euler's angles, these reach them all
            square = maps.shape[first] == maps.shape[second]
            maps = maps.rot90(_below(4) if square else 2 * _below(2), (first, second))
    return maps


def _below(count: int) -> int:
    return int(torch.randint(count, ()))
