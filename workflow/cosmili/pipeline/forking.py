"""Warm processes: each has imported some libraries, and forks a copy of itself for every job.

Importing torch or JAX takes longer than many a job does. A job that is forked leaves nothing behind
for the next.
"""

import atexit
import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self

# It is sent to another process, so it must be fit to pickle.
Action = Callable[[], None]
START = f"import sys; from {__name__} import serve; serve(int(sys.argv[1]))"

_on_interrupt: list[Any] = []  # the first is how the program that began it all would take Ctrl-C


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
    def forked(cls, modules: Sequence[str] = ()) -> Self:
        """A copy of this process, which must have only one thread. It imports these at once."""
        ours, theirs = socket.socketpair()
        with theirs:
            return cls(ours, _fork(lambda: serve(theirs.detach(), modules), closing=ours).join)

    def branch(self, prepare: Action) -> Self:
        """This one calls `prepare`, and forks another, which goes its own way from there."""
        with self._ask(prepare, _become_branch) as answer:
            answer.recv()
            return type(self)(socket.socket(fileno=os.dup(answer.fileno())))

    def run(self, prepare: Action, job: Action) -> int:
        """This one calls `prepare`, and forks a process for `job`. Returns that one's exit code."""
        with self._ask(prepare, partial(_supervise, job)) as answer:
            return answer.recv()

    def run_within(self, job: Action) -> int:
        """This one runs `job` itself, and so keeps what that compiles. It ends if the job fails."""
        with self._ask(partial(_interruptible, job), None) as answer, suppress(EOFError):
            return answer.recv()
        return 1

    def close(self) -> None:
        """Close branches first: it ends once all that it has forked have ended."""
        self._requests.close()
        self._wait()

    def _ask(self, here: Action, forked: Callable[[Connection], None] | None) -> Connection:
        """Each request has a connection of its own, so that any number can be under way."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"?"], [theirs.fileno()])
        answer = Connection(ours.detach())
        answer.send((here, forked))
        return answer


def serve(descriptor: int, modules: Sequence[str] = ()) -> None:
    """The life of a warm process, until the other end of its socket is closed."""
    # Ctrl-C is for the jobs, whose ends must still be reported.
    _on_interrupt.append(signal.signal(signal.SIGINT, signal.SIG_IGN))
    requests = socket.socket(fileno=descriptor)
    import_all(modules)
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        with Connection(descriptors[0]) as answer, suppress(EOFError, ConnectionError):
            with importing():
                here, forked = answer.recv()
            if forked:
                with importing(), suppress(Exception):  # the job will meet the fault, and report it
                    here()
                _fork(partial(forked, answer), closing=requests)
            else:
                here()
                answer.send(0)
                gc.collect()  # or the next import would keep its garbage for good


def _become_branch(answer: Connection) -> None:
    answer.send("ready")
    serve(os.dup(answer.fileno()))


def _supervise(job: Action, answer: Connection) -> None:
    process = _fork(partial(_as_program, job), closing=answer)
    process.join()
    with suppress(ConnectionError):  # whoever asked may have been killed
        answer.send(process.exitcode)


def _interruptible(job: Action) -> None:
    signal.signal(signal.SIGINT, _on_interrupt[0])
    try:
        job()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _as_program(job: Action) -> None:
    """Begins and ends as a Python of its own would."""
    # What this process has inherited is not for it to clear away.
    atexit._clear()
    weakref.finalize._registry.clear()  # type: ignore[attr-defined]
    weakref.finalize._registered_with_atexit = False  # type: ignore[attr-defined]
    del sys.argv[1:]
    if random := sys.modules.get("numpy.random"):
        random.seed()
    try:
        _interruptible(job)
    finally:
        atexit._run_exitfuncs()


def _fork(action: Action, *, closing: socket.socket | Connection) -> BaseProcess:
    def child() -> None:
        closing.close()
        action()

    process = get_context("fork").Process(target=child)
    process.start()
    return process


def import_all(modules: Sequence[str]) -> None:
    with importing():
        for name in modules:
            importlib.import_module(name)


@contextmanager
def importing() -> Iterator[None]:
    """Large imports make many objects that stay, which the collector would walk again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
