"""One of our posteriors as an sbi posterior, over the free parameters in physical units."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import torch
from sbi.inference.posteriors.base_posterior import NeuralPosterior as SbiPosterior
from sbi.inference.potentials.base_potential import BasePotential
from torch import Tensor
from torch.distributions import Distribution, constraints

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError
from cosmili.core.prior import Prior
from cosmili.estimators.layers import as_array
from cosmili.estimators.posterior import NeuralPosterior
from cosmili.sampling.smc import QUICK, THOROUGH

# So many observations at once are taken for a calibration, and sampled with the effort of ours.
CALIBRATION_OBSERVATIONS = 50

Shape = torch.Size | tuple[int, ...] | list[int]
Faults = Callable[[Chain, Array], list[str]]  # of a chain at its data, to be warned of


def as_sbi_posterior(posterior: NeuralPosterior, faults: Faults | None = None) -> SbiPosterior:
    """Its columns are `posterior.prior.free_names`, and `torch.manual_seed` fixes its draws."""
    return _Posterior(posterior, faults)


class _Prior(Distribution):
    arg_constraints: dict[str, constraints.Constraint] = {}

    def __init__(self, prior: Prior) -> None:
        super().__init__(event_shape=torch.Size([prior.dimensions]), validate_args=False)
        self._prior = prior

    @property
    def support(self) -> constraints.Constraint:
        bounds = torch.from_numpy(self._prior.low), torch.from_numpy(self._prior.high)
        return constraints.independent(constraints.interval(*bounds), 1)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        theta = self._prior.draw(math.prod(sample_shape), _generator())
        return _free_tensor(theta, self._prior).reshape(*sample_shape, *self.event_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _tensor(self._prior.log_density(self._prior.with_fixed(as_array(value))))


class _Potential(BasePotential):
    def __init__(self, posterior: NeuralPosterior) -> None:
        super().__init__(_Prior(posterior.prior))
        self._posterior = posterior

    def __call__(self, theta: Tensor, track_gradients: bool | None = None) -> Tensor:
        if track_gradients:
            raise NotImplementedError("cosmili's posteriors have no gradients.")
        full = self._posterior.prior.with_fixed(as_array(theta).reshape(1, -1, theta.shape[-1]))
        values = self._posterior.log_density(full, as_array(_only_one(self.x_o)))
        return _tensor(values).reshape(theta.shape[:-1])

    def _prepare_x_o(self, x_o: Any) -> Tensor | None:
        """Rows in double precision: sbi's single precision cannot hold data in every unit."""
        if x_o is None:
            return None
        x = torch.as_tensor(x_o, dtype=torch.float64).cpu()
        shape = self._posterior.ensemble.members[0].shape
        return x.reshape(1, *shape) if x.numel() == math.prod(shape) else x


class _Posterior(SbiPosterior):
    def __init__(self, posterior: NeuralPosterior, faults: Faults | None) -> None:
        super().__init__(_Potential(posterior))
        self._faults = faults
        self.prior, self._posterior = self.potential_fn.prior, posterior
        self._purpose = "It evaluates and samples an estimator that cosmili trained."

    def sample(
        self, sample_shape: Shape = (), x: Tensor | None = None, show_progress_bars: bool = False
    ) -> Tensor:
        return self.sample_batched(sample_shape, _only_one(self._x_else_default_x(x)))[..., 0, :]

    def sample_batched(
        self, sample_shape: Shape, x: Tensor, show_progress_bars: bool = False
    ) -> Tensor:
        """Of shape (*sample_shape, observations, parameters)."""
        data, prior = as_array(self._process_x(x)), self._posterior.prior
        effort = QUICK if len(data) >= CALIBRATION_OBSERVATIONS else THOROUGH
        rngs = _generator().spawn(len(data))
        chains = self._posterior.chains(data, rngs, math.prod(sample_shape), effort)
        if failures := sum(not chain.diagnostics.get("converged", True) for chain in chains):
            warnings.warn(f"{failures} of {len(chains)} chains did not converge.", stacklevel=2)
        found = list(filter(None, map(self._faults, chains, data))) if self._faults else []
        if found:
            warnings.warn(f"{len(found)} of {len(chains)} fail. {found[0][0]}", stacklevel=2)
        theta = np.stack([chain.theta for chain in chains], axis=1)
        return _free_tensor(theta, prior).reshape(*sample_shape, len(data), prior.dimensions)

    def log_prob(self, theta: Tensor, x: Tensor | None = None) -> Tensor:
        """Normalised if the network is the posterior itself, and otherwise up to a constant."""
        return self.potential(theta, x)

    def map(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            "map needs gradients, which cosmili's posteriors lack. Take the draw of highest "
            "log_prob."
        )

    def _process_x(self, x: Any) -> Tensor:
        return self.potential_fn.bind(x).x_o


def _only_one(x: Tensor) -> Tensor:
    if len(x) != 1:
        raise InputError(
            f"x must be one observation of the simulations' shape, but has shape "
            f"{tuple(x.shape)}. For several, use sample_batched."
        )
    return x


def _generator() -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(2**62, ())))


def _tensor(array: Array) -> Tensor:
    return torch.as_tensor(array, dtype=torch.get_default_dtype())


def _free_tensor(theta: Array, prior: Prior) -> Tensor:
    """The bounds move inwards by one last digit, so that rounding takes no draw past them."""
    low, high = _tensor(prior.low), _tensor(prior.high)
    return _tensor(theta[..., prior.free_columns]).clamp(low.nextafter(high), high.nextafter(low))
