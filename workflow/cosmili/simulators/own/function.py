"""The four forms of a simulator written in Python."""

import traceback
from collections.abc import Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from cosmili.core.allocation import job_threads
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax
from cosmili.core.parts import Layout, named_parts
from cosmili.simulators.base import Simulator
from cosmili.simulators.measured import MeasuredSimulator
from cosmili.simulators.own.folders import WorkingFolders
from cosmili.simulators.own.guarded import GuardedSimulator, Runner
from cosmili.simulators.own.machine import refuse_if_raised
from cosmili.simulators.own.pool import Result, Workers, attempt
from cosmili.simulators.own.returned import Call, joining
from cosmili.simulators.own.settings import OwnSettings, Running
from cosmili.usercode.randomness import observed
from cosmili.usercode.reference import CodeReference
from cosmili.usercode.tracing import is_own


def function_simulator(
    options: OwnSettings,
    function: CodeReference,
    form: str,
    block_rows: int | None,
    running: Running,
) -> Simulator:
    if form == "jax":
        return _jax_simulator(function, options.log_likelihood, running)
    if form == "torch":
        return _torch_simulator(function, options.log_likelihood, block_rows, running)
    draw = partial(_draw, _Lazy(function, running.folders))
    joined = joining(draw, running.unstored, blocks=block_rows is not None)
    threads = options.resources.threads_per_row
    drawing = Workers(joined, options.time_limit, threads, running.at_once)
    evaluating = likelihood_workers(options, running.folders, running.layout)
    return GuardedSimulator(drawing, evaluating, block_rows)


def likelihood_workers(
    options: OwnSettings, folders: WorkingFolders | None, layout: Layout | None
) -> Workers | None:
    if not options.log_likelihood:
        return None
    likelihood = _taking_parts(_Lazy(options.log_likelihood, folders), layout)
    return Workers(likelihood, options.time_limit, options.resources.threads_per_row)


def _taking_parts(likelihood: Call, layout: Layout | None) -> Call:
    """The likelihood, given the data in the named parts that the simulator returns."""
    return partial(_of_parts, likelihood, layout) if layout else likelihood


def _of_parts(likelihood: Call, layout: Layout, theta: Any, x: Any) -> Any:
    return likelihood(theta, layout.split(x))


def import_apart(reference: CodeReference) -> None:
    """Imports the code in a process of its own. If that fails, the job that needs it says why."""
    with suppress(InputError):
        Workers(partial(_import, reference), None, job_threads())([()])


def _import(reference: CodeReference) -> None:
    _load(reference)


@dataclass
class _Lazy:
    """The user's function, imported by the process that first asks for it."""

    reference: CodeReference
    folders: WorkingFolders | None

    @cached_property
    def loaded(self) -> Call:
        function, folders = partial(observed, _load(self.reference)), self.folders
        if not (folders and folders.private):
            return function

        def in_private(*arguments: Any) -> Any:
            with folders.one() as folder, chdir(folder):
                return function(*arguments)

        return in_private

    def __call__(self, *arguments: Any) -> Any:
        return self.loaded(*arguments)


def _draw(function: _Lazy, theta: Array, seed: int) -> Any:
    call = function.loaded  # first, as importing it may seed NumPy too
    # Code that ignores `rng` would otherwise repeat its noise in every forked worker.
    np.random.seed(seed % 2**32)  # noqa: NPY002
    return call(theta, np.random.default_rng(seed))


def _load(reference: CodeReference) -> Call:
    """The user's function. If it cannot be imported the run stops, instead of one row failing."""
    try:
        return reference.load()
    except InputError:
        raise
    except Exception as error:
        refuse_if_raised(error)
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if is_own(each.filename)
        ]
        lines = [*traceback.format_list(frames[-3:]), *traceback.format_exception_only(error)]
        trace = "".join(lines).rstrip()
        raise InputError(f"{reference.file.path} could not be imported:\n{trace}") from None


def _jax_simulator(
    reference: CodeReference, log_likelihood: CodeReference | None, running: Running
) -> Simulator:
    configure_jax()  # first, as the user's module may make arrays
    import jax.numpy as jnp

    from cosmili.simulators.compiled import CompiledSimulator

    function = _load(reference)
    likelihood = _taking_parts(_load(log_likelihood), running.layout) if log_likelihood else None

    def draw(theta: Any, key: Any) -> Any:
        if (parts := named_parts(result := observed(function, theta, key))) is None:
            return jnp.atleast_1d(jnp.asarray(result, dtype=float))
        rows = {name: jnp.asarray(part, dtype=float)[None] for name, part in parts.items()}
        simulator.layout = Layout.of(rows)  # type: ignore[arg-type]
        return simulator.layout.join(rows)[0]

    simulator = CompiledSimulator(draw, likelihood, block=16)
    return MeasuredSimulator(simulator, running.unstored) if running.unstored else simulator


def _torch_simulator(
    reference: CodeReference,
    log_likelihood: CodeReference | None,
    block_rows: int | None,
    running: Running,
) -> Simulator:
    import torch

    from cosmili.simulators.own.tensors import TensorCalls

    simulate = _Lazy(reference, running.folders)
    evaluate = log_likelihood and _Lazy(log_likelihood, running.folders)
    drawing, evaluating = TensorCalls(), TensorCalls()

    def draw(theta: Array, seed: int) -> Any:
        function = simulate.loaded

        def seeded(rows: torch.Tensor) -> torch.Tensor:
            with torch.random.fork_rng():
                torch.manual_seed(seed ^ 1)  # torch.distributions takes no generator
                return function(rows, torch.Generator(rows.device).manual_seed(seed))

        return drawing(seeded, theta)

    def likelihood(theta: Array, x: Array) -> Array:
        assert evaluate
        return evaluating(_taking_parts(evaluate.loaded, running.layout), theta, x)

    def in_this_process(call: Call) -> Runner:
        def run(calls: Sequence[tuple[Any, ...]]) -> list[Result]:
            return [attempt(call, *arguments) for arguments in calls]

        return run

    joined = joining(draw, running.unstored, blocks=True)
    return GuardedSimulator(in_this_process(joined), in_this_process(likelihood), block_rows)
