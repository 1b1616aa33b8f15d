"""The conditional density q(y | context) for each architecture, alone or in a guide's frame."""

import math

import torch
from torch import Tensor, nn

from cosmili.estimators.flows import Flow
from cosmili.estimators.mixtures import Gaussians, Mixture
from cosmili.estimators.options import EstimatorSettings


class Framed(nn.Module):
    """A density of v = (latent − best fit) L, where the context opens with L and the best fit.

    It starts near a standard normal in v, which is Laplace's approximation.
    """

    def __init__(self, size: int, context: int, kind: str, settings: EstimatorSettings) -> None:
        super().__init__()
        self.size = size
        # The frame has done much of the work, so half the components do.
        settings = settings.model_copy(update={"components": math.ceil(settings.components / 2)})
        self.inner = build_density(size, context - size**2 - size, kind, settings)

    def initialise(self, latent: Tensor, context: Tensor) -> None:
        """Least squares would be led astray by the few rows whose fit has failed."""

    def log_density(self, latent: Tensor, context: Tensor) -> Tensor:
        factor, best, rest = split_frame(context, self.size)
        v, log_jacobian = enter_frame(latent, factor, best)
        return self.inner.log_density(v, rest) + log_jacobian

    def gaussians(self, context: Tensor) -> Gaussians:
        assert isinstance(self.inner, Mixture)
        factor, best, rest = split_frame(context, self.size)
        inner = self.inner.gaussians(rest)
        return Gaussians(
            inner.log_height + _log_determinant(factor).unsqueeze(1),
            _leave_frame(inner.mean, factor, best),
            inner.factor @ factor.mT.unsqueeze(1),
        )

    def sample(self, context: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        factor, best, rest = split_frame(context, self.size)
        return _leave_frame(self.inner.sample(rest, normal, uniform), factor, best)


def split_frame(context: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """L, the best fit and the rest of what a guide gives, for so many parameters."""
    factor, best, rest = context.split([size**2, size, context.shape[-1] - size**2 - size], dim=-1)
    return factor.unflatten(-1, (size, size)), best, rest


def enter_frame(latent: Tensor, factor: Tensor, best: Tensor) -> tuple[Tensor, Tensor]:
    """v, and the log determinant of its derivative by the latent."""
    return ((latent - best).unsqueeze(-2) @ factor).squeeze(-2), _log_determinant(factor)


def _leave_frame(v: Tensor, factor: Tensor, best: Tensor) -> Tensor:
    return best.unsqueeze(1) + torch.linalg.solve_triangular(factor, v, upper=False, left=False)


def _log_determinant(triangular: Tensor) -> Tensor:
    return triangular.diagonal(0, -2, -1).log().sum(-1)


def build_density(
    size: int, context: int, kind: str, settings: EstimatorSettings
) -> Mixture | Flow:
    if kind in ("maf", "nsf"):
        return Flow(size, context, kind, settings)
    return Mixture(size, context, settings.components if kind == "mixture" else 1, settings)
