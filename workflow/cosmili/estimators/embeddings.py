"""Learned compression: a perceptron, a convolutional network, or the user's module."""

import copy
import inspect
import math

import torch
from torch import Tensor, nn

from cosmili.core.errors import InputError
from cosmili.estimators.layers import Perceptron, as_array
from cosmili.estimators.linear import least_squares
from cosmili.estimators.steps import field_shape
from cosmili.usercode.reference import CodeReference

CONVOLUTIONS = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}


class Embedding(nn.Module):
    """Summaries that start as the least-squares estimate of the parameters."""

    weights: Tensor

    def __init__(self, name: str, shape: tuple[int, ...], size: int, width: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(math.prod(shape), size))
        self.front = Convolutional(field_shape(shape)) if name == "cnn" else None
        inputs = self.front.size if self.front else math.prod(shape)
        self.body = Perceptron(inputs, size, width, depth=1 if self.front else 2)
        # Summaries beyond the linear ones would have no gradient if they started at zero.
        nn.init.normal_(self.body.head.weight, std=0.01)

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        weights = least_squares(as_array(y.flatten(1)), as_array(latent))[0]
        count = min(weights.shape[1], self.weights.shape[1])
        self.weights[:, :count] = torch.from_numpy(weights[:, :count])

    def forward(self, y: Tensor) -> Tensor:
        return y.flatten(1) @ self.weights + self.body(self.front(y) if self.front else y)


class Convolutional(nn.Module):
    """Halves a field again and again, and keeps each level's mean response and mean power."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        """`shape` has the channels first."""
        super().__init__()
        self.shape = channels, *sides = shape
        if len(sides) not in CONVOLUTIONS:
            raise InputError(
                f"compression: cnn takes fields of 1 to 3 dimensions, with channels first, but the "
                f"data have shape {shape}. Use compression: mlp."
            )
        self.levels = nn.ModuleList()
        features = 2 * channels
        while not self.levels or max(sides) > 2:
            outputs = min(8 * 2 ** len(self.levels), 32)
            self.levels.append(CONVOLUTIONS[len(sides)](channels, outputs, 3, stride=2, padding=1))
            channels, sides = outputs, [(side + 1) // 2 for side in sides]
            features += 2 * outputs
        self.size = features + channels * math.prod(sides)

    def forward(self, y: Tensor) -> Tensor:
        field = y.reshape(-1, *self.shape)
        features = _pooled(field, field)
        for level in self.levels:
            response = level(field)
            field = nn.functional.silu(response)
            features += _pooled(field, response)
        return torch.cat([*features, field.flatten(1)], dim=1)


def _pooled(field: Tensor, response: Tensor) -> list[Tensor]:
    power = response.flatten(2).square().mean(-1)
    return [field.flatten(2).mean(-1), torch.log(power + 1e-4) / 2]


def user_embedding(reference: CodeReference, shape: tuple[int, ...]) -> nn.Module:
    """A module, or a class or function that makes one from nothing or from the data's shape."""
    module = reference.load()
    where = f"compression: {reference.file.path.name}:{reference.name}"
    if isinstance(module, nn.Module):
        module = copy.deepcopy(module)
    elif callable(module):
        arguments = inspect.signature(module).parameters.values()
        required = [a for a in arguments if a.default is a.empty and a.kind < a.VAR_POSITIONAL]
        module = module(shape) if len(required) == 1 else None if required else module()
    if not isinstance(module, nn.Module):
        raise InputError(
            f"{where} must be a torch module, or make one from no argument or the data's shape."
        )
    module = nn.Sequential(module.float().eval(), nn.Flatten())
    try:
        summaries = module(torch.zeros(3, *shape))
    except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{where} fails on a batch of shape {(3, *shape)}: {error}") from None
    if len(summaries) != 3:
        raise InputError(f"{where} must return one row of summaries for each simulation.")
    return module
