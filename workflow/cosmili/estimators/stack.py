"""Networks of one shape, stepped as one: each operation takes them all along a leading axis."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import torch
from torch import Tensor, nn

from cosmili.estimators.batch_loader import Batch
from cosmili.estimators.graphs import Graphed, is_static
from cosmili.estimators.networks import Network
from cosmili.estimators.soap import Soap

# The weights are averaged over about this share of the steps so far.
AVERAGING = 0.05


def build_of(network: Network) -> object:
    """Equal for networks that can share a stack."""
    if not network.stackable:
        return id(network)
    return repr(network), [(name, t.shape, t.requires_grad) for name, t in _tensors(network)]


class Stack:
    """Each network's weights become views of its row, so it can still be used alone."""

    def __init__(self, networks: Sequence[Network], weight_decay: float) -> None:
        self.networks = networks
        self.optimiser = Soap([each.parameters() for each in networks], weight_decay)
        self.average = self.optimiser.weights.clone()
        self._loss, self._learned = _Loss(networks[0]), self.optimiser.parameters[0]
        self._stacked: dict[str, Tensor] = {}
        if networks[1:]:
            self._learned = [each.detach().requires_grad_() for each in self.optimiser.stacked]
            learned, rows = iter(self._learned), [dict(_tensors(_Loss(n))) for n in networks]
            self._stacked = {
                name: next(learned) if first.requires_grad else torch.stack([r[name] for r in rows])
                for name, first in rows[0].items()
            }
        replayable = self.average.is_cuda and is_static(networks[0])
        self._training_losses = Graphed(self._differentiate, replayable)
        self._validation_losses = Graphed(self._losses, replayable)

    def state(self, row: int) -> dict[str, Tensor]:
        """All that a step changes for one network, to be read or filled in place."""
        return {"average": self.average[row]} | self.optimiser.state(row)

    def step(self, batches: Sequence[Batch], rate: float, count: int) -> Tensor:
        """Take step number `count`, from 1, on a batch for each network, and give their losses.

        One network alone has no leading axis, here as in its batch.
        """
        losses = self._training_losses(*_joined(batches))
        self.optimiser.step(rate, count)
        self.average.lerp_(self.optimiser.weights, 1 / (1 + AVERAGING * count))
        return losses

    def evaluate(self, batches: Sequence[Batch]) -> Tensor:
        return self._validation_losses(*_joined(batches)).reshape(-1)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Meanwhile the networks have the running averages of their weights, and do not learn."""
        current = self.optimiser.weights.clone()
        self.optimiser.weights.copy_(self.average)
        for network in self.networks:
            network.eval()
        with torch.no_grad():
            yield
        self.optimiser.weights.copy_(current)

    def _differentiate(self, latent: Tensor, y: Tensor) -> Tensor:
        losses = self._losses(latent, y)
        total = losses.sum() if losses.ndim else losses
        self.optimiser.take(torch.autograd.grad(total, self._learned, materialize_grads=True))
        return losses.detach()

    def _losses(self, latent: Tensor, y: Tensor) -> Tensor:
        if not self._stacked:  # vmap would only slow it down, and refuses some of a user's layers
            return self.networks[0].loss(latent, y)
        return torch.vmap(self._loss_with)(self._stacked, latent, y)

    def _loss_with(self, tensors: dict[str, Tensor], latent: Tensor, y: Tensor) -> Tensor:
        return torch.func.functional_call(self._loss, tensors, (latent, y), tie_weights=False)


class _Loss(nn.Module):
    """`functional_call` calls nothing but `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, latent: Tensor, y: Tensor) -> Tensor:
        return self.network.loss(latent, y)


def _tensors(module: nn.Module) -> Iterator[tuple[str, Tensor]]:
    return chain(module.named_parameters(), module.named_buffers())


def _joined(batches: Sequence[Batch]) -> list[Tensor]:
    return [torch.stack(each) if each[1:] else each[0] for each in zip(*batches, strict=True)]
