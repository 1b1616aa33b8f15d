"""How worker processes are started: forked on Linux, and spawned elsewhere.

A fork is instant, but macOS's own libraries may crash in one. A spawned worker gets its function by
pickle, so that must not be a closure.
"""

import multiprocessing
import os
import sys
from multiprocessing.context import BaseContext, SpawnContext, SpawnProcess
from threading import Lock
from types import ModuleType

from cosmili.core.errors import InputError

METHOD_VARIABLE = "COSMILI_START_METHOD"

_hiding_main = Lock()


def can_fork() -> bool:
    method = os.environ.get(METHOD_VARIABLE) or ("fork" if sys.platform == "linux" else "spawn")
    if method not in ("fork", "spawn"):
        raise InputError(f"{METHOD_VARIABLE} must be fork or spawn, not '{method}'.")
    return method == "fork"


def worker_context() -> BaseContext:
    return multiprocessing.get_context("fork") if can_fork() else _ScriptlessContext()


class _ScriptlessProcess(SpawnProcess):
    """A spawned process that does not first run the main script again, as Python's own would."""

    def start(self) -> None:
        with _hiding_main:
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class _ScriptlessContext(SpawnContext):
    Process = _ScriptlessProcess
