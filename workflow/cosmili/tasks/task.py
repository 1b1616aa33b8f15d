"""A task is a stage with all that it is given. Its key is the hash of that, and nothing else.

A stage is a function of its output's path and of what it is given. It never sees the config, so it
can read nothing that its key misses.
"""

import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum, auto
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from cosmili.core.keys import digest


class Runs(Enum):
    """The kinds of job, which decide where one runs and what it asks for."""

    HERE = auto()  # where Snakemake runs, without queueing
    ON_CPU = auto()
    ON_CORES = auto()  # on several CPUs at once
    FEW_ROWS = auto()  # a few simulations: not worth the wait for a GPU
    SIMULATOR = auto()
    SHARD = auto()  # as the simulator, with the time and memory of `jobs.simulate`
    NETWORK = auto()
    TRAINING = auto()  # as a network, with the time and threads of `jobs.train`
    SIMULATOR_PILOT = auto()  # on the partition that it measures
    TRAINING_PILOT = auto()


@dataclass(frozen=True)
class Stage:
    """One kind of work, which becomes a Snakemake rule."""

    function: str  # module:name, so that planning a run imports neither torch nor JAX
    output: str  # under results/<name>/. A folder ends with a slash
    runs: Runs
    # Simulations, and what they rest on: not made again for an upgrade, nor when forced.
    permanent: bool = False
    # It always gives the same content, so what was made from it stands if it is made again.
    repeatable: bool = False
    needs_trial: bool = True  # if it is given the user's simulator
    for_pretraining: bool = False  # its simulator is the cheap one, and so are its resources
    rule: str | None = None  # by default, the function's name

    @property
    def name(self) -> str:
        return self.rule or self.function.partition(":")[2]

    @property
    def waits_for_trial(self) -> bool:
        """Whether it runs a simulator that it is given, and does not merely read its options."""
        return self.needs_trial and self.runs not in (Runs.HERE, Runs.ON_CPU, Runs.ON_CORES)


class Call:
    """A function with its arguments, in which tasks stand for their outputs."""

    def __init__(self, function: str, /, **given: Any) -> None:
        self.function, self.given = function, given

    @cached_property
    def key(self) -> str:
        identities = {name: _identity(value) for name, value in self.given.items()}
        # Without those that are None, so that a new option changes no key until it is used.
        return digest({name: each for name, each in identities.items() if each is not None})

    @cached_property
    def needs(self) -> list["Task"]:
        tasks = (
            task for value in self.leaves() if isinstance(value, Input) for task in value.tasks
        )
        return list(dict.fromkeys(tasks))

    @cached_property
    def bound(self) -> Callable[..., Any]:
        return partial(pkgutil.resolve_name(self.function), **_resolved(self.given))

    def leaves(self) -> Iterator[Any]:
        """All that it is given, out of its lists, dictionaries and inner calls."""
        return _leaves(self.given)

    def values(self) -> list[Any]:
        """The leaves, as the function gets them."""
        return [each.value if isinstance(each, Input) else each for each in self.leaves()]


@dataclass(frozen=True, eq=False)
class Input:
    """An argument: the stage gets `value`, its key takes `identity`, and it waits for `tasks`."""

    value: Any
    identity: Any
    tasks: Sequence["Task"] = ()

    def __truediv__(self, name: str) -> "Input":
        return Input(self.value / name, [self.identity, name], self.tasks)


@dataclass(frozen=True, eq=False)
class Task:
    stage: Stage
    call: Call
    key: str
    path: Path
    name: str  # the path within the results, whichever key it is stored under
    wildcards: Mapping[str, Any]
    part: Mapping[str, Any] = field(default_factory=dict)  # also given, and named by the path
    after: Sequence["Task"] = ()  # waited for, but not read

    @property
    def output(self) -> Input:
        return Input(self.path, self.name, [self])

    @property
    def needs(self) -> list["Task"]:
        return [*self.call.needs, *self.after]

    def __truediv__(self, name: str) -> Input:
        return self.output / name

    def run(self) -> None:
        self.call.bound(self.path, **self.part)


def unkeyed(value: Any) -> Input:
    """An argument that is in no key, for the few that cannot change a stage's result."""
    return Input(value, None)


def run_here(tasks: Sequence[Task]) -> None:
    """Runs the unfinished tasks in this process. An emulator makes the runs that it lacks."""
    for task in tasks:
        if not task.path.exists():
            task.run()


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Call):
        yield from value.leaves()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value.output if isinstance(value, Task) else value


def _identity(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case Task():
            return value.name
        case Input():
            return value.identity
        case Call():
            return [value.function, value.key]
        case dict():  # as pairs, since the order counts
            return [[key, _identity(item)] for key, item in value.items()]
        case list() | tuple():
            return [_identity(item) for item in value]
    if is_dataclass(value) and not hasattr(value, "identity"):
        return {each.name: _identity(getattr(value, each.name)) for each in fields(value)}
    return value.identity()


def _resolved(value: Any) -> Any:
    match value:
        case Task():
            return value.path
        case Input():
            return value.value
        case Call():
            return value.bound
        case dict():
            return {key: _resolved(item) for key, item in value.items()}
        case list():
            return [_resolved(item) for item in value]
    return value
