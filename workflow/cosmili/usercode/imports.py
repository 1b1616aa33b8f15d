"""The user's modules that a Python file imports, found without running it."""

import ast
import os
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from cosmili.core.errors import InputError
from cosmili.usercode.tracing import is_own

# All that is evaluated of the user's code, to learn what it adds to sys.path.
PATH_MODULES = {"os", "os.path", "pathlib"}
PATH_ATTRIBUTES = {
    *("Path", "parent", "parents", "resolve", "absolute", "joinpath", "with_name", "as_posix"),
    *("path", "join", "dirname", "abspath", "realpath", "normpath", "expanduser", "expandvars"),
    *("home", "cwd", "getcwd", "environ", "get", "getenv", "sep", "pardir"),
}
PATH_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Load, ast.Attribute, ast.Call, ast.Subscript, ast.List),
    *(ast.BinOp, ast.Div, ast.Add, ast.JoinedStr, ast.FormattedValue),
)
ADDS_A_PATH = {"sys.path.insert", "sys.path.append", "sys.path.extend", "site.addsitedir"}
IMPORTS_BY_NAME = {"importlib.import_module", "import_module", "__import__"}


def local_imports(script: Path, root: Path | None = None) -> list[Path]:
    """The files below `root`, or else beside `script`, that its import statements reach."""
    found = [script]
    for source in found:  # the list grows meanwhile
        try:
            tree = ast.parse(source.read_bytes())
        except SyntaxError as error:
            raise InputError(f"{source}, line {error.lineno}: {error.msg}.") from None
        for roots, name in _statements(tree, source, [root or script.parent]):
            found += [path for path in _files_of(name, roots) if path not in found]
    return sorted(found[1:])


def all_imports(script: Path, working_folder: Path, root: Path | None = None) -> list[Path]:
    """The user's files that it imports, also by PYTHONPATH, sys.path or `import_module`."""
    given = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
    path = _without_libraries([root or script.parent, *(working_folder / each for each in given)])
    found = [script]
    for source in found:
        try:
            tree = ast.parse(source.read_bytes())
        except (SyntaxError, ValueError):  # it may be for another Python
            continue
        with chdir(working_folder):
            calls = list(_calls(tree, source))
        by_name = []
        for function, value in calls:
            if function in IMPORTS_BY_NAME:
                by_name += value
            else:
                added = _without_libraries([working_folder / entry for entry in value])
                path = added + path if function == "sys.path.insert" else path + added
        for roots, name in [*_statements(tree, source, path), *((path, name) for name in by_name)]:
            files = (file.resolve() for file in _files_of(name, roots))
            found += [file for file in files if file not in found and is_own(str(file))]
    return found[1:]


def _statements(tree: ast.AST, source: Path, path: list[Path]) -> Iterator[tuple[list[Path], str]]:
    """Where each import statement looks, and for which dotted name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((path, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            roots = list(source.parents[node.level - 1 : node.level]) if node.level else path
            yield from ((roots, f"{node.module or ''}.{alias.name}") for alias in node.names)


def _files_of(dotted: str, roots: list[Path]) -> list[Path]:
    """The files of a module and of the packages around it, in the first root that has any."""
    for folder in roots:
        files = []
        for part in filter(None, dotted.split(".")):
            files += [folder / f"{part}.py", folder / part / "__init__.py"]
            folder = folder / part
        if files := [file for file in files if file.is_file()]:
            return files
    return []


def _without_libraries(folders: list[Path]) -> list[Path]:
    """The folders, other than those that `pip install --target` has filled."""
    return [folder for folder in folders if not any(folder.glob("*.dist-info"))]


def _calls(tree: ast.AST, source: Path) -> Iterator[tuple[str, list[str]]]:
    """The calls that add to sys.path or import by name, with arguments plain enough to evaluate."""
    names: dict[str, Any] = {"__file__": str(source), "str": str}
    for node in ast.walk(tree):
        with suppress(Exception):  # whatever cannot be told here is traced when it runs
            if isinstance(node, ast.Import | ast.ImportFrom):
                names |= _path_tools(node)
            elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
                names[target.id] = _evaluate(node.value, names)
            elif isinstance(node, ast.Call) and _dotted(node.func) in ADDS_A_PATH | IMPORTS_BY_NAME:
                function = _dotted(node.func)
                value = _evaluate(node.args[function == "sys.path.insert"], names)
                yield function, list(map(os.fspath, value if isinstance(value, list) else [value]))


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return getattr(node, "id", "")


def _path_tools(node: ast.Import | ast.ImportFrom) -> dict[str, Any]:
    named = {alias.name for alias in node.names}
    if isinstance(node, ast.Import):
        node = ast.Import([alias for alias in node.names if alias.name in PATH_MODULES])
    elif node.module not in PATH_MODULES or not named <= PATH_ATTRIBUTES:
        return {}
    tools: dict[str, Any] = {}
    if node.names:
        exec(ast.unparse(node), {}, tools)
    return tools


def _evaluate(expression: ast.expr, names: dict[str, Any]) -> Any:
    for node in ast.walk(expression):
        other = isinstance(node, ast.Attribute) and node.attr not in PATH_ATTRIBUTES
        if other or not isinstance(node, PATH_SYNTAX):
            raise ValueError("not a plain path")
    return eval(ast.unparse(expression), {"__builtins__": {}}, names)
