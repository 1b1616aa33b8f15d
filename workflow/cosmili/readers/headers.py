"""Where a table's rows begin, and which of the lines above them names its columns."""

import re
from collections.abc import Sequence
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.readers.cells import (
    BLANK,
    find_separator,
    has_marks,
    is_comment,
    split,
    to_number,
    trimmed,
)

WORD = re.compile(r"(?<!\S)(?!(?:NA|NULL|None|null)$)[^\d\s.,+−-]")
RULE = re.compile(r"[-=_+|:,;\s]*[-=_]{3}[-=_+|:,;\s]*")
UNIT = re.compile(r"[-–]*|\(.*\)|mag|deg|arcmin|[mu]?K|[kMG]pc(/h)?|h/Mpc|km/s|none|units?")
YEAR = re.compile(r"(19|20)\d\d")
PROSE = {
    *("the", "of", "by", "for", "from", "with", "and", "are", "is", "here"),
    *("in", "to", "at", "on", "per", "vs", "vs.", "versus", "against"),
}
# What surrounds the names in "columns: 1:z 2:mu [mag]".
DECORATION = re.compile(r"^\s*(%|//|!|\w+( \w+)?:\s)|(?<!\S)(\d+[:.)]|\[[^]]*\]|\([^)]*\))")
# CosmoMC's supernova tables, some of which name more columns than they fill.
COSMOMC = ["name", "zcmb", "zhel", "dz", "mb", "dmb"]


def is_number(cell: str) -> bool:
    """Whether it is a number, even one with a decimal comma or separators of thousands."""
    return to_number(cell) is not None or has_marks(cell)


def first_row(rows: Sequence[list[str]]) -> int | None:
    """The index of the first row that is neither a title nor a heading."""
    numeric = [cells for cells in rows if any(map(is_number, cells))]
    if not numeric:
        return None
    typical = numeric[len(numeric) // 2]
    alike = [cells for cells in numeric if len(cells) == len(typical)]
    shares = [sum(map(is_number, column)) / len(alike) for column in zip(*alike, strict=True)]
    columns = [column for column, share in enumerate(shares) if share >= 0.5]
    found = (i for i, cells in enumerate(rows) if not _is_heading(cells, columns, typical))
    return next(found, rows.index(typical))


def _is_heading(cells: list[str], columns: list[int], typical: list[str]) -> bool:
    """Whether it has mostly words where the other rows have numbers.

    One such word is not enough: a mistyped first row must be reported, not skipped.
    """
    if RULE.fullmatch("".join(cells)) or cells == ["", *map(str, range(len(cells) - 1))]:
        return True  # the second is how pandas heads columns that have no names
    if len(cells) > 1 and all(map(UNIT.fullmatch, cells)):
        return True
    fits = len(cells) == len(typical) or len(trimmed(cells)) == len(trimmed(typical))
    telling = [cells[c] for c in columns if c < len(cells)] if fits else cells
    if fits and not any(telling):
        return True  # a title, which a spreadsheet has filled up with empty cells
    numbers = sum(map(is_number, telling))
    if numbers == 1 and YEAR.fullmatch(trimmed(cells)[-1]) and _words(cells) > _words(typical) + 1:
        return True  # a dated title, over rows that start with names
    words = _words(telling)
    return words > numbers or (not fits and words == numbers)


def _words(cells: list[str]) -> int:
    return sum(len(WORD.findall(cell)) for cell in cells if not is_number(cell))


def find_header(
    above: Sequence[str], separator: str, width: int, path: Path
) -> tuple[list[str], bool]:
    """The names of the columns, or none, and whether release 0.1.0 may have found others.

    That release took the cells of the nearest line that has one for each column.
    """
    candidates, nearest = [], None
    for line in reversed(above):
        text = re.sub(r'^\s*("?)#[# ]*', r"\1", line)
        own = separator if text == line and separator != "\t" else find_separator([text])
        plain = trimmed(split(text, own))
        nearest = nearest or (plain if len(plain) == width else None)
        forms = _readings(text, plain, separator, width, adjacent=line is above[-1])
        names = next((form for form in forms if len(form) == width), None)
        if names and not (RULE.fullmatch(text) or PROSE.intersection(names)):
            # A line of units, or a remark, may stand between the names and the rows.
            units = 2 * sum(bool(UNIT.fullmatch(name)) for name in names) > width
            candidates.append((units, separator != BLANK and separator not in text, names, line))
    if not candidates:
        return [], bool(nearest)
    best = min(each[:2] for each in candidates)
    (header, line), *rivals = (each[2:] for each in candidates if each[:2] == best)
    for names, other in rivals if is_comment(line) else ():
        if any(name in header and header[i] != name for i, name in enumerate(names)):
            raise InputError(
                f"{path}: both '{other.strip()}' and '{line.strip()}' could name the columns. "
                "Remove or reword the one that does not."
            )
    return header, header != (nearest or [])


def _readings(
    text: str, plain: list[str], separator: str, width: int, *, adjacent: bool
) -> list[list[str]]:
    """The ways in which a line may name the columns, the likeliest first."""
    if separator != BLANK and separator in text:
        # Empty columns at the end may have names, and others may have none.
        cells = split(text, separator)[:width]
        return [cells, plain] if 2 * sum(map(bool, cells)) >= width else [plain]
    if not adjacent:
        return [plain]
    bare = split(DECORATION.sub(" ", text), BLANK)
    forms = [bare, plain] if len(bare) > 1 and find_separator([text]) == BLANK else [plain]
    return [*forms, plain[:width]] if plain[: len(COSMOMC)] == COSMOMC else forms
