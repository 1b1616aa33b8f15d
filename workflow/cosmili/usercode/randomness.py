"""Where the user's code seeds generators and draws from them.

Noise that is the same in every row looks, from outside, just like a part of the model.
"""

import ast
import json
import os
import random
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from cosmili.usercode.tracing import is_own

LOG_VARIABLE = "COSMILI_DRAWS"
SEEDING = re.compile(
    r"(^|\.)(seed|manual_seed(_all)?|default_rng|RandomState|Random|SeedSequence|PRNGKey"
    r"|random\.key|PCG64(DXSM)?|MT19937|Philox|SFC64)$"
)
SEED_KEYWORDS = {"seed", "random_state", "rng", "random_seed"}
# Those that draw from a library's global generator, unless they are handed another.
DRAWING = re.compile(r"(^|\.)(rvs|r?sample|syn(fast|alm)|rand(n|int)?(_like)?|torch\.normal)$")
# The same, in a script of any language.
FIXED_SEED_TEXT = re.compile(r"(seed|srand(om|48)?|default_rng|RandomState|Key)\s*\(\s*\d+\s*\)")
DRAWING_TEXT = re.compile(r"\b(rand[n]?|rnorm|runif|rvs)\s*\(|\brandom\.\w+\(|\$\{?RANDOM\b")
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class Use(NamedTuple):
    """A line of the user's code that seeds a generator or draws from one."""

    kind: str  # "seed" makes a generator, "reseed" resets one; "draw", or "global draw"
    place: str
    seed: int | None = None


@contextmanager
def recording() -> Iterator[Callable[[], set[Use]]]:
    """Gives a function for the uses since its last call, here or in a worker started meanwhile."""
    with tempfile.NamedTemporaryFile("r") as log:
        os.environ[LOG_VARIABLE] = log.name
        try:
            yield lambda: {Use(*json.loads(line)) for line in log.readlines()}
        finally:
            del os.environ[LOG_VARIABLE]


def observed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the function, and notes its uses of random numbers if they are being recorded."""
    if LOG_VARIABLE not in os.environ:
        return function(*arguments)
    uses: set[Use] = set()
    visited: set[tuple[str, int]] = set()

    def on_line(frame: FrameType, event: str, _: Any) -> Any:
        line = frame.f_code.co_filename, frame.f_lineno
        if event == "line" and line not in visited:
            visited.add(line)
            for call in _calls(line[0]).get(line[1], ()):
                uses.update(_uses(call, frame))
        return on_line

    def on_call(frame: FrameType, *_: Any) -> Any:
        name, loading = frame.f_code.co_filename, frame.f_code.co_name == "<module>"
        return on_line if is_own(name) and not loading else None

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        return function(*arguments)
    finally:
        sys.settrace(before)
        with Path(os.environ[LOG_VARIABLE]).open("a") as log:
            log.writelines(f"{json.dumps(use)}\n" for use in uses)


def uses_in_text(scripts: Iterable[Path]) -> set[Use]:
    """The uses that a command's scripts appear to make, as they cannot be watched running."""
    uses = set()
    for path in scripts:
        content = path.read_bytes()
        for number, line in enumerate([] if b"\0" in content else content.splitlines(), start=1):
            code = re.sub(r"(^|\s)#.*", "", line.decode("latin-1"))
            for kind, pattern in (("seed", FIXED_SEED_TEXT), ("draw", DRAWING_TEXT)):
                if pattern.search(code):
                    uses.add(Use(kind, f"{path.name}, line {number}"))
    return uses


@cache
def _calls(file: str) -> dict[int, list[ast.Call]]:
    """A file's calls by line, other than those that may be skipped though their line runs."""
    found = defaultdict(list)
    with suppress(OSError, SyntaxError, ValueError):
        queue: list[ast.AST] = [ast.parse(Path(file).read_bytes())]
        while queue:
            node = queue.pop()
            if isinstance(node, ast.Call):
                found[node.lineno].append(node)
            inner = list(ast.iter_child_nodes(node))
            if isinstance(node, ast.If):
                inner = [n for n in inner if n is node.test or _line(n) != node.lineno]
            queue += inner[:1] if isinstance(node, ast.IfExp | ast.BoolOp) else inner
    return found


def _line(node: ast.AST) -> int | None:
    return getattr(node, "lineno", None)


def _uses(call: ast.Call, frame: FrameType) -> Iterator[Use]:
    name, place = ast.unparse(call.func), f"{Path(frame.f_code.co_filename).name}, line "
    place += str(call.lineno)
    function, seeding = _value(call.func, frame), bool(SEEDING.search(name))
    owner, module = getattr(function, "__self__", None), str(getattr(function, "__module__", ""))
    if isinstance(function, FunctionType) and is_own(function.__code__.co_filename):
        return  # its own lines will tell
    seeds = [*call.args[:seeding], *(k.value for k in call.keywords if k.arg in SEED_KEYWORDS)]
    for seed in (_value(each, frame) for each in seeds):
        if isinstance(seed, int | np.integer):
            resets = re.fullmatch(r"(\w+\.)?(random\.)?seed|torch\.manual_seed", name)
            is_global = (resets and not isinstance(owner, GENERATORS)) or _is_global(owner)
            yield Use("reseed" if seeding and is_global else "seed", place, int(seed))
    handed = any(k.arg in (*SEED_KEYWORDS, "generator") for k in call.keywords)
    if seeding:
        return
    if isinstance(owner, GENERATORS):
        yield Use("global draw" if _is_global(owner) else "draw", place)
    elif module.startswith("jax._src.random") and call.args:
        key = _value(call.args[0], frame)
        if key is not None and "Tracer" not in type(key).__name__ and not _traces(key):
            yield Use("seed", place, 0)
    elif DRAWING.search(name):
        yield Use("draw" if handed else "global draw", place)


def _traces(key: Any) -> bool:
    return "Tracer" in type(getattr(key, "_base_array", None)).__name__


def _is_global(owner: Any) -> bool:
    return any(owner is getattr(f, "__self__", ...) for f in (np.random.normal, random.random))


def _value(node: ast.expr, frame: FrameType) -> Any:
    """The value of an expression in this frame, or None if evaluating it could have an effect."""
    effects = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield)
    if not any(isinstance(inner, effects) for inner in ast.walk(node)):
        with suppress(Exception):
            code = compile(ast.Expression(node), "<value>", "eval")
            return eval(code, frame.f_globals, frame.f_locals)
    return None
