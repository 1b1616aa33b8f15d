"""A trained estimator: NumPy in and out, in the prior's latent space."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.seeds import Generators, for_each
from cosmili.estimators.guide import Guide
from cosmili.estimators.layers import as_array, as_tensor
from cosmili.estimators.learned import Blueprint, Learned, LearnedLikelihood, LearnedPosterior
from cosmili.estimators.maps.front import Front
from cosmili.estimators.networks import ROWS_TO_EMBED
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.placement import applied
from cosmili.estimators.preprocessing import Preprocessing
from cosmili.estimators.success import Success

LogLikelihood = Callable[[Array, Array], Array]

# Rows evaluated at once: on a CPU, few enough for the hidden layers to stay in its cache.
TILE_ROWS = {"cpu": 2048, "cuda": 131_072}


@dataclass(frozen=True)
class Estimator:
    """`x` always has one row for each observation."""

    blueprint: Blueprint
    settings: EstimatorSettings
    shape: tuple[int, ...]  # of one simulation
    preprocessing: Preprocessing
    network: Learned
    history: dict[str, Any]
    success: Success | None = None  # for NLE and NRE, if simulations failed
    guide: Guide | None = None
    summariser: "Estimator | None" = None  # for NLE, the NPE that learned its compression
    front: Front | None = None  # if the data have maps, what all the rest takes instead

    @property
    def learns_posterior(self) -> bool:
        """Whether it has `sample` and `log_density`, or else `likelihood`."""
        return self.settings.learns_posterior

    @property
    def device(self) -> torch.device:
        return next(chain(self.network.parameters(), self.network.buffers())).device

    def summarise(self, x: Array) -> Array:
        """The scaled and compressed data, of shape (m, summaries)."""
        return as_array(self._embedded(x))

    def network_input(self, x: Array) -> Tensor:
        """What the network was trained on. A guided one has no embedding."""
        y = applied(self.preprocessing.steps, self._inputs(x))
        return self.guide(y) if self.guide else y

    def sample(self, x: Array, count: int, rng: Generators) -> Array:
        """The posterior's draws, of shape (m, count, d), from one generator or one for each row."""
        density, summaries = self._posterior, self._summaries(x)
        rngs, shape = for_each(rng, len(x)), (count, self.blueprint.dimensions)
        normal = np.reshape([r.standard_normal(shape, np.float32) for r in rngs], (len(x), *shape))
        uniform = np.reshape([r.random(count, np.float32) for r in rngs], (len(x), count))
        return self._tiled(density.sample, summaries, normal, uniform).reshape(normal.shape)

    def log_density(self, latent: Array, x: Array) -> Array:
        """The posterior's normalised density of latent (m, n, d), of shape (m, n)."""
        density = self._posterior

        def evaluate(summaries: Tensor, latent: Tensor) -> Tensor:
            return density.log_density(latent, summaries[:, None])

        return _without_nan(self._tiled(evaluate, self._summaries(x), latent))

    def likelihood(self, x: Array) -> LogLikelihood:
        """NLE's or NRE's ln p(x[indices] | latent), as a function of latent (k, n, d) and indices.

        It includes the chance that a simulation succeeds. NLE's is a normalised density of the
        data, or of their summaries; NRE's holds up to a constant for each observation.
        """
        network, summaries = self.network, self._summaries(x)
        if not isinstance(network, LearnedLikelihood):
            raise TypeError(f"{self.settings.tag} has no likelihood: use sample and log_density")
        offset = np.zeros(len(x))
        if network.normalised:
            offset = self.preprocessing.log_jacobian(self._inputs(x))

        def evaluate(summaries: Tensor, latent: Tensor) -> Tensor:
            value = network.log_likelihood(latent, summaries[:, None])
            return value + self.success(latent) if self.success else value

        def log_likelihood(latent: Array, indices: Array) -> Array:
            chosen = summaries[torch.tensor(indices, device=self.device)]
            return _without_nan(self._tiled(evaluate, chosen, latent)) + offset[indices, None]

        return log_likelihood

    @property
    def _posterior(self) -> LearnedPosterior:
        if not isinstance(self.network, LearnedPosterior):
            raise TypeError(f"{self.settings.tag} has no density to draw from: use likelihood")
        return self.network

    def _inputs(self, x: Array) -> Array:
        x = np.asarray(x, dtype=float)
        flat = x.ndim in (1, 2) and math.prod(x.shape[1:]) == math.prod(self.shape)
        if not flat and x.shape[1:] != self.shape:
            raise InputError(
                f"each observation must have the simulations' shape {self.shape}, but an "
                f"array of shape {x.shape} was given. Its first axis counts the observations."
            )
        if not valid_rows(x).all():
            raise InputError("an observation holds NaN or inf. Cut those values from the analysis.")
        x = x.reshape(len(x), *self.shape)
        x = self.front(x) if self.front else x
        return self.summariser.summarise(x) if self.summariser else x

    @torch.no_grad()
    def _embedded(self, x: Array) -> Tensor:
        y = applied(self.preprocessing.steps, self._inputs(x))
        return torch.cat([self.network.embedding(rows) for rows in y.split(ROWS_TO_EMBED)])

    def _summaries(self, x: Array) -> Tensor:
        return self.guide(self._embedded(x)) if self.guide else self._embedded(x)

    @torch.inference_mode()
    def _tiled(self, function: Callable[..., Tensor], summaries: Tensor, *arrays: Array) -> Array:
        """`function` of summaries (m, ·) and arrays (m, n, ...), a few thousand rows at a time."""
        observations, count = arrays[0].shape[:2]
        if not (observations and count):
            return np.empty((observations, count))
        tensors = [as_tensor(array) for array in arrays]
        across = min(count, TILE_ROWS[self.device.type])
        down = TILE_ROWS[self.device.type] // across
        strips = []
        for top in range(0, observations, down):
            tiles = zip(*(t[top : top + down].split(across, dim=1) for t in tensors), strict=True)
            strips.append(torch.cat([function(summaries[top : top + down], *t) for t in tiles], 1))
        return as_array(torch.cat(strips))


def _without_nan(log_density: Array) -> Array:
    """Single precision overflows only where the density is as good as zero."""
    return np.where(np.isfinite(log_density), log_density, -np.inf)
