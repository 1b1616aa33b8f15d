"""The fits that go into one estimator, and its requests to have them trained."""

import json
import math
import time
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cosmili.core.formats import FORMAT_VERSION
from cosmili.core.progress import OnProgress
from cosmili.core.seeds import derive_seed
from cosmili.estimators.checkpoint import Checkpoint
from cosmili.estimators.loop import Fit

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Request:
    """That a fit be trained up to this epoch, unless it stops early."""

    trainer: "Trainer"
    name: str
    epochs: int

    @property
    def fit(self) -> Fit:
        return self.trainer.fits[self.name]

    @property
    def met(self) -> bool:
        return self.fit.finished or self.fit.epoch >= self.epochs


# Yields requests, goes on once they are met, and returns a result in the end. See `lockstep.py`.
Training = Generator[list[Request], None, Result]


class Trainer:
    """Any number of named fits, with one checkpoint and one clock for them all."""

    scale = 1.0  # the rows that schedules are made for, over those that there are

    def __init__(self, seed: int, checkpoint: Path | None, progress: OnProgress | None) -> None:
        self.seed, self._path, self.progress = seed, checkpoint, progress
        self.checkpoint = Checkpoint()
        self.fits: dict[str, Fit] = {}
        self._done: set[str] = set()
        self._started = time.process_time()

    def resume(self, task: object) -> None:
        """From the checkpoint, if it is of the same `task`: all that the weights rest on."""
        self.checkpoint = Checkpoint(self._path, json.dumps([FORMAT_VERSION, task]))
        records = self.checkpoint.records.values()
        self._started -= max((s for record in records for s in record.seconds), default=0.0)

    def for_part(self, name: str) -> "Trainer":
        """For one of several estimators. Its checkpoint is a file in this one's, as a folder."""
        seed = derive_seed(self.seed, name)

        def report(state: str, share: float | None = None) -> None:
            if self.progress:  # a part's share is not that of the whole
                self.progress(f"{name}: {state}")

        path = self._path / str(seed) if self._path else None
        part = Trainer(seed, path, report)
        part.checkpoint = Checkpoint(path, self.checkpoint.task)
        return part

    @property
    def seconds(self) -> float:
        return time.process_time() - self._started

    @property
    def share_done(self) -> float:
        """Roughly: as if the longest of the schedules that are under way were to be completed."""
        fits = self.fits.values()
        left = [fit.schedule.epochs - fit.epoch for fit in fits if not fit.finished]
        done = sum(fit.epoch for fit in fits)
        return done / (done + max(left, default=0) + 1)

    def add(self, name: str, fit: Fit) -> None:
        """The fit takes up where the checkpoint left it."""
        self.fits[name] = fit
        fit.record = self.checkpoint.restore(name, fit.state) or fit.record

    def run(self, name: str, share: float = 1.0) -> Training[float]:
        """Train through this share of the schedule, and return the best loss within it.

        The answer is the same after resuming, when the fit may already be further on.
        """
        fit = self.fits[name]
        epochs = math.ceil((1 if name in self._done else share) * fit.schedule.epochs)
        yield [Request(self, name, epochs)]
        return fit.record.best(epochs)[0]

    def finish(self, name: str) -> Training[float]:
        """Train to the end, and leave the network with its best weights."""
        self._done.add(name)
        loss = yield from self.run(name)
        self.fits[name].network.load_state_dict(self.fits[name].best)
        return loss

    def late_gain(self, name: str) -> Training[float]:
        """By how much the second half of its schedule lowers the validation loss."""
        loss, fit = (yield from self.run(name)), self.fits[name]
        return fit.record.best(fit.schedule.epochs // 2)[0] - loss
