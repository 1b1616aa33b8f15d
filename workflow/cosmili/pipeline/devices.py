"""The device of each job. SLURM hands out a cluster's GPUs, and this module those of one machine.

A job's device is "cpu", or else the library that uses its GPU, or "gpu" for the user's own program.
"""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from itertools import product
from pathlib import Path

from cosmili.core.gpu import GPU_ADVICE, require_gpu
from cosmili.core.keys import digest

VISIBLE, USABLE = "CUDA_VISIBLE_DEVICES", "COSMILI_GPUS"
CPU, ANY_GPU = "cpu", "gpu"
TRIAL = "import sys; from cosmili.core.gpu import use_gpu; use_gpu(sys.argv[1])"
SECONDS_TO_TRY, SECONDS_BETWEEN_LOOKS = 300, 0.1


def visible_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    if VISIBLE in os.environ:
        return [name for name in os.environ[VISIBLE].split(",") if name and name[0] != "-"]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    return [name for name in listed.split() if name.startswith("GPU-")]


def offer_gpus(devices: Collection[str], *, try_first: bool) -> None:
    """Tells a local run's jobs which GPUs they can use, and the user if a library can use none."""
    gpus, wanted = visible_gpus(), sorted({*devices} - {CPU})
    trials = [each for each in product(wanted, gpus) if try_first and each[0] != ANY_GPU]
    with ThreadPoolExecutor() as pool:
        faults = dict(zip(trials, pool.map(lambda each: _fault(*each), trials), strict=True))
    usable = {name: [gpu for gpu in gpus if not faults.get((name, gpu))] for name in wanted}
    os.environ[USABLE] = json.dumps(usable)
    if gpus and (unable := [name for name in wanted if not usable[name]]):
        cause = faults[unable[0], gpus[0]]
        words = f"{' and '.join(unable)} will run on the CPU, as the GPU failed: {cause}"
        print(f"{words} {GPU_ADVICE}", file=sys.stderr)


def is_local_job() -> bool:
    return USABLE in os.environ


def may_use_gpu(device: str, *, insist: bool) -> bool:
    return bool(_usable(device)) or _needs_gpu(device, insist)


def choose_platform(device: str, *, insist: bool) -> None:
    """Call it before JAX is imported."""
    if not may_use_gpu(device, insist=insist):
        os.environ |= {VISIBLE: "", "JAX_PLATFORMS": "cpu"}
    # Else each of a simulator's workers would claim most of the card.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _usable(device: str) -> list[str]:
    return json.loads(os.environ.get(USABLE, "{}")).get(device, [])


def _needs_gpu(device: str, insist: bool) -> bool:
    """A cluster job has been given one, and must not leave it idle."""
    return device != CPU and (insist or not is_local_job())


@contextmanager
def on_device(
    device: str, imports: Callable[[], None], *, insist: bool, jobs_per_gpu: int
) -> Iterator[None]:
    """The job's `imports` come before its turn on a GPU, so that they keep no other job waiting."""
    choose_platform(device, insist=insist)
    imports()
    with _turn(gpus, jobs_per_gpu) if (gpus := _usable(device)) else nullcontext():
        if _needs_gpu(device, insist) and device != ANY_GPU:
            require_gpu(device)
        yield


@contextmanager
def _turn(gpus: list[str], jobs_per_gpu: int) -> Iterator[None]:
    """Waits until one is free of other jobs, those of the user's other runs too."""
    while True:
        for slot, gpu in product(range(jobs_per_gpu), gpus):
            lock = Path(tempfile.gettempdir(), f"cosmili-{digest(os.getuid(), gpu, slot)}.lock")
            with lock.open("w") as file:
                if _locked(file.fileno()):
                    os.environ[VISIBLE] = gpu
                    yield
                    return
        time.sleep(SECONDS_BETWEEN_LOOKS)


def _locked(descriptor: int) -> bool:
    """The system lifts the lock when the job ends, however it does."""
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _fault(library: str, gpu: str) -> str | None:
    """In a process of its own, since a library that has failed on a device cannot leave it."""
    try:
        subprocess.run(
            [sys.executable, "-c", TRIAL, library],
            env=os.environ | {VISIBLE: gpu},
            capture_output=True,
            text=True,
            timeout=SECONDS_TO_TRY,
            check=True,
        )
    except subprocess.TimeoutExpired:
        return "it did not answer."
    except subprocess.CalledProcessError as error:
        said = [line for line in error.stderr.splitlines() if "Error: " in line]
        return (said[-1].partition("Error: ")[2] if said else "it crashed").rstrip(".") + "."
    return None
