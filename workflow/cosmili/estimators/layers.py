"""Small pieces that every network shares."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cosmili.core.arrays import Array
from cosmili.estimators.linear import least_squares


class Trunk(nn.Module):
    """Hidden features beside the inputs, so that a linear head has a linear path."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.size = width + inputs
        self.first = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = nn.functional.silu(self.first(inputs))
        for layer in self.layers:
            hidden = hidden + nn.functional.silu(layer(hidden))
        return torch.cat([hidden, inputs], dim=-1)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """A last layer that starts at zero, so that a network starts as its linear guess."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Perceptron(nn.Module):
    def __init__(self, inputs: int, outputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.trunk = Trunk(inputs, width, depth)
        self.head = zeroed(nn.Linear(self.trunk.size, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.trunk(inputs))

    def start_linear(self, inputs: Tensor, targets: Tensor) -> None:
        """Its first outputs become the least-squares fit of the targets."""
        slope, intercept, _ = least_squares(as_array(inputs), as_array(targets))
        self.head.weight[: len(intercept), -len(slope) :].copy_(torch.from_numpy(slope.T))
        self.head.bias[: len(intercept)].copy_(torch.from_numpy(intercept))


def parameter_features(latent: Tensor) -> Tensor:
    """The latent and Φ(latent): one or the other is linear in a normal or uniform parameter."""
    return torch.cat([latent, 3**0.5 * torch.erf(latent * 0.5**0.5)], dim=-1)


class ParameterFeatures(nn.Module):
    """As `parameter_features`, but with the cosine and sine of each periodic parameter."""

    periodic: Tensor

    def __init__(self, dimensions: int, periodic: Sequence[int]) -> None:
        super().__init__()
        self.any_periodic = bool(periodic)
        mask = periodic_mask(dimensions, periodic).repeat(2)
        self.register_buffer("periodic", mask, persistent=False)

    def forward(self, latent: Tensor) -> Tensor:
        features = parameter_features(latent)
        if not self.any_periodic:
            return features
        angle = torch.pi * torch.erf(latent * 0.5**0.5)
        waves = 2**0.5 * torch.cat([angle.cos(), angle.sin()], dim=-1)
        return torch.where(self.periodic, waves, features)


def periodic_mask(dimensions: int, periodic: Sequence[int]) -> Tensor:
    return torch.tensor([index in periodic for index in range(dimensions)])


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_memory() -> tuple[int, int] | None:
    """A GPU's bytes: those that are free or in torch's cache, and all."""
    if (device := default_device()).type != "cuda":
        return None
    free, total = torch.cuda.mem_get_info(device)
    return free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device), total


def as_tensor(array: Array | Tensor) -> Tensor:
    if isinstance(array, Tensor):
        return array.float()
    return torch.from_numpy(np.array(array, dtype=np.float32, order="C")).to(default_device())


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()
