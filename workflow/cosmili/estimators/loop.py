"""The one training loop: a schedule, weight averaging and early stopping, for a stack of fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from cosmili.core.seeds import derive_rng, derive_seed
from cosmili.estimators.batch_loader import BatchLoader, batches
from cosmili.estimators.checkpoint import Record
from cosmili.estimators.networks import Network
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.stack import Stack, build_of

WARM_UP_STEPS = 50
RESTART_RATE = 0.7  # the peak of a later cycle, over the first's
MIN_PATIENCE = 4  # epochs
# An epoch of a stack has the rows of its smallest set. Of a larger one, it skips up to this share.
MAX_SKIPPED = 0.05
# Losses so many nats above the best have diverged. Training goes back to the best, more slowly.
DIVERGED, SLOWING = 100, 0.3


@dataclass(frozen=True)
class Schedule:
    """In each cycle the rate rises for a few steps, then falls linearly to zero.

    A network is at its best only as a cycle ends. So that is when it can be compared with others,
    and when it shows whether a longer cycle would still be worth its time.
    """

    epochs: int
    rate: float
    batch_size: int
    decay: float = 1.0  # the share of the settings' weight decay
    restarts: tuple[int, ...] = ()  # the epochs after which a new cycle begins
    least_gains: tuple[float, ...] = ()  # for each, the nats that the cycle before it must gain

    def cycle(self, epoch: int) -> range:
        """The epochs, from 0, of the cycle that has this one."""
        start = max((each for each in self.restarts if each <= epoch), default=0)
        return range(
            start, min((each for each in self.restarts if each > epoch), default=self.epochs)
        )


class Fit:
    """One network on its way through its schedule."""

    def __init__(
        self, network: Network, loader: BatchLoader, schedule: Schedule, settings: EstimatorSettings
    ) -> None:
        self.network, self.loader, self.schedule = network, loader, schedule
        self.patience = max(settings.patience * schedule.epochs, MIN_PATIENCE)
        self.weight_decay, self.build = settings.weight_decay * schedule.decay, build_of(network)
        self.stack = Stack([network], self.weight_decay)
        self.best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        self.record = Record()
        (self.record.initial_loss,) = _validate([self])

    @property
    def epoch(self) -> int:
        return len(self.record.training_loss)

    @property
    def finished(self) -> bool:
        if self.schedule.restarts:  # which raise the loss for a while, so patience is no guide
            return self._settled or self.epoch >= self.schedule.epochs
        stalled = self.epoch - self.record.best()[1] >= self.patience
        return stalled or self.epoch >= self.schedule.epochs

    @property
    def _settled(self) -> bool:
        """Whether a cycle has just ended with too little gain to go on."""
        restarts = self.schedule.restarts
        if self.epoch not in restarts:
            return False
        earlier, latest = (
            self.record.best(e)[0] for e in (self.schedule.cycle(self.epoch - 1).start, self.epoch)
        )
        return earlier - latest <= self.schedule.least_gains[restarts.index(self.epoch)]

    @property
    def state(self) -> dict[str, Tensor]:
        return (
            self.stack.state(self.stack.networks.index(self.network))
            | {f"best.{name}": tensor for name, tensor in self.best.items()}
            | {f"buffer.{name}": tensor for name, tensor in self.network.named_buffers()}
        )

    @property
    def divergences(self) -> list[bool]:
        """For each epoch. From the record, so that it is the same after resuming."""
        record = self.record
        bests = accumulate([record.initial_loss, *record.validation_loss], min)
        epochs = zip(bests, record.training_loss, record.validation_loss, strict=False)
        return [not any(loss <= best + DIVERGED for loss in losses) for best, *losses in epochs]

    @property
    def rate(self) -> float:
        return self.schedule.rate * SLOWING ** sum(self.divergences)

    def go_back(self) -> None:
        self.network.load_state_dict(self.best)
        state = self.state
        state["average"].copy_(state["weights"])
        state["mean"].zero_()

    def can_follow(self, leader: "Fit") -> bool:
        """Whether it can take the very steps of a fit that has no more rows than itself."""
        return self is leader or (
            self.build == leader.build
            and self._pace == leader._pace
            and self.loader.repeats
            and leader.loader.repeats
            and leader.loader.rows >= (1 - MAX_SKIPPED) * self.loader.rows
        )

    @property
    def _pace(self) -> tuple[object, ...]:
        so_far = self.epoch, self.record.steps
        sizes = self.loader.validation[1].shape[1:], self.loader.largest_batch
        return (
            self.schedule.epochs,
            self.schedule.restarts,
            self.rate,
            self.weight_decay,
            so_far,
            sizes,
        )


def stack(fits: Sequence[Fit]) -> None:
    """Move them into one stack, unless they are one already and so keep its recorded graphs."""
    networks = [fit.network for fit in fits]
    if fits[0].stack.networks == networks and all(fit.stack is fits[0].stack for fit in fits):
        return
    shared = Stack(networks, fits[0].weight_decay)
    for row, fit in enumerate(fits):
        state, fit.stack = fit.state, shared
        for key, tensor in shared.state(row).items():
            tensor.copy_(state[key])


def advance(fits: Sequence[Fit], seeds: Sequence[int]) -> None:
    """Train a whole stack for one epoch, at the pace of its first."""
    first, rows = fits[0], 0
    schedule, epoch, steps, peak = first.schedule, first.epoch, first.record.steps, first.rate
    totals = torch.zeros(len(fits), device=first.loader.device)
    torch.manual_seed(derive_seed(seeds[0], "dropout", epoch))
    epochs = []
    for fit, seed in zip(fits, seeds, strict=True):
        fit.network.train()
        rng = derive_rng(seed, "order", epoch)
        epochs.append(fit.loader.epoch(epoch, schedule.batch_size, rng, first.loader.rows))
    cycle = schedule.cycle(epoch)
    warming = steps * (1 - cycle.start / max(epoch, 1))  # the steps since it began
    for batch in zip(*epochs, strict=True):
        steps, warming, size = steps + 1, warming + 1, len(batch[0][1])
        remaining = (cycle.stop - epoch - rows / first.loader.rows) / len(cycle)
        rate = peak * (RESTART_RATE if cycle.start else 1) * min(warming / WARM_UP_STEPS, remaining)
        totals.add_(first.stack.step(batch, rate, steps), alpha=size)
        rows += size
    for fit, total, loss in zip(fits, totals.tolist(), _validate(fits), strict=True):
        fit.record.steps = steps
        fit.record.training_loss.append(total / max(rows, 1))
        fit.record.validation_loss.append(loss)
        if fit.divergences[-1]:
            fit.go_back()


def _validate(fits: Sequence[Fit]) -> list[float]:
    """The losses of the averaged weights, which are kept where they are the best so far."""
    parts = [list(batches(fit.loader.validation, fit.loader.largest_batch)) for fit in fits]
    with (shared := fits[0].stack).averaged():
        if len({fit.loader.held_out for fit in fits}) == 1:
            terms = [shared.evaluate(each) * len(each[0][1]) for each in zip(*parts, strict=True)]
            totals = torch.stack(terms).sum(0)
        else:  # no row can be skipped here, since candidates are compared on them
            totals = torch.stack(
                [
                    torch.stack([fit.network.loss(latent, y) * len(y) for latent, y in own]).sum()
                    for fit, own in zip(fits, parts, strict=True)
                ]
            )
        losses = [t / fit.loader.held_out for fit, t in zip(fits, totals.tolist(), strict=True)]
        for fit, loss in zip(fits, losses, strict=True):
            if loss < fit.record.best()[0]:
                for name, tensor in fit.network.state_dict().items():
                    fit.best[name].copy_(tensor)
    return [loss if math.isfinite(loss) else math.inf for loss in losses]
