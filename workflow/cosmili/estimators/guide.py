"""The best fit of a learned Gaussian likelihood, and its Fisher matrix, as a posterior's frame.

A narrow posterior is a tiny difference between large features of the data, which a network learns
slowly, while the way from parameters to data is smooth and learned quickly. So Fisher scoring on
that model finds nearly sufficient summaries (Alsing & Wandelt 2018), and NPE or NRE learns only how
the posterior departs from Laplace's approximation. The frame is a fixed function of the data, so a
poor model makes the posterior harder to learn but does not bias it.
"""

import math

import torch
from torch import Tensor, nn

from cosmili.estimators.densities import enter_frame, split_frame
from cosmili.estimators.emulation.emulator import Emulator
from cosmili.estimators.layers import parameter_features
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.mixtures import Mixture
from cosmili.estimators.networks import Likelihood, Posterior, gaussian_prior
from cosmili.estimators.options import EstimatorSettings, PosteriorSettings
from cosmili.estimators.steps import Scale

# The longest move of each iteration, in the latent space. They shrink so that none oscillates.
RADII = (1.0, 1.0, 0.5, 0.5, 0.25, 0.25, 0.1)
DIFFERENCE, PROBE = 0.01, 1.5  # in the latent space, and in standard deviations
# The data stay in the context so that nothing is lost, but quietly: there they are mostly noise.
DATA_WEIGHT = 0.2
# A fit in the wrong mode loses without limit. It counts as so many nats for each parameter.
FAILED_FIT = 2.0
ROWS_AT_ONCE = {"cpu": 512, "cuda": 4096}


class Guide(nn.Module):
    prior_mean: Tensor
    prior_precision: Tensor

    def __init__(
        self,
        dimensions: int,
        settings: EstimatorSettings,
        scale: Scale,
        emulator: Emulator | None = None,
    ) -> None:
        super().__init__()
        blueprint = Blueprint(PosteriorSettings.tag, "gaussian", "none", dimensions, scale.sd.shape)
        self.start = Posterior(blueprint, settings.without("periodic"))
        self.model = emulator or Likelihood(blueprint, settings, scale)
        self.register_buffer("prior_mean", torch.zeros(dimensions))
        self.register_buffer("prior_precision", torch.eye(dimensions))

    def initialise(self, latent: Tensor) -> None:
        self.prior_mean, self.prior_precision = gaussian_prior(latent)

    @torch.no_grad()
    def forward(self, y: Tensor) -> Tensor:
        """For each row: L with L Lᵀ = Fisher + prior precision, the best fit, and a context."""
        return torch.cat([self._fit(rows) for rows in y.split(ROWS_AT_ONCE[y.device.type])])

    @torch.no_grad()
    def gain(self, latent: Tensor, y: Tensor) -> float:
        """The nats by which Laplace's approximation beats a Gaussian that is learned directly."""
        size = latent.shape[1]
        factor, best, _ = split_frame(self(y), size)
        v, log_jacobian = enter_frame(latent, factor, best)
        laplace = log_jacobian - (v.square() + math.log(2 * math.pi)).sum(1) / 2
        gains = (laplace - self.start.log_density(latent, y)).nan_to_num(-math.inf)
        return float(gains.clamp(-FAILED_FIT * size, None).mean())

    def _fit(self, y: Tensor) -> Tensor:
        assert isinstance(self.start.density, Mixture)
        best = self.start.density.components(y).mean.squeeze(1)
        for radius in RADII:
            factor, step, misfit = self._score(best, y)
            best = best + step * (radius / step.norm(dim=1, keepdim=True)).clamp(max=1)
        unsettled = (step.unsqueeze(1) @ factor).norm(dim=-1)
        sharpness = factor.diagonal(0, 1, 2).log() / 2
        context = [parameter_features(best), sharpness, unsettled.log1p(), misfit.log1p()]
        rest = (
            self._probes(best, factor, y) if isinstance(self.model, Emulator) else DATA_WEIGHT * y
        )
        return torch.cat([factor.flatten(1), best, *context, rest], dim=1)

    def _probes(self, best: Tensor, factor: Tensor, y: Tensor) -> Tensor:
        """How far the log posterior departs from Laplace's, along each axis of the frame.

        An emulator's draws follow its likelihood exactly, so this tells more than the data would.
        """
        axes = PROBE * torch.linalg.inv_ex(factor).inverse.nan_to_num()
        points = best.unsqueeze(1) + torch.cat([0 * axes[:, :1], axes, -axes], dim=1)
        offsets = points - self.prior_mean
        prior = (offsets @ self.prior_precision * offsets).sum(-1) / 2
        values = self.model.log_likelihood(points, y.unsqueeze(1)) - prior
        return (values[:, 1:] - values[:, :1] + PROBE**2 / 2).nan_to_num().asinh().float()

    def _score(self, latent: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """L, the Gauss-Newton step, and χ² per value."""
        offsets = DIFFERENCE * torch.eye(latent.shape[1] + 1, device=y.device)[:, 1:]
        u = self.model.misfits(latent.unsqueeze(1) + offsets, y)
        u = u.double().nan_to_num(0, 0, 0).clamp(-1e4, 1e4)  # so that the Cholesky factor exists
        slopes = (u[:, :1] - u[:, 1:]) / DIFFERENCE
        prior = self.prior_precision.double()
        factor = torch.linalg.cholesky_ex(slopes @ slopes.mT + prior).L
        pull = slopes @ u[:, :1].mT - prior @ (latent - self.prior_mean).double().unsqueeze(-1)
        step = torch.cholesky_solve(pull, factor).squeeze(-1)
        return factor.float(), step.float(), u[:, :1].square().mean(-1).float()
