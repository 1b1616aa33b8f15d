"""Calls to the user's code in worker processes, where a crash or a hang costs one row alone."""

import os
import signal
import time
import traceback
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil
from pebble import ProcessExpired, ProcessPool
from threadpoolctl import threadpool_limits

from cosmili.core.allocation import job_threads, thread_variables
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.simulators.own.machine import refuse_if_killed, refuse_if_raised
from cosmili.simulators.own.masks import as_floats
from cosmili.simulators.own.reaper import enlist, reaper
from cosmili.simulators.own.returned import Call, Returned
from cosmili.simulators.own.starting import worker_context

# Quick calls travel together, in tasks of about this long, to spread the cost of a message.
TASK_SECONDS = 0.1

_worker_call: Call


@dataclass(frozen=True)
class Failure:
    message: str


Result = Array | Returned | Failure


def attempt(call: Call, *arguments: Any) -> Result:
    try:
        result = call(*arguments)
        if isinstance(result, Returned):
            return result
        if result is None or np.iscomplexobj(result):
            return Failure("it must return an array of real numbers")
        return as_floats(result)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        refuse_if_raised(error)
        frames = error.__traceback__ and error.__traceback__.tb_next
        return Failure("".join(traceback.format_exception(type(error), error, frames)).strip())


class Workers:
    """Maps `call` over tuples of arguments: `count` at once, or else on all of the job's cores.

    `call` must be fit to pickle.
    """

    def __init__(
        self, call: Call, time_limit: float | None, threads_per_call: int, count: int | None = None
    ) -> None:
        self._time_limit = time_limit
        self._count = count or max(1, job_threads() // threads_per_call)
        self._seconds_per_call = TASK_SECONDS
        # Unlike a bare descriptor, a Connection also reaches a spawned worker.
        to_reaper = Connection(os.dup(reaper()), readable=False)
        self._pool = ProcessPool(
            self._count,
            initializer=_start_worker,
            initargs=[call, threads_per_call, to_reaper],
            context=worker_context(),
        )
        weakref.finalize(self, _stop, self._pool)

    def start(self) -> None:
        """Starts the workers now, as by the first call JAX may have threads that hinder a fork."""
        self._pool.schedule(_work, [[]]).result()

    def __call__(self, calls: Sequence[tuple[Any, ...]]) -> list[Result]:
        size = int(min(TASK_SECONDS / self._seconds_per_call, len(calls) / self._count)) or 1
        return self._run([calls[start : start + size] for start in range(0, len(calls), size)])

    def _run(self, tasks: Sequence[Sequence[tuple[Any, ...]]]) -> list[Result]:
        futures = [self._pool.schedule(_work, [task], timeout=self._time_limit) for task in tasks]
        results: list[Result] = []
        for task, future in zip(tasks, futures, strict=True):
            try:
                done, self._seconds_per_call = future.result()
            except (TimeoutError, ProcessExpired) as error:
                refuse_if_killed(getattr(error, "exitcode", 0))
                done = self._run([[call] for call in task]) if len(task) > 1 else [self._why(error)]
            results += done
        return results

    def _why(self, error: Exception) -> Failure:
        if isinstance(error, ProcessExpired):
            cause = f" ({signal.strsignal(-error.exitcode)})" if error.exitcode < 0 else ""
            return Failure(f"its process died with exit status {error.exitcode}{cause}")
        return Failure(f"it ran past the time_limit of {self._time_limit:g} s")


def in_own_process(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    workers = Workers(function, None, job_threads())

    def call(argument: Array) -> Array:
        (result,) = workers([(argument,)])
        if not isinstance(result, np.ndarray):
            raise RuntimeError(result)
        return result

    return call


def _start_worker(call: Call, threads: int, to_reaper: Connection) -> None:
    global _worker_call
    enlist(to_reaper.fileno(), psutil.Process())
    _worker_call = call
    os.environ |= thread_variables(threads) | {"PJRT_NPROC": str(threads)}
    threadpool_limits(threads)


def _work(task: Sequence[tuple[Any, ...]]) -> tuple[list[Result], float]:
    started = time.perf_counter()
    results = [attempt(_worker_call, *arguments) for arguments in task]
    return results, max(time.perf_counter() - started, 1e-6) / max(len(task), 1)


def _stop(pool: ProcessPool) -> None:
    pool.stop()
    pool.join()
