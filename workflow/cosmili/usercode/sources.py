"""Files of code, known by what they do: comments, docstrings and layout do not count."""

import ast
import os
import re
from pathlib import Path
from typing import Any

from cosmili.core.keys import digest
from cosmili.readers.files import DataFile
from cosmili.storage.hashes import file_sha256
from cosmili.usercode.imports import all_imports
from cosmili.usercode.tracing import programs_in

SHELL_SHEBANG = re.compile(rb"#!.*\b(ba|da|k|z)?sh\b")
PYTHON_SHEBANG = re.compile(rb"#!.*\bpython")


class SourceFile(DataFile):
    fingerprint: str | None = None  # format 1 has none

    @classmethod
    def _describe(cls, path: Path) -> dict[str, Any]:
        return super()._describe(path) | {"fingerprint": fingerprint(path)}

    def by_content(self) -> str:
        return self.fingerprint or self.sha256

    def unchanged(self) -> bool:
        return super().unchanged() or fingerprint(self.path) == self.fingerprint


def fingerprint(path: Path) -> str:
    """A hash of a file. For Python and shell scripts it ignores comments and layout."""
    if _is_python(path):
        try:
            return digest(_syntax(ast.parse(path.read_bytes())))
        except (SyntaxError, ValueError, RecursionError):  # it may be for another Python
            return file_sha256(path)
    return digest(_shell_words(path)) if _is_shell(path) else file_sha256(path)


def called_programs(words: list[str], folder: Path) -> list[Path]:
    """The user's programs that a command runs, itself or through its scripts, and their modules."""
    found = list(dict.fromkeys(path.resolve() for path in programs_in(words, folder)))
    for script in found:  # the list grows meanwhile
        reached = all_imports(script, folder) if _is_python(script) else named_in(script, folder)
        found += [path for path in reached if path not in found]
    return found


def named_in(script: Path, folder: Path) -> list[Path]:
    """The user's programs that a shell script names, if it is one and starts in `folder`."""
    if not _is_shell(script):
        return []
    words = re.findall(r"[\w.+/-]+|>", " ".join(_shell_words(script)))
    # Of $(dirname $0)/helper.sh, all that is known is the end.
    ends = [word.lstrip("/") for word in words]
    starts = dict.fromkeys([folder, script.parent])
    # It may enter any folder that it names, or put that on the PATH.
    entered = [start / word for start in starts for word in dict.fromkeys(words + ends)]
    found = programs_in(words, folder)
    for place in dict.fromkeys([*starts, *filter(os.path.isdir, entered)]):
        found += programs_in(ends, place, search_path="")
    return list(dict.fromkeys(path.resolve() for path in found))


def _is_python(path: Path) -> bool:
    return _written_in(path, (".py",), PYTHON_SHEBANG)


def _is_shell(path: Path) -> bool:
    return _written_in(path, (".sh", ".bash"), SHELL_SHEBANG)


def _written_in(path: Path, suffixes: tuple[str, ...], shebang: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return path.suffix in suffixes or bool(shebang.match(file.readline(200)))


def _syntax(node: Any) -> Any:
    """A syntax tree as plain values. The text of `ast.dump` differs between versions of Python."""
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _syntax(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _shell_words(script: Path) -> list[str]:
    """A script's tokens, without comments. Only a lexer can tell those from a quoted #."""
    from pygments.lexers.shell import BashLexer
    from pygments.token import Comment, Whitespace

    words = ["\n"]
    for _, kind, text in BashLexer().get_tokens_unprocessed(script.read_text("latin-1") + "\n"):
        if kind is Whitespace or (kind is Comment.Single and words[-1] in ("\n", " ")):
            before = words.pop() if words[-1] in ("\n", " ") else ""
            text = "\n" if "\n" in before + text else " "
        words += [text.rstrip(), "\n"] if kind is Comment.Hashbang else [text]
    return words
