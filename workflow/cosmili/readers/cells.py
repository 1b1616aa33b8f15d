"""Lines of text as cells, and cells as numbers."""

import csv
import re
import statistics
from collections.abc import Collection, Sequence

BLANK = " "  # as a separator, any run of blank space
WORDS = re.compile(r'"[^"]*"|[^\s"]+')
DECIMAL = r"[-+−]?(\d+\.?\d*|\.\d+)([eEdD][-+−]?\d+)?"
WITH_POINT = re.compile(r"[-+−]?\d*\.\d+([eEdD][-+−]?\d+)?")
WITH_COMMA = re.compile(r"[-+−]?\d*,\d+([eEdD][-+−]?\d+)?")
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
# A number with a unit, a sign or marks of its own, as opposed to a name such as 2011fe or a date.
DRESSED = re.compile(
    r"[^\w\s]{0,2}\s?(\d*[.,]\d+(?![.\d])|\d+(\s|%|°|['’]\d|[kKM]?\)?$)|\d+[eE][-+]?\d+\b)"
)


def is_comment(text: str) -> bool:
    return text.lstrip(' \t"').startswith("#")


def find_separator(rows: Sequence[str]) -> str:
    """The separator that most of these rows use. Tabs count as blank space."""
    return statistics.mode(map(_separator, rows)) if rows else BLANK


def _separator(text: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "0", text).strip()
    if mark := next((mark for mark in ";|" if mark in unquoted), None):
        return mark
    if "," not in unquoted or ("\t" in unquoted and not re.search(r",\s", unquoted)):
        return BLANK
    words = unquoted.split()
    numbers = [w for w in words if re.fullmatch(DECIMAL, w) or has_marks(w)]
    within_numbers = all(word in numbers for word in words if "," in word)
    return BLANK if within_numbers and len(numbers) > 1 else ","


def has_marks(word: str) -> bool:
    """Whether it is a number with a decimal comma, or with separators of thousands."""
    return bool(WITH_COMMA.fullmatch(word) or GROUPED.fullmatch(word))


def tabs_make_cells(rows: Sequence[str]) -> bool:
    """Whether each tab ends a cell, as from a spreadsheet, instead of lining up the columns."""
    if "\t" not in rows[0] or len({row.count("\t") for row in rows}) > 1:
        return False
    several = re.compile(rf"{DECIMAL}( +{DECIMAL})+")
    cells = (cell for row in rows for cell in split(row, "\t"))
    return not any(several.fullmatch(cell) and not GROUPED.fullmatch(cell) for cell in cells)


def split(text: str, separator: str) -> list[str]:
    if separator == BLANK:
        return [word.strip("\"'[]") for word in WORDS.findall(text) if word.strip("[]")]
    if separator == "|":
        text = re.sub(r"^\s*\|(.*)\|\s*$", r"\1", text)  # a table's frame
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(" \t\xa0\"'[]") for cell in cells]


def trimmed(cells: Sequence[str]) -> list[str]:
    """The cells without any empty ones at the end."""
    return list(cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)])


def to_number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        if cell.lower() == "n/a":
            return float("nan")
        # A typeset minus sign, or Fortran's exponent.
        plain = cell.replace("−", "-").lower().replace("d", "e")
        return float(plain) if re.fullmatch(DECIMAL, cell) else None


def to_numbers(cells: Collection[str]) -> dict[str, float | None]:
    """Each cell's value, or None. Only the whole table can tell whether 1,037 means 1.037."""
    numbers = {cell: to_number(cell) for cell in cells}
    commas = [cell for cell in cells if WITH_COMMA.fullmatch(cell)]
    if all(GROUPED.fullmatch(cell) for cell in commas):
        return numbers
    points = [cell for cell in cells if WITH_POINT.fullmatch(cell)]
    if points:
        return numbers | {cell: None for cell in points if GROUPED.fullmatch(cell)}
    return numbers | {cell: to_number(cell.replace(",", ".")) for cell in commas}


def complaint(cell: str) -> str:
    """Why a cell was not taken as a number."""
    if not cell:
        return "empty cell."
    if has_marks(cell):
        return (
            f"{cell!r} is not a plain number. Save the table with decimal points, and without "
            "separators of thousands."
        )
    hint = " Keep units and other marks out of the cells." if DRESSED.match(cell) else ""
    return f"{cell!r} is not a number.{hint}"
