"""What the running job was given."""

import os
import threading
from contextlib import suppress
from typing import Self

import psutil

from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax

# Python, torch and the blocks that are being read.
BASE_MEMORY = 550 * 10**6
# Training takes this many bytes for each value: of the sample that preprocessing is fitted to, of a
# set that it holds (up to three forms of it, and a shuffled copy), and of a batch.
SAMPLE_BYTES, HELD_BYTES, BATCH_BYTES = 64, 20, 400
SAMPLE_VALUES = 20_000_000
MEMORY_VARIABLE = "COSMILI_MEM_MB"
GPU_ADVICE = (
    "Install with `make install EXTRAS=cuda`, or `EXTRAS=cuda12` for a V100 or a driver below 580."
)


def job_threads() -> int:
    """Snakemake sets OMP_NUM_THREADS to the rule's threads."""
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


def thread_variables(threads: int) -> dict[str, str]:
    """The environment variables that hold numerical libraries to so many threads."""
    return {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL")}


def job_memory() -> int | None:
    """In bytes."""
    return int(os.environ[MEMORY_VARIABLE]) * 10**6 if MEMORY_VARIABLE in os.environ else None


def memory_to_hold(values: int) -> int:
    """The bytes, beyond a small run's, with which training reads a set of this size only once."""
    return SAMPLE_BYTES * min(values, SAMPLE_VALUES) + HELD_BYTES * values


def require_gpu(library: str) -> None:
    """Stops a job that would hold a GPU idle while `library`, jax or torch, runs on the CPU."""
    try:
        use_gpu(library)
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"this job was given a GPU, but {library} cannot use it: {error}\n"
            f"{GPU_ADVICE} To run on CPUs instead, add `--config gpu=false`."
        ) from None


def use_gpu(library: str) -> None:
    _use_jax_gpu() if library == "jax" else _use_torch_gpu()


def _use_jax_gpu() -> None:
    configure_jax()
    import jax

    (jax.device_put(1.0, jax.devices("gpu")[0]) + 1).block_until_ready()


def _use_torch_gpu() -> None:
    import torch

    (torch.ones(1, device="cuda") + 1).item()


class PeakMemory:
    """The most that this process and all its children held together, as a scheduler counts it."""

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
