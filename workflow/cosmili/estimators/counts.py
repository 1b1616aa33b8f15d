"""NLE for small counts, which no density on a continuum follows down to zero."""

import math

import torch
from torch import Tensor

from cosmili.estimators.layers import ParameterFeatures, Perceptron
from cosmili.estimators.learned import Blueprint, LearnedLikelihood
from cosmili.estimators.networks import Network
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.screening import BLUR
from cosmili.estimators.steps import Scale

FIRST_LOG_SHAPE, MAX_LOG_SHAPE, MAX_LOG_MEAN = 3.0, 7.0, 20.0
# Blurred counts still ripple, which gains this many nats for each over any smooth density. It tells
# nothing of the parameters, and must not outweigh a correlation that the others have learned.
RIPPLE = math.exp(-4 * math.pi**2 * BLUR**2)


class Counts(Network, LearnedLikelihood):
    """Independent negative binomials, blurred and scaled as the other candidates see the data."""

    normalised = True
    scale: Tensor

    def __init__(self, blueprint: Blueprint, settings: EstimatorSettings, scale: Scale) -> None:
        super().__init__()
        (self.size,) = blueprint.shape
        self.features = ParameterFeatures(blueprint.dimensions, settings.periodic)
        self.net = Perceptron(
            2 * blueprint.dimensions, 2 * self.size, settings.width, settings.depth
        )
        parts = [torch.from_numpy(each).float() for each in vars(scale).values()]
        self.register_buffer("scale", torch.stack(parts), persistent=False)

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        logs = (self._unscaled(y)[0].clamp(min=0) + 0.5).log()
        self.net.start_linear(self.features(latent), logs)
        self.net.head.bias[self.size :] = FIRST_LOG_SHAPE

    def log_likelihood(self, latent: Tensor, y: Tensor) -> Tensor:
        log_mean, log_shape = self.net(self.features(latent)).chunk(2, dim=-1)
        log_mean, log_shape = log_mean.clamp(max=MAX_LOG_MEAN), log_shape.clamp(-5, MAX_LOG_SHAPE)
        shape, log_total = log_shape.exp(), torch.logaddexp(log_mean, log_shape)
        (x, log_slope), terms = self._unscaled(y), []
        for step in (0, 1, 2):
            k = (x.round() - 1).clamp(min=0) + step
            ways = (k + shape).lgamma() - shape.lgamma() - (k + 1).lgamma()
            terms.append(ways + k * (log_mean - log_total) - ((x - k) / BLUR).square() / 2)
        common = shape * (log_shape - log_total) + log_slope - math.log(BLUR * (2 * math.pi) ** 0.5)
        return (torch.stack(terms).logsumexp(0) + common).sum(-1)

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        return RIPPLE * self.size - self.log_likelihood(latent, y).mean()

    def _unscaled(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """x, and ln dx/dy."""
        centre, width, mean, sd = self.scale
        bent = y * sd + mean
        return centre + width * bent.sinh(), (width * sd * bent.cosh()).log()
