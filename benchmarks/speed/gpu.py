"""A GPU against two cores of the same machine, and beside the peers: `make gpu-check`.

Usage: python -m benchmarks.speed.gpu [--device cpu] [--quick] [--only PART ...] [--sbi-epochs N]

Three whole analyses come first, and then the rates. It fails if the two devices disagree.
`--device cpu --quick` tries the check itself where there is no GPU.
"""

import argparse
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from queue import SimpleQueue

from benchmarks.speed import gpu_throughput as throughput
from benchmarks.speed.gpu_analyses import ANALYSES, ensemble, whole_analysis
from benchmarks.speed.gpu_results import Measured, gathered, report
from cosmili.core.errors import InputError
from cosmili.core.gpu import require_gpu

Parts = dict[str, Callable[[], Measured]]

METHODS, PEERS = ("npe", "nle", "nre"), ("sbi", "jax-cosmo")
# The peers come last, as jax-cosmo keeps most of the card's memory.
RATES = ("ensemble", "maps", *METHODS, "lensing", *PEERS)
SIMULATIONS, MAPS = 50_000, 4000
QUICK_SIMULATIONS, QUICK_MAPS = 500, 200
CPU_CORES, DEVICE_CORES = 2, 6


def parts_of(given: argparse.Namespace, folder: Path, device: str) -> Parts:
    count, maps = (QUICK_SIMULATIONS, QUICK_MAPS) if given.quick else (SIMULATIONS, MAPS)
    parts: Parts = {
        **{name: partial(whole_analysis, name, given.quick, folder, device) for name in ANALYSES},
        **{method: partial(throughput.inference, count, method) for method in METHODS},
        "ensemble": partial(ensemble, count, given.quick, folder, device),
        "maps": partial(throughput.maps, maps),
        "lensing": partial(throughput.lensing, count),
        "sbi": partial(throughput.stock_sbi, count, given.sbi_epochs),
        "jax-cosmo": throughput.stock_jax_cosmo,
    }
    return {name: parts[name] for name in (*ANALYSES, *RATES) if name in given.only}


def _enter(device: str, cores: list[int]) -> None:
    os.sched_setaffinity(0, cores)
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "PJRT_NPROC"], str(CPU_CORES))
    if device == "cpu":
        os.environ |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
        logging.disable(logging.ERROR)  # JAX's CUDA plugin reports the hidden card


def _measure(device: str, parts: Parts) -> Measured:
    """One part's failure does not lose the others' figures."""
    from threadpoolctl import threadpool_limits

    found = []
    for name, part in parts.items():
        started = time.perf_counter()
        try:
            with threadpool_limits(CPU_CORES):
                found.append(part())
        except (Exception, SystemExit):
            found.append(
                Measured(failures=(f"{name} failed on the {device}:\n{traceback.format_exc()}",))
            )
        # Now too, in case the check is cut short.
        lines = [f"{name} on the {device} took {time.perf_counter() - started:.0f} s"]
        lines += [f"{figure}: {value:,.1f}" for figure, value in found[-1].figures.items()]
        print(*lines, *found[-1].failures, sep="\n    ", flush=True)
    return gathered(found)


def _require_both() -> None:
    require_gpu("jax")
    require_gpu("torch")


def apart(device: str, cores: list[int], function: Callable, *arguments: object) -> Measured:
    """In a new process, as neither library can change its device."""
    with ProcessPoolExecutor(1, get_context("spawn"), _enter, (device, cores)) as process:
        return process.submit(function, *arguments).result()


def on_device(device: str, parts: Parts, cores: list[int]) -> Measured:
    """The analyses share the card, if each can have two cores. The rates then have it alone."""
    run = partial(apart, device, cores, _measure, device)
    with ThreadPoolExecutor(max(len(cores) // CPU_CORES, 1)) as threads:
        found = list(threads.map(run, [{n: p} for n, p in parts.items() if n in ANALYSES]))
    rates = {name: part for name, part in parts.items() if name in RATES}
    return gathered([*found, run(rates)] if rates else found)


def on_cpu(parts: Parts, cores: list[int]) -> Measured:
    """Each on two cores of its own, as many at once as there are pairs."""
    pairs: SimpleQueue[list[int]] = SimpleQueue()
    for start in range(0, max(len(cores) - CPU_CORES, 0) + 1, CPU_CORES):
        pairs.put(cores[start : start + CPU_CORES])

    def run(name: str) -> Measured:
        pair = pairs.get()
        try:
            return apart("cpu", pair, _measure, "cpu", {name: parts[name]})
        finally:
            pairs.put(pair)

    with ThreadPoolExecutor(pairs.qsize()) as threads:
        return gathered(list(threads.map(run, [name for name in parts if name not in PEERS])))


def measure_both(given: argparse.Namespace) -> tuple[Measured, Measured]:
    """At the same time, if there are cores to spare."""
    cores = sorted(os.sched_getaffinity(0))
    if given.device == "gpu":
        apart("gpu", cores, _require_both)
    spare = len(cores) >= DEVICE_CORES + CPU_CORES
    ours, others = (cores[:DEVICE_CORES], cores[DEVICE_CORES:]) if spare else (cores, cores)
    folder = given.folder.resolve() / time.strftime("%Y-%m-%d-%H%M%S")
    with ThreadPoolExecutor(2 if spare else 1) as threads:
        parts = parts_of(given, folder / "device", given.device)
        found = threads.submit(on_device, given.device, parts, ours)
        wanted = threads.submit(on_cpu, parts_of(given, folder / "cpu", "cpu"), others)
        return found.result(), wanted.result()


def main() -> None:
    parser, every = argparse.ArgumentParser(), [*ANALYSES, *RATES]
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--quick", action="store_true", help="at sizes too small to time")
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    parser.add_argument("--sbi-epochs", type=int, default=20, help="0: until sbi stops by itself")
    parser.add_argument("--folder", type=Path, default="results/gpu-check", help="for the analyses")
    try:
        measured = measure_both(parser.parse_args())
    except InputError as error:
        sys.exit(f"Error: {error}")
    if not report(*measured):
        sys.exit("A part failed, or the devices disagree.")


if __name__ == "__main__":
    main()
