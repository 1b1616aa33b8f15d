"""Finding and importing the user's modules, without disturbing any library's imports."""

import ast
import builtins
import importlib.util
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.keys import digest


def find_module(dotted: str, folders: Sequence[Path]) -> tuple[Path, Path]:
    """A module's file, and the folder that it is imported from, found without importing it."""
    top, *inner = dotted.split(".")
    places = [folder / top for folder in folders]
    if top not in sys.stdlib_module_names and (spec := importlib.util.find_spec(top)):
        installed = spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")]
        places += map(Path, installed)
    for place in places:
        module = place.joinpath(*inner)
        for path in (module / "__init__.py", module.with_name(f"{module.name}.py")):
            if path.is_file():
                return path.resolve(), place.parent.resolve()
    raise InputError(
        f"there is no module '{dotted}' beside the config, in this folder or installed. "
        "Give file.py:name or package.module:name."
    )


def import_file(path: Path, name: str) -> ModuleType:
    """Imports a file under `name`, as its own may be an installed module's, such as `random`."""
    package = _package_of(path)
    if (name := f"{package}.{name}" if package else name) not in sys.modules:
        add_to_path(path.parent)
        _execute(path, name)
    return sys.modules[name]


def add_to_path(folder: Path) -> None:
    """Puts a folder before installed packages, but after the standard library that they need."""
    standard = Path(sysconfig.get_path("stdlib"))
    ours = (standard, standard / "lib-dynload")
    last = max((i for i, entry in enumerate(sys.path) if Path(entry) in ours), default=-1)
    sys.path.insert(last + 1, str(folder))
    if any(path.stem in sys.stdlib_module_names for path in folder.glob("*.py")):
        _prefer_neighbours(folder)


def _execute(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        # Compiled afresh: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _package_of(path: Path) -> str | None:
    """The name under which its package is imported, or None if it has no relative imports.

    The folder's own name may be taken, or no valid name for a module.
    """
    nodes = ast.walk(ast.parse(path.read_bytes()))
    if not (level := max((n.level for n in nodes if isinstance(n, ast.ImportFrom)), default=0)):
        return None
    top = path.parents[level - 1]
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    if (name := f"_package_{digest(str(top))}") not in sys.modules:
        if (top / "__init__.py").is_file():
            add_to_path(top.parent)
            _execute(top / "__init__.py", name)
        else:
            sys.modules[name] = ModuleType(name)
            sys.modules[name].__path__ = [str(top)]
    return ".".join([name, *path.parent.relative_to(top).parts])


@cache
def _prefer_neighbours(folder: Path) -> None:
    """Lets code in `folder` import a glob.py beside it, while all other code gets Python's."""
    usual = builtins.__import__

    def choose(name: str, globals: Any = None, locals: Any = None, *rest: Any, **more: Any) -> Any:
        level = rest[1] if len(rest) > 1 else more.get("level", 0)
        if not level and name in sys.stdlib_module_names and isinstance(globals, dict):
            importer, path = Path(globals.get("__file__") or ""), folder / f"{name}.py"
            if importer.parent == folder and importer != path and path.is_file():
                if (alias := f"{name}_{digest(str(path))}") not in sys.modules:
                    # It may have meant Python's all the same.
                    vars(_execute(path, alias)).setdefault(
                        "__getattr__", lambda member: getattr(usual(name), member)
                    )
                return sys.modules[alias]
        return usual(name, globals, locals, *rest, **more)

    builtins.__import__ = choose
