"""Conditional Gaussians and their mixtures, which every other density here starts from."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cosmili.estimators.layers import Trunk, as_array, zeroed
from cosmili.estimators.linear import least_squares
from cosmili.estimators.options import EstimatorSettings

# In more dimensions the correlations are learned, but do not depend on the context.
MAX_SHEARED = 12
MAX_LOG_PRECISION = 12.0


class Components(NamedTuple):
    """Each has the context's leading shape, then one axis over the components."""

    log_weight: Tensor
    mean: Tensor
    log_precision: Tensor  # ln 1/σ of each coordinate
    shear: Tensor  # the entries of T below its diagonal


class Gaussians(NamedTuple):
    """For each row, Σ exp(log_height − |factor (y − mean)|² / 2) over the second axis."""

    log_height: Tensor
    mean: Tensor
    factor: Tensor

    def pairwise(self, y: Tensor) -> Tensor:
        """The logarithm for every row i at every y[j], as coefficients times monomials."""
        # Double precision, as the terms of a narrow Gaussian's expanded exponent nearly cancel.
        factor, mean, y = self.factor.double(), self.mean.double(), y.double()
        precision = factor.mT @ factor
        linear = (precision * mean.unsqueeze(-2)).sum(-1)
        constant = self.log_height - (linear * mean).sum(-1) / 2
        coefficients = torch.cat([constant.unsqueeze(-1), linear, precision.flatten(-2)], dim=-1)
        squares = (y.unsqueeze(-1) * y.unsqueeze(-2)).flatten(-2)
        monomials = torch.cat([torch.ones_like(y[:, :1]), y, -squares / 2], dim=-1)
        return _log_sum_exp((coefficients @ monomials.T.contiguous()).float(), dim=1)


