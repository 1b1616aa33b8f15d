"""A posterior of periodic parameters, each turned so that its mass lies far from the two ends.

The turn is a function of the data alone, so the density stays exact however poor it is.
"""

import math

import torch
from torch import Tensor, nn

from cosmili.estimators.flows import Flow
from cosmili.estimators.layers import Perceptron, periodic_mask
from cosmili.estimators.mixtures import Mixture
from cosmili.estimators.options import EstimatorSettings

# Data that point nowhere would turn it at random, so their short arrows are drawn to the middle.
PULL, EDGE = 0.3, 1e-6


class Turned(nn.Module):
    periodic: Tensor

    def __init__(
        self, density: Mixture | Flow, size: int, context: int, settings: EstimatorSettings
    ) -> None:
        super().__init__()
        self.density, self.arrows = density, Perceptron(context, 2 * size, settings.width, 2)
        self.register_buffer("periodic", periodic_mask(size, settings.periodic), persistent=False)

    def initialise(self, latent: Tensor, context: Tensor) -> None:
        self.arrows.start_linear(context, _on_circle(latent))
        self.density.initialise(self._turned(latent, self._turn(self.arrows(context))), context)

    def log_density(self, latent: Tensor, context: Tensor) -> Tensor:
        arrows = self.arrows(context)
        turned = self._turned(latent, self._turn(arrows))
        log_jacobian = (turned.square() - latent.square()).sum(-1) / 2
        # The arrows learn to point at the truth from a term that has a gradient but no value.
        miss = (arrows - _on_circle(latent)).square().sum(-1)
        return self.density.log_density(turned, context) + log_jacobian + miss.detach() - miss

    def sample(self, context: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        turn = self._turn(self.arrows(context)).unsqueeze(1)
        return self._turned(self.density.sample(context, normal, uniform), -turn)

    def _turn(self, arrows: Tensor) -> Tensor:
        """As a share of the period."""
        along, across = arrows.detach().chunk(2, dim=-1)
        doubt = (1 - along.square() - across.square()).clamp(min=0)
        return 0.5 - torch.atan2(across, along - PULL * doubt) / (2 * math.pi)

    def _turned(self, latent: Tensor, turn: Tensor) -> Tensor:
        share = ((1 + torch.erf(latent / 2**0.5)) / 2 + turn).remainder(1).clamp(EDGE, 1 - EDGE)
        return torch.where(self.periodic, 2**0.5 * torch.erfinv(2 * share - 1), latent)


def _on_circle(latent: Tensor) -> Tensor:
    angle = math.pi * (1 + torch.erf(latent / 2**0.5))
    return torch.cat([angle.cos(), angle.sin()], dim=-1)
