"""Normalising flows on the whitened residual of a Gaussian."""

from functools import reduce
from typing import Any

import torch
import zuko
from torch import Tensor, nn

from cosmili.estimators.layers import zeroed
from cosmili.estimators.mixtures import Link, Mixture
from cosmili.estimators.monotone import Affine, Spline
from cosmili.estimators.options import EstimatorSettings

KINDS = {"maf": (zuko.flows.MAF, Affine), "nsf": (zuko.flows.NSF, Spline)}


class Flow(nn.Module):
    """A MAF or an NSF, with zuko's masked networks. It starts as the identity."""

    def __init__(self, size: int, context: int, kind: str, settings: EstimatorSettings) -> None:
        super().__init__()
        self.gaussian = Mixture(size, context, 1, settings)
        flow, monotone = KINDS[kind]
        self.monotone: Affine | Spline = monotone()
        self.flow = flow(
            size,
            self.gaussian.trunk.size,
            transforms=settings.transforms,
            hidden_features=2 * [max(settings.width, size)],
            activation=nn.SiLU,
        ).transform
        for transform in self.flow.transforms:
            zeroed(transform.hyper[-1])

    def initialise(self, y: Tensor, context: Tensor, correlated: bool = True) -> None:
        self.gaussian.initialise(y, context, correlated)

    def log_density(self, y: Tensor, context: Tensor, link: Link | None = None) -> Tensor:
        hidden = self.gaussian.trunk(context)
        u, log_factor = self.gaussian.whiten(y, self.gaussian.components(context, hidden), link)
        rows, size = u.shape[:-2], u.shape[-1]
        z, hidden = u.reshape(-1, size).T, hidden.expand(*rows, -1).reshape(-1, hidden.shape[-1])
        terms = []
        for transform in self.flow.transforms:
            moved, log_slope = self.monotone(z.flatten(), _parameters(transform, z, hidden))
            z = moved.view(size, -1)
            terms.append(log_slope)
        total = reduce(torch.add, terms).view(size, -1) - z.square() / 2
        return log_factor.squeeze(-1) + total.sum(0).view(rows)

    def sample(self, context: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        hidden = self.gaussian.trunk(context).repeat_interleave(uniform.shape[1], dim=0)
        z = normal.flatten(0, 1).T
        for transform in reversed(self.flow.transforms):
            x = torch.zeros_like(z)
            # Each value is settled by those before it in the transform's order.
            for i in transform.order.argsort().tolist() if len(z) > 1 else [0]:
                x[i] = self.monotone.inverse(z[i], _parameters(transform, x, hidden, i))
            z = x
        return self.gaussian.sample(context, z.T.reshape(normal.shape), uniform)


def _parameters(transform: Any, x: Tensor, hidden: Tensor, only: int | None = None) -> Tensor:
    """Of the maps of x (size, rows), with an axis along all of x, or along `only` one value."""
    *body, head = transform.hyper
    # zuko's network for a single value has no mask, and takes only the context.
    features, weight = hidden, head.weight
    if len(x) > 1:
        features, weight = torch.cat([x.T, hidden], dim=1), head.mask * weight
    features = reduce(lambda values, layer: layer(values), body, features)
    weight, bias = weight.unflatten(0, (len(x), -1)), head.bias.view(len(x), -1, 1)
    if only is not None:
        return torch.addmm(bias[only], weight[only], features.T)
    weight, bias = (each.transpose(0, 1).flatten(0, 1) for each in (weight, bias))
    return torch.addmm(bias, weight, features.T).view(transform.total, -1)
