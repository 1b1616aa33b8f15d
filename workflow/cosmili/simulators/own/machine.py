"""Errors of the machine. They say nothing of a row's parameters, so they fail the whole job."""

import errno
import re
import signal
import subprocess

from cosmili.core.errors import InputError

MORE_MEMORY = "Raise simulator.resources.mem_mb, or lower its threads,"
FULL_DISK = r"No space left on device|quota exceeded|\bENOSPC\b"
# What went wrong, how libraries and compilers word it, and the remedy. The first match counts.
FAULTS = (
    ("ran out of disk space", FULL_DISK, "Free some space, in TMPDIR too,"),
    (
        "met an error of the GPU",
        r"CUDA (runtime |driver )?(error|out of memory)|CUDA_ERROR_(?!NO_DEVICE)|(?-i:cudaError)"
        r"|CU(BLAS|DNN|FFT|SOLVER|SPARSE|RAND)_(STATUS|ALLOC|INTERNAL)|NCCL error|HIP error",
        "Check the GPU and its free memory with nvidia-smi,",
    ),
    (
        "ran out of memory",
        r"MemoryError|out.?of.?memory|RESOURCE.?EXHAUSTED|bad_alloc|oom.kill|memory exhausted"
        r"|(can.?t|cannot|could ?n.t|could not|unable to|failed to) allocate|\b[cm]alloc\b.* failed"
        r"|(not enough|insufficient( virtual)?) memory|allocation (failed|would exceed)"
        r"|Error allocating \d+ bytes|\d+ Killed\b|^Killed$",
        MORE_MEMORY,
    ),
    (
        "met an error of the system",
        r"Too many open files|Input/output error|Stale file handle|Read-only file system"
        r"|Resource temporarily unavailable|can.t start new thread",
        "Check the machine and its file system,",
    ),
)
NUMBERS = {errno.ENOSPC: 0, errno.EDQUOT: 0, errno.ENOMEM: 2, errno.EIO: 3, errno.EMFILE: 3}


def refuse_if_killed(status: int) -> None:
    if any(status in (-kill, 128 + kill) for kill in (signal.SIGKILL, signal.SIGTERM)):
        raise _error("was killed from outside, most likely for its memory", MORE_MEMORY, "")


def refuse_if_said(text: str, *, succeeded: bool = False) -> None:
    """Stops the job if a program's output tells of an error of the machine.

    If it `succeeded` only a full disk counts, since it may then have read a stale file.
    """
    for what, pattern, remedy in FAULTS[:1] if succeeded else FAULTS:
        if found := re.search(rf"^.*(?:{pattern}).*$", text, re.IGNORECASE | re.MULTILINE):
            raise _error(what, remedy, found[0].strip())


def refuse_if_raised(error: BaseException | None) -> None:
    """Stops the job if an exception, or any that it wraps, is an error of the machine."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        seen.append(error)
        said = f"{type(error).__name__}: {error}"
        if isinstance(error, OSError) and error.errno in NUMBERS:
            what, _, remedy = FAULTS[NUMBERS[error.errno]]
            raise _error(what, remedy, said)
        if isinstance(error, subprocess.CalledProcessError):
            refuse_if_killed(error.returncode)
            for output in filter(None, (error.stdout, error.stderr)):
                said += f"\n{output if isinstance(output, str) else output.decode('latin-1')}"
        refuse_if_said(said)
        if isinstance(error, MemoryError):
            raise _error("ran out of memory", MORE_MEMORY, said)
        error = error.__cause__ or error.__context__


def _error(what: str, remedy: str, said: str) -> InputError:
    return InputError(
        f"the simulator {what}{f' ({said[:300]})' if said else ''}. That says nothing of the "
        f"parameters, so the job stops. {remedy} and run again: the finished rows are kept."
    )
