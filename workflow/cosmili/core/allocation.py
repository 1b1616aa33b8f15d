"""The cores and the memory that the running job was given."""

import ctypes
import os
import platform

# The bytes that Python, torch and the blocks being read take in any training job.
BASE_MEMORY = 550 * 10**6
# Training takes this many bytes for each value: of the sample that preprocessing is fitted to, of a
# set that it holds (up to three forms of it, and a shuffled copy), and of a batch.
SAMPLE_BYTES, HELD_BYTES, BATCH_BYTES = 64, 20, 400
SAMPLE_VALUES = 20_000_000
MEMORY_VARIABLE = "COSMILI_MEM_MB"
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def job_threads() -> int:
    """The job's cores. Snakemake sets OMP_NUM_THREADS to the rule's threads."""
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


def thread_variables(threads: int) -> dict[str, str]:
    """The environment variables that hold numerical libraries to so many threads."""
    libraries = ("OMP_NUM", "GOTO_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "NUMEXPR_NUM")
    return {f"{name}_THREADS": str(threads) for name in libraries}


def keep_freed_memory() -> None:
    """glibc returns arrays of a few megabytes to the system, and so pays for their pages again at
    every step of a training. Call this at the entry of a job."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in (M_MMAP_THRESHOLD, 32 * 2**20), (M_TRIM_THRESHOLD, 64 * 2**20):
            ctypes.CDLL(None).mallopt(option, size)


def job_memory() -> int | None:
    """The job's memory in bytes, or None if it has no limit."""
    return int(os.environ[MEMORY_VARIABLE]) * 10**6 if MEMORY_VARIABLE in os.environ else None


def memory_to_hold(values: int) -> int:
    """The bytes, beyond a small run's, with which training reads a set of this size only once."""
    return SAMPLE_BYTES * min(values, SAMPLE_VALUES) + HELD_BYTES * values
