"""A fitted model as a likelihood that can be stored, sampled and drawn from."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from cosmili.estimators.emulation.basis import Series, bumps, powers, products
from cosmili.estimators.emulation.model import Model
from cosmili.estimators.emulation.noise import whitener
from cosmili.estimators.emulation.regression import principal_axes
from cosmili.estimators.layers import default_device
from cosmili.estimators.learned import LearnedLikelihood

ARCHITECTURE = "emulator"


class _Gaussians(NamedTuple):
    mean: Tensor
    log_scale: Tensor  # of each value
    widths: Tensor  # along the first white axes, where the mean's own error adds to the noise


class Emulator(LearnedLikelihood):
    normalised = True
    tables: Tensor
    metric: Tensor
    centres: Tensor
    factors: Tensor
    mean: Tensor
    heights: Tensor  # of the bumps, along each of `bump_axes`
    bump_axes: Tensor
    log_scale: Tensor  # this and `error` have only the first terms
    scale_range: Tensor
    bends: Tensor  # empty for Gaussian noise
    error: Tensor
    white: Tensor
    log_height: Tensor

    def __init__(self) -> None:
        """An empty one, which takes its sizes from the weights that it loads."""
        super().__init__()
        for name in Emulator.__annotations__:
            self.register_buffer(name, torch.empty(0))

    @classmethod
    def of(cls, model: Model) -> Self:
        basis, white = model.basis, whitener(model.covariance)
        turn, triangle = np.linalg.qr((model.error_axes @ white).T, mode="complete")
        terms, coefficients = model.mean.terms, model.mean.coefficients
        polynomial, bump = (
            Series(terms[terms[:, -1] == 0], coefficients[terms[:, -1] == 0]),
            terms[:, -1],
        )
        sizes, axes = principal_axes(heights := coefficients[bump > 0])
        axes = axes[sizes > 1e-12 * sizes.max(initial=0)]
        parts = [
            model.error @ (triangle[: len(model.error_axes)] ** 2).T,
            model.log_scale,
            polynomial,
        ]
        places: dict[tuple[int, ...], int] = {}
        matrices = []
        for part in parts:
            rows = [places.setdefault(tuple(term), len(places)) for term in part.terms]
            matrices.append(np.zeros((len(places), part.coefficients.shape[1])))
            matrices[-1][rows] = part.coefficients
        arrays = dict(zip(("error", "log_scale", "mean"), matrices, strict=True)) | vars(basis)
        arrays |= {
            "factors": basis.factors(np.array(list(places))),
            "centres": basis.centres[bump[bump > 0] - 1],
            "heights": heights @ axes.T,
            "bump_axes": axes,
            "scale_range": model.scale_range,
            "bends": model.bends[model.bends > 0],
            "white": white @ turn,
            "log_height": np.log(white.diagonal() / math.sqrt(2 * math.pi)).sum(),
        }
        emulator = cls()
        emulator.load_state_dict(
            {k: torch.tensor(np.array(v, order="C")) for k, v in arrays.items()}
        )
        return emulator

    def log_likelihood(self, latent: Tensor, summaries: Tensor) -> Tensor:
        mean, log_scale, widths = at = self._gaussians(latent)
        squares = self._whitened(summaries - mean, at).square().sum(-1)
        if len(self.bends):
            bending = (summaries - mean) * (-log_scale).exp() * self.bends
            squares += bending.square().log1p().sum(-1)
        return self.log_height - squares / 2 - log_scale.sum(-1) - widths.log().sum(-1)

    def misfits(self, points: Tensor, y: Tensor) -> Tensor:
        """As `Likelihood.misfits`."""
        at = self._gaussians(points)
        return self._whitened(y.unsqueeze(1) - at.mean, _Gaussians(*(part[:, :1] for part in at)))

    def draw(self, latent: Tensor, normal: Tensor) -> Tensor:
        """A row of scaled data for each row of latent and of standard normal noise."""
        mean, log_scale, widths = self._gaussians(latent)
        normal[:, : widths.shape[1]] *= widths
        noise = torch.linalg.solve(self.white, normal.double(), left=False)
        if len(self.bends):
            noise = (noise * self.bends).sinh() / self.bends
        return mean + log_scale.exp() * noise

    def widen(self, factor: float) -> None:
        """Multiplies the variance along the axes of the signal. The first term is the constant."""
        self.error *= factor
        self.error[0] += factor - 1

    def _gaussians(self, latent: Tensor) -> _Gaussians:
        each = powers(self.tables, latent.flatten(0, -2).double())
        terms, curved = products(each, self.factors), bumps(each, self.metric, self.centres)
        log_scale = (terms[:, : len(self.log_scale)] @ self.log_scale).clamp(*self.scale_range)
        variances = 1 + terms[:, : len(self.error)].square() @ self.error
        parts = (
            torch.addmm(terms @ self.mean, curved @ self.heights, self.bump_axes),
            log_scale,
            variances.sqrt(),
        )
        return _Gaussians(*(part.reshape(*latent.shape[:-1], part.shape[1]) for part in parts))

    def _whitened(self, residuals: Tensor, at: _Gaussians) -> Tensor:
        scaled = residuals * (-at.log_scale).exp()
        if len(self.bends):
            scaled = (scaled * self.bends).asinh() / self.bends
        white = scaled @ self.white
        white[..., : at.widths.shape[-1]] /= at.widths
        return white

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for name in self._buffers:
            if (stored := state.get(prefix + name)) is not None:
                setattr(self, name, torch.empty_like(stored, device=default_device()))
        super()._load_from_state_dict(state, prefix, *rest)
