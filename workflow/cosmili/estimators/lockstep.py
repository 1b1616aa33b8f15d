"""Trainings in step with each other, so that their networks can be stacked.

A training is written for one estimator, and yields a request wherever a network is to learn.
`together` makes one training of several. `complete` runs one, and stacks whichever of the networks
that are asked for at the same time have one shape.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import torch

from cosmili.estimators.checkpoint import Checkpoint
from cosmili.estimators.loop import advance, stack
from cosmili.estimators.trainer import Request, Result, Training

SECONDS_BETWEEN_CHECKPOINTS = 30.0
# On a CPU, vmap costs a stack of two as much as it saves.
SMALLEST_STACK = {"cpu": 3, "cuda": 2}


def together(
    trainings: Iterable[Training[Result]], at_once: int | None = None
) -> Training[list[Result]]:
    """Their results. With `at_once`, only so many are started until those have all finished."""
    left, results = iter(trainings), list[Result]()
    while some := list(islice(left, at_once)):
        results += yield from _in_step(some)
    return results


def _in_step(trainings: list[Training[Result]]) -> Training[list[Result]]:
    running, results = dict(enumerate(trainings)), dict[int, Result]()
    asked = {index: list[Request]() for index in running}
    while asked:
        # Those that asked for nothing are waiting until all the others do so too.
        for index in [index for index in asked if asked[index]] or list(asked):
            try:
                asked[index] = next(running[index])
            except StopIteration as finished:
                results[index] = finished.value
                del asked[index]
        if asked:
            yield [request for requests in asked.values() for request in requests]
    return [results[index] for index in running]


def regroup() -> Training[None]:
    """Wait for the other trainings, after a stretch that may take some of them more requests."""
    yield []


def complete(training: Training[Result]) -> Result:
    """All checkpoints are saved at once, so that a resumed run forms the same stacks again."""
    unsaved, saved = set[Checkpoint](), time.monotonic()
    while True:
        try:
            requests = next(training)
        except StopIteration as finished:
            return finished.value
        for stacked in _epochs(requests):
            unsaved |= {request.trainer.checkpoint for request in stacked}
            if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
                while unsaved:
                    unsaved.pop().save()
                saved = time.monotonic()
            _report(stacked)


def _epochs(requests: list[Request]) -> Iterator[list[Request]]:
    """Meet these, and after each epoch give those that took part in it."""
    requests = sorted(requests, key=lambda each: each.fit.loader.rows)
    while requests := [each for each in requests if not each.met]:
        stacked = [each for each in requests if each.fit.can_follow(requests[0].fit)]
        if len(stacked) < SMALLEST_STACK[requests[0].fit.loader.device.type]:
            del stacked[1:]
        stack(fits := [each.fit for each in stacked])
        for each in stacked:
            each.trainer.checkpoint.follow(each.name, each.fit.state, each.fit.record)
        while not any(each.met for each in stacked):
            with _flushing_denormals():
                advance(fits, [each.trainer.seed for each in stacked])
            for each in stacked:
                each.fit.record.seconds.append(each.trainer.seconds)
            yield stacked


def _report(stacked: list[Request]) -> None:
    first, *others = stacked
    if first.trainer.progress:
        name = first.name + f", and {len(others)} more like it" * bool(others)
        state = f"{name}, epoch {first.fit.epoch} of at most {first.fit.schedule.epochs}"
        first.trainer.progress(state, first.trainer.share_done)


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """The weights of far components underflow, and arithmetic on denormal numbers is slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
