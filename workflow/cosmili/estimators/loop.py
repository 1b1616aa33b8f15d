"""The one training loop: a schedule, weight averaging, early stopping and checkpoints."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from cosmili.core.formats import FORMAT_VERSION
from cosmili.core.seeds import derive_rng, derive_seed
from cosmili.estimators.batch_loader import BatchLoader, batches
from cosmili.estimators.graphs import Graphed, is_static
from cosmili.estimators.networks import Network
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.soap import Soap
from cosmili.storage.atomic import published

WARM_UP_STEPS = 50
# The weights are averaged over about this share of the steps so far.
AVERAGING = 0.05
MIN_PATIENCE = 4  # epochs
SECONDS_BETWEEN_CHECKPOINTS = 30.0


@dataclass(frozen=True)
class Schedule:
    """The rate rises for a few steps, then falls linearly to zero."""

    epochs: int
    rate: float
    batch_size: int


@dataclass
class Record:
    """One entry for each epoch."""

    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # of CPU time since training began
    initial_loss: float = math.inf
    steps: int = 0

    def best(self, epochs: int | None = None) -> tuple[float, int]:
        """The lowest validation loss within so many epochs, and its epoch: 0 is the start."""
        losses = [self.initial_loss, *self.validation_loss[:epochs]]
        return min((loss, epoch) for epoch, loss in enumerate(losses))


class Fit:
    """One network on its way through its schedule."""

    def __init__(
        self, network: Network, loader: BatchLoader, schedule: Schedule, settings: EstimatorSettings
    ) -> None:
        self.network, self.loader, self.schedule = network, loader, schedule
        self.patience = max(settings.patience * schedule.epochs, MIN_PATIENCE)
        self.optimiser = Soap(network.parameters(), settings.weight_decay)
        self.average = self.optimiser.weights.clone()
        self.best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        replayable = self.average.is_cuda and is_static(network)
        self._training_loss = Graphed(self._differentiate, replayable)
        self._validation_loss = Graphed(network.loss, replayable)
        self.record = Record()
        self.record.initial_loss = self._validate()

    @property
    def epoch(self) -> int:
        return len(self.record.training_loss)

    @property
    def finished(self) -> bool:
        stalled = self.epoch - self.record.best()[1] >= self.patience
        return stalled or self.epoch >= self.schedule.epochs

    @property
    def state(self) -> dict[str, Tensor]:
        return (
            {"average": self.average}
            | self.optimiser.state
            | {f"best.{name}": tensor for name, tensor in self.best.items()}
            | {f"buffer.{name}": tensor for name, tensor in self.network.named_buffers()}
        )

    def advance(self, seed: int) -> None:
        """Train for one epoch. Only its end waits for the device."""
        record, schedule, rows = self.record, self.schedule, 0
        total = torch.zeros((), device=self.loader.device)
        torch.manual_seed(derive_seed(seed, "dropout", self.epoch))
        rng = derive_rng(seed, "order", self.epoch)
        self.network.train()
        for latent, y in self.loader.epoch(self.epoch, schedule.batch_size, rng):
            record.steps += 1
            remaining = 1 - (self.epoch + rows / self.loader.rows) / schedule.epochs
            rate = schedule.rate * min(record.steps / WARM_UP_STEPS, remaining)
            loss = self._training_loss(latent, y)
            self.optimiser.step(rate, record.steps)
            self.average.lerp_(self.optimiser.weights, 1 / (1 + AVERAGING * record.steps))
            total.add_(loss, alpha=len(y))
            rows += len(y)
        record.training_loss.append(total.item() / max(rows, 1))
        record.validation_loss.append(self._validate())

    def _differentiate(self, latent: Tensor, y: Tensor) -> Tensor:
        loss = self.network.loss(latent, y)
        self.optimiser.differentiate(loss)
        return loss.detach()

    @torch.no_grad()
    def _validate(self) -> float:
        """The loss of the averaged weights, which are kept if they are the best so far."""
        self.network.eval()
        current = self.optimiser.weights.clone()
        self.optimiser.weights.copy_(self.average)
        parts = batches(self.loader.validation, self.loader.largest_batch)
        total = sum(self._validation_loss(latent, y) * len(y) for latent, y in parts)
        loss = float(total) / self.loader.held_out
        if loss < self.record.best()[0]:
            for name, tensor in self.network.state_dict().items():
                self.best[name].copy_(tensor)
        self.optimiser.weights.copy_(current)
        return loss if math.isfinite(loss) else math.inf


class Trainer:
    """Runs any number of named fits, with one checkpoint and one clock for them all."""

    scale = 1.0  # the rows that schedules are made for, over those that there are

    def __init__(
        self, seed: int, checkpoint: Path | None, progress: Callable[[str], None] | None
    ) -> None:
        self.seed, self.checkpoint, self.progress = seed, checkpoint, progress
        self.fits: dict[str, Fit] = {}
        self._done: set[str] = set()
        self._task = ""
        self._tensors: dict[str, Tensor] = {}
        self._records: dict[str, Record] = {}
        self._started, self._saved = time.process_time(), time.monotonic()

    def resume(self, task: object) -> None:
        """From the checkpoint, if it is of the same `task`: all that the weights rest on."""
        self._task = json.dumps([FORMAT_VERSION, task])
        self._tensors, self._records = _read_checkpoint(self.checkpoint, self._task)
        self._started -= max((s for r in self._records.values() for s in r.seconds), default=0.0)

    def for_part(self, name: str) -> "Trainer":
        """For one of several estimators. Its checkpoint is a file in this one's, as a folder."""
        seed, report = derive_seed(self.seed, name), self.progress
        checkpoint = self.checkpoint / str(seed) if self.checkpoint else None
        part = Trainer(seed, checkpoint, report and (lambda line: report(f"{name}: {line}")))
        part._task = self._task
        part._tensors, part._records = _read_checkpoint(checkpoint, self._task)
        return part

    @property
    def seconds(self) -> float:
        return time.process_time() - self._started

    def add(self, name: str, fit: Fit) -> None:
        """The fit takes up where the checkpoint left it."""
        self.fits[name] = fit
        stored = {key: self._tensors.get(f"{name}/{key}") for key in fit.state}
        pairs = [(fit.state[key], tensor) for key, tensor in stored.items() if tensor is not None]
        if len(pairs) == len(stored) and all(a.shape == b.shape for a, b in pairs):
            for target, tensor in pairs:
                target.copy_(tensor)
            fit.record = self._records[name]

    def run(self, name: str, share: float = 1.0) -> float:
        """Train through this share of the schedule, and return the best loss within it.

        The answer is the same after resuming, when the fit may already be further on.
        """
        fit = self.fits[name]
        epochs = (
            fit.schedule.epochs if name in self._done else math.ceil(share * fit.schedule.epochs)
        )
        while not fit.finished and fit.epoch < epochs:
            with _flushing_denormals():
                fit.advance(self.seed)
            fit.record.seconds.append(self.seconds)
            if time.monotonic() - self._saved >= SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
            if self.progress:
                self.progress(f"{name}, epoch {fit.epoch} of at most {fit.schedule.epochs}")
        return fit.record.best(epochs)[0]

    def finish(self, name: str) -> None:
        """Train to the end, and leave the network with its best weights."""
        self._done.add(name)
        self.run(name)
        self.fits[name].network.load_state_dict(self.fits[name].best)

    def late_gain(self, name: str) -> float:
        """By how much the second half of a finished schedule lowered the validation loss."""
        fit = self.fits[name]
        return fit.record.best(fit.schedule.epochs // 2)[0] - fit.record.best()[0]

    def _save(self) -> None:
        self._saved = time.monotonic()
        if not self.checkpoint:
            return
        for name, fit in self.fits.items():
            self._records[name] = fit.record
            self._tensors |= {f"{name}/{key}": t.cpu().clone() for key, t in fit.state.items()}
        records = json.dumps({name: asdict(record) for name, record in self._records.items()})
        tensors = {key: tensor.contiguous() for key, tensor in self._tensors.items()}
        with published(self.checkpoint) as draft:
            save_file(tensors, draft, {"task": self._task, "records": records})


def _read_checkpoint(path: Path | None, task: str) -> tuple[dict[str, Tensor], dict[str, Record]]:
    """A checkpoint only saves time, so one that is damaged or of another task is passed over."""
    if path and path.is_file():
        with suppress(SafetensorError), safe_open(path, "pt") as file:
            metadata, keys = file.metadata() or {}, file.keys()
            if metadata.get("task") == task:
                records = {name: Record(**r) for name, r in json.loads(metadata["records"]).items()}
                return {key: file.get_tensor(key) for key in keys}, records
    return {}, {}


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """The weights of far components underflow, and arithmetic on denormal numbers is slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
