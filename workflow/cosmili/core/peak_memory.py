"""Measuring the memory that a piece of work takes."""

import threading
from contextlib import suppress
from typing import Self

import psutil


class PeakMemory:
    """Within a `with` block, tracks as `mb` the peak memory of this process and its children."""

    def __init__(self) -> None:
        self.mb, self._ended = 0.0, threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._watcher.join()

    def _watch(self) -> None:
        while not self._ended.wait(0.05 if self.mb else 0) or not self.mb:
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                self.mb = max(self.mb, sum(each.memory_info().rss for each in family) / 1e6)
