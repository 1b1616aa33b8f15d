"""The cores and the memory that the running job was given."""

import os

# The bytes that Python, torch and the blocks being read take in any training job.
BASE_MEMORY = 550 * 10**6
# Training takes this many bytes for each value: of the sample that preprocessing is fitted to, of a
# set that it holds (up to three forms of it, and a shuffled copy), and of a batch.
SAMPLE_BYTES, HELD_BYTES, BATCH_BYTES = 64, 20, 400
SAMPLE_VALUES = 20_000_000
MEMORY_VARIABLE = "COSMILI_MEM_MB"


def job_threads() -> int:
    """The job's cores. Snakemake sets OMP_NUM_THREADS to the rule's threads."""
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


def thread_variables(threads: int) -> dict[str, str]:
    """The environment variables that hold numerical libraries to so many threads."""
    return {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL")}


def job_memory() -> int | None:
    """The job's memory in bytes, or None if it has no limit."""
    return int(os.environ[MEMORY_VARIABLE]) * 10**6 if MEMORY_VARIABLE in os.environ else None


def memory_to_hold(values: int) -> int:
    """The bytes, beyond a small run's, with which training reads a set of this size only once."""
    return SAMPLE_BYTES * min(values, SAMPLE_VALUES) + HELD_BYTES * values
