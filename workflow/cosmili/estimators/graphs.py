"""CUDA graphs: hundreds of small operations, recorded once and then launched as one.

A small network's operations take a GPU less time to run than Python takes to launch them. On any
other device, everything here just calls the function that it is given.
"""

import gc
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Generic, TypeVar, cast

import torch
from torch import Tensor, nn

Result = TypeVar("Result", bound=Tensor | None)

# For one function. Fresh simulations that sometimes fail give batches of ever new sizes.
MAX_GRAPHS = 64
BRANCHES = 16
# Their modules do the same operations in every call.
STATIC_PACKAGES = ("cosmili", "torch", "zuko")


class Graphed(Generic[Result]):
    """A function that is run at its first call with each kind of arguments, and replayed after.

    Tensors are of a kind if they have one shape, and other arguments if they are equal. Whatever
    else the function reads or changes must be tensors that stay in place. One that waits for the
    device cannot be recorded, and is run every time.
    """

    def __init__(self, function: Callable[..., Result], enabled: bool) -> None:
        self._function = function
        self.enabled = enabled
        self._seen: set[Hashable] = set()
        self.graphs: dict[Hashable, _Graph[Result]] = {}

    def __call__(self, *arguments: Hashable) -> Result:
        if not self.enabled:
            return self._function(*arguments)
        kind = tuple(a.shape if isinstance(a, Tensor) else a for a in arguments)
        # Libraries set themselves up in the first call, in ways that cannot be recorded.
        if kind in self._seen and kind not in self.graphs and len(self.graphs) < MAX_GRAPHS:
            try:
                self.graphs[kind] = _Graph(self._function, arguments)
            except RuntimeError:
                self.enabled = False
        self._seen.add(kind)
        return self.graphs.get(kind, self._function)(*arguments)


def is_static(network: nn.Module) -> bool:
    """Whether it surely makes no choice in Python, as the user's code may: a replay freezes any."""
    return getattr(network, "static", True) and all(
        type(module).__module__.partition(".")[0] in STATIC_PACKAGES
        and "forward" not in vars(module)
        and not any(hooks for name, hooks in vars(module).items() if name.endswith("_hooks"))
        for module in network.modules()
    )


def side_by_side(tasks: Sequence[Callable[[], None]], device: torch.device) -> None:
    """Run tasks that share no tensors. In a graph they become branches, which run at once."""
    if device.type != "cuda" or not torch.cuda.is_current_stream_capturing():
        for task in tasks:
            task()
        return
    trunk, branches = torch.cuda.current_stream(), _branches()[: len(tasks)]
    for branch in branches:
        branch.wait_stream(trunk)
    try:
        for index, task in enumerate(tasks):
            with torch.cuda.stream(branches[index % len(branches)]):
                task()
    finally:
        for branch in branches:
            trunk.wait_stream(branch)


class _Graph(Generic[Result]):
    def __init__(self, function: Callable[..., Result], arguments: Sequence[Hashable]) -> None:
        self._inputs = [a.clone() if isinstance(a, Tensor) else a for a in arguments]
        self._graph = torch.cuda.CUDAGraph()
        with _recording(self._graph):
            self._output = function(*self._inputs)

    def __call__(self, *arguments: Hashable) -> Result:
        for static, given in zip(self._inputs, arguments, strict=True):
            if isinstance(static, Tensor) and isinstance(given, Tensor):
                static.copy_(given)
        self._graph.replay()
        # The next graph to run may use the same memory.
        return cast(Result, None if self._output is None else self._output.clone())


@contextmanager
def _recording(graph: torch.cuda.CUDAGraph) -> Iterator[None]:
    collecting, mode = gc.isenabled(), torch.cuda.get_sync_debug_mode()
    # JAX may be using the device from other threads.
    with torch.cuda.graph(graph, _pool_keeper().pool(), capture_error_mode="thread_local"):
        gc.disable()  # freeing an old graph would spoil this one
        with warnings.catch_warnings(action="ignore"):
            # torch recovers from its own refusal to wait for the device, but not from CUDA's.
            torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode(mode)
            if collecting:
                gc.enable()


@cache
def _pool_keeper() -> torch.cuda.CUDAGraph:
    """Graphs run one at a time, so all share this one's memory, and cuBLAS's workspaces in it."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        torch.zeros(1, device="cuda")
    return graph


@cache
def _branches() -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream() for _ in range(BRANCHES)]