class Mixture(nn.Module):
    """Σ w N(u), with u = W diag(1/σ) T (y − mean) and W and T lower triangular.

    W is a constant, which suits noise of fixed correlation and varying size. T depends on the
    context, and its entries are the slopes of degeneracies, which stay moderate however thin those
    are. Training starts from the linear Gaussian model that least squares gives.
    """

    slope: Tensor
    intercept: Tensor
    spread: Tensor
    decorrelation: Tensor
    columns: Tensor
    rows: Tensor

    def __init__(self, size: int, context: int, count: int, settings: EstimatorSettings) -> None:
        super().__init__()
        self.size, self.count = size, count
        sheared = size if size <= MAX_SHEARED else 0
        rows, columns = torch.tril_indices(sheared, sheared, offset=-1)
        self.sections = [count, count * size, count * size, count * len(rows)]
        self.trunk = Trunk(context, settings.width, settings.depth)
        self.head = zeroed(nn.Linear(self.trunk.size, sum(self.sections)))
        if count > 1:
            nn.init.normal_(self.head.bias[count : count * (1 + size)], std=size**-0.5)
        self.correction = nn.Parameter(torch.zeros(size, size))
        self.register_buffer("slope", torch.zeros(context, size))
        self.register_buffer("intercept", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))
        self.register_buffer("decorrelation", torch.eye(size))
        # Products with these pick and sum the entries of T faster than indexing would.
        self.register_buffer("columns", torch.eye(size)[:, columns], persistent=False)
        self.register_buffer("rows", torch.eye(size)[rows], persistent=False)

    def initialise(self, y: Tensor, context: Tensor, correlated: bool = True) -> None:
        slope, intercept, covariance = least_squares(as_array(context), as_array(y))
        spread = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spread, spread) if correlated else np.eye(self.size)
        self.slope.copy_(torch.from_numpy(slope))
        self.intercept.copy_(torch.from_numpy(intercept))
        self.spread.copy_(torch.from_numpy(spread))
        self.decorrelation.copy_(torch.from_numpy(np.linalg.inv(np.linalg.cholesky(correlation))))

    def components(self, context: Tensor, hidden: Tensor | None = None) -> Components:
        hidden = self.trunk(context) if hidden is None else hidden
        logits, *parts = self.head(hidden).split(self.sections, dim=-1)
        shift, log_precision, shear = (
            p.reshape(*logits.shape, p.shape[-1] // self.count) for p in parts
        )
        guess = context @ self.slope + self.intercept
        return Components(
            logits.log_softmax(-1),
            torch.addcmul(guess.unsqueeze(-2), shift, self.spread),
            log_precision.clamp(-MAX_LOG_PRECISION, MAX_LOG_PRECISION) - self.spread.log(),
            shear,
        )

    @property
    def mixing(self) -> Tensor:
        """W."""
        return self.decorrelation + self.correction.tril(-1) @ self.decorrelation

    def log_normalisation(self, parts: Components) -> Tensor:
        constant = self.decorrelation.diagonal().log().sum() - self.size / 2 * math.log(2 * math.pi)
        return parts.log_weight + parts.log_precision.sum(-1) + constant

    def factors(self, parts: Components) -> Tensor:
        """The matrices W diag(1/σ) T."""
        shear = (self.rows.T * parts.shear.unsqueeze(-2)) @ self.columns.T
        triangle = shear + torch.eye(self.size, device=shear.device)
        return self.mixing @ (parts.log_precision.exp().unsqueeze(-1) * triangle)

    def whiten(self, y: Tensor, parts: Components, link: "Link | None") -> tuple[Tensor, Tensor]:
        """u, and ln q + |u|²/2, for each component."""
        y, log_factor = y.unsqueeze(-2), self.log_normalisation(parts)
        if link is None:
            residual = y - parts.mean
        else:
            residual, log_jacobian = link(y, parts.mean)
            log_factor = log_factor + log_jacobian
        if len(self.rows):
            residual = residual + (residual @ self.columns * parts.shear) @ self.rows
        return (residual * parts.log_precision.exp()) @ self.mixing.T, log_factor

    def log_density(self, y: Tensor, context: Tensor, link: "Link | None" = None) -> Tensor:
        u, log_factor = self.whiten(y, self.components(context), link)
        return _log_sum_exp(log_factor - u.square().sum(-1) / 2, dim=-1)

    def gaussians(self, context: Tensor) -> Gaussians:
        parts = self.components(context)
        return Gaussians(self.log_normalisation(parts), parts.mean, self.factors(parts))

    def sample(self, context: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        """Draws (m, n, size) from contexts (m, ·), normal (m, n, size) and uniform (m, n) noise."""
        parts = self.components(context)
        steps = torch.linalg.solve_triangular(self.factors(parts), normal.mT[:, None], upper=False)
        draws = parts.mean.unsqueeze(-2) + steps.mT
        chosen = torch.searchsorted(parts.log_weight.exp().cumsum(-1), uniform.contiguous())
        chosen = chosen.clamp(max=self.count - 1)
        return draws.take_along_dim(chosen[:, None, :, None], dim=1).squeeze(1)


def _log_sum_exp(terms: Tensor, dim: int) -> Tensor:
    if terms.shape[dim] == 1:
        return terms.squeeze(dim)
    top = terms.detach().amax(dim, keepdim=True)
    below = terms - top
    # Raising negligible terms changes nothing, and an exp that underflows is ten times slower.
    below.detach().clamp_min_(-50)
    return below.exp().sum(dim).log() + top.squeeze(dim)


class Link(nn.Module):
    """Residuals of scaled data that can be linear in the raw data again.

    The scaling a = asinh(x) makes a mean of many decades easy to learn, but skews Gaussian noise.
    So the residual is (1 − λ)(a − m) + λ (sinh a − sinh m) / cosh m, with λ learned for each value:
    1 suits noise that is added to the signal, and 0 noise that multiplies it.
    """

    mean: Tensor
    sd: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros(size))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("sd", torch.ones(size))

    @property
    def share(self) -> Tensor:
        """λ. The factor lets it cross its range within a few hundred steps."""
        return torch.sigmoid(8 * self.logit - 2)

    def forward(self, y: Tensor, predicted: Tensor) -> tuple[Tensor, Tensor]:
        """The residual and the log determinant of its derivative by y."""
        share, residual = self.share, y - predicted
        # With δ = a − m, the raw residual is sinh δ + tanh m (cosh δ − 1), free of cancellation.
        up = torch.sigmoid(torch.addcmul(2 * self.mean, predicted, 2 * self.sd))  # (1 + tanh m) / 2
        grown = (residual * self.sd).clamp(-15, 15).expm1()
        rising = up * grown
        falling = (grown - rising) / (1 + grown).clamp(min=1e-7)
        raw = (rising + falling) / self.sd
        slope = 1 + share * (rising - falling)
        return torch.lerp(residual, raw, share), slope.clamp(min=1e-7).log().sum(-1)
