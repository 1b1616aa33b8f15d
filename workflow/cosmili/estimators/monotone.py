"""The monotone maps of one value that a flow is made of, for many values at once.

They are zuko's, with the same parameters. Here the parameters come first and the values last, so
that every operation runs along a long axis, which is several times faster.
"""

import math

import torch
from torch import Tensor, nn

# No slope can be further from 1 than by about this factor.
LOG_MAX_SLOPE = math.log(1000)
BINS, BOUND = 8, 5.0


def _soft_clip(values: Tensor, limit: Tensor | float) -> Tensor:
    """v / (1 + |v| / limit), written as its own tangent, whose gradient takes a single product."""
    fixed = values.detach()
    factor = (fixed.abs() * (1 / limit) + 1).reciprocal()
    slope = factor.square()
    return torch.addcmul(fixed * (factor - slope), values, slope)


class Affine(nn.Module):
    """Its parameters are the shift and the log scale."""

    def forward(self, x: Tensor, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """y and ln dy/dx, for x of shape (n,) and parameters of shape (·, n)."""
        log_scale = _soft_clip(parameters[1], LOG_MAX_SLOPE)
        return torch.addcmul(parameters[0], x, log_scale.exp()), log_scale

    def inverse(self, y: Tensor, parameters: Tensor) -> Tensor:
        return (y - parameters[0]) / _soft_clip(parameters[1], LOG_MAX_SLOPE).exp()


class Spline(nn.Module):
    """A rational-quadratic spline (Durkan et al. 2019), which is the identity beyond ±BOUND.

    Its parameters are the logits of the bins' widths and heights, and the log slopes between bins.
    """

    limits: Tensor
    summing: Tensor
    origins: Tensor
    ends: Tensor

    def __init__(self) -> None:
        super().__init__()
        limits = LOG_MAX_SLOPE * torch.tensor(2 * BINS * [0.5] + (BINS - 1) * [1.0])
        # The knots are origins + summing @ sizes, with the last exactly at the bound.
        summing = 2 * BOUND * torch.ones(BINS + 1, BINS).tril(-1)
        origins = torch.full((BINS + 1, 1), -BOUND)
        summing[-1], origins[-1] = 0, BOUND
        constants = {"limits": limits[:, None], "summing": summing, "origins": origins}
        for name, value in (constants | {"ends": torch.arange(2)[:, None]}).items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, x: Tensor, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """y and ln dy/dx, for x of shape (n,) and parameters of shape (·, n)."""
        inside = x.clamp(-BOUND, BOUND)
        x0, y0, width, height, d0, d1 = self._bin(inside, parameters, axis=0)
        slope, z = height / width, (inside - x0) / width
        # Their equations 4 and 5, with each quadratic in z as two rounds of interpolation.
        left, right = torch.lerp(d0, slope, z), torch.lerp(slope, d1, z)
        denominator = torch.lerp(right, left, z)
        y = torch.addcmul(y0 + (x - inside), height * z, left / denominator)
        return y, (torch.lerp(left, right, z) * (slope / denominator).square()).log()

    def inverse(self, y: Tensor, parameters: Tensor) -> Tensor:
        inside = y.clamp(-BOUND, BOUND)
        x0, y0, width, height, d0, d1 = self._bin(inside, parameters, axis=1)
        slope, share = height / width, (inside - y0) / height
        # Their equations 6 to 8, with the discriminant as a sum, which cannot round below zero.
        rest = 1 - share
        skew = d0 * rest - d1 * share
        root = (skew.square() + 4 * slope.square() * share * rest).sqrt()
        z = 2 * slope * share / (skew + 2 * slope * share + root)
        return x0 + z * width + (y - inside)

    def _bin(self, value: Tensor, parameters: Tensor, axis: int) -> tuple[Tensor, ...]:
        """The corner, size and end slopes of the bin that holds each x (axis 0) or y (axis 1)."""
        logits, log_slopes = _soft_clip(parameters, self.limits).split([2 * BINS, BINS - 1])
        sizes = logits.unflatten(0, (2, BINS)).softmax(1)
        knots = torch.baddbmm(self.origins, self.summing.expand(2, -1, -1), sizes)
        ends = (knots.detach()[axis, 1:-1] < value).sum(0) + self.ends
        first, last = knots.gather(1, ends.expand(2, -1, -1)).unbind(1)
        slopes = nn.functional.pad(log_slopes, (0, 0, 1, 1)).gather(0, ends).exp()
        return *first.unbind(), *(last - first).unbind(), *slopes.unbind()
