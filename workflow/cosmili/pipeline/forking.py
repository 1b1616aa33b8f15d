"""Warm processes: each has imported some libraries, and forks a copy of itself for every job.

Importing torch or JAX takes longer than many a job does. A warm process computes nothing itself, so
no job can leave anything behind for the next.
"""

import atexit
import gc
import os
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

# It is sent to another process, so it must be fit to pickle.
Action = Callable[[], None]
START = f"import sys; from {__name__} import serve; serve(int(sys.argv[1]))"


class WarmProcess:
    """The handle on one. Any thread may use it."""

    def __init__(self, requests: socket.socket, wait: Callable[[], object] = lambda: None) -> None:
        self._requests, self._wait = requests, wait

    @classmethod
    def started(cls, variables: Mapping[str, str]) -> Self:
        """A new Python, with these added to its environment."""
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-c", START, str(theirs.fileno())]
            environment = {**os.environ, **variables}
            process = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()])
        return cls(ours, process.wait)

    @classmethod
    def forked(cls) -> Self:
        """A copy of this process, which must have only one thread."""
        ours, theirs = socket.socketpair()
        with theirs:
            return cls(ours, _fork(lambda: serve(theirs.detach()), closing=ours).join)

    def branch(self, prepare: Action) -> Self:
        """This one calls `prepare`, and forks another, which goes its own way from there."""
        with self._ask(prepare, None) as answer:
            answer.recv()
            return type(self)(socket.socket(fileno=os.dup(answer.fileno())))

    def run(self, prepare: Action, job: Action) -> int:
        """This one calls `prepare`, and forks a process for `job`. Returns that one's exit code."""
        with self._ask(prepare, job) as answer:
            return answer.recv()

    def close(self) -> None:
        """Close branches first: it ends once all that it has forked have ended."""
        self._requests.close()
        self._wait()

    def _ask(self, prepare: Action, job: Action | None) -> Connection:
        """Each request has a connection of its own, so that any number can be under way."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"?"], [theirs.fileno()])
        answer = Connection(ours.detach())
        answer.send((prepare, job))
        return answer


def serve(descriptor: int) -> None:
    """The life of a warm process, until the other end of its socket is closed."""
    # Ctrl-C is for the jobs, whose ends must still be reported.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    _serve(socket.socket(fileno=descriptor), on_interrupt)


def _serve(requests: socket.socket, on_interrupt: object) -> None:
    gc.freeze()
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        with Connection(descriptors[0]) as answer, suppress(EOFError, ConnectionError):
            with importing():
                prepare, job = answer.recv()
                with suppress(Exception):  # the job will meet the same fault, and report it
                    prepare()
            _fork(lambda: _answer(answer, job, on_interrupt), closing=requests)  # noqa: B023


def _answer(answer: Connection, job: Action | None, on_interrupt: object) -> None:
    if job is None:
        answer.send("ready")
        return _serve(socket.socket(fileno=os.dup(answer.fileno())), on_interrupt)
    process = _fork(lambda: _as_program(job, on_interrupt), closing=answer)
    process.join()
    with suppress(ConnectionError):  # whoever asked may have been killed
        answer.send(process.exitcode)
    return None


def _as_program(job: Action, on_interrupt: object) -> None:
    """Begins and ends as a Python of its own would."""
    signal.signal(signal.SIGINT, on_interrupt)  # type: ignore[arg-type]
    # What this process has inherited is not for it to clear away.
    atexit._clear()
    weakref.finalize._registry.clear()  # type: ignore[attr-defined]
    weakref.finalize._registered_with_atexit = False  # type: ignore[attr-defined]
    if random := sys.modules.get("numpy.random"):
        random.seed()
    try:
        job()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        atexit._run_exitfuncs()


def _fork(action: Action, *, closing: socket.socket | Connection) -> BaseProcess:
    def child() -> None:
        closing.close()
        action()

    process = get_context("fork").Process(target=child)
    process.start()
    return process


@contextmanager
def importing() -> Iterator[None]:
    """Large imports make many objects that stay, which the collector would walk again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
