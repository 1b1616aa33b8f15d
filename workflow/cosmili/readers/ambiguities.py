"""Tables that can be read in two ways, and so are refused."""

import re
from itertools import pairwise

from cosmili.core.errors import InputError
from cosmili.readers import cells
from cosmili.readers.cells import is_comment
from cosmili.readers.headers import WORD, YEAR, is_number

ONE_NUMBER = re.compile(r"([^,]* )?[-+−]?\d+(,\d+([eE][-+]?\d+)?)?( [^,]*)?")


def check_unnamed(
    text: dict[int, list[str]], faults: dict[int, str], rows: list[str], separator: str, where: str
) -> None:
    """Refuses a table without a header whose first row may be a header after all."""
    for index, (top, *rest) in text.items():
        if WORD.match(top) and rest and all(map(is_number, rest)):
            raise InputError(f"{faults[index]} If that line is a header, put # before it.")
    if separator != ",":
        return
    first, *later = (cells.split(row, separator) for row in rows[:2])
    counts = len(first) > 2 and first == list(map(str, range(len(first))))
    if counts and later and all("." in cell for cell in later[0]):
        raise InputError(
            f"{where} could be a header that numbers the columns. Put # before it, or if it is "
            "data, write 0.0 for its 0."
        )


def check_commas(rows: list[str], above: list[str], where: str, *, strict: bool) -> None:
    """Refuses rows such as 36,91 if the comma may be a decimal mark and not a separator.

    If `strict`, as where one column may be taken alone, something must speak for a separator.
    Otherwise it is enough that nothing speaks against one.
    """
    if not all(ONE_NUMBER.fullmatch(row.strip()) for row in rows):
        return
    doubtful = strict and len(rows) > 1 and not _evenly_spaced(rows)
    if above and "," in above[-1] and not YEAR.fullmatch(above[-1].split()[-1]):
        doubtful &= ", " in above[-1]  # as in a title, and unlike the rows
    else:
        doubtful |= any(re.search(r",0\d|-0,|\S\s+\S", row) for row in rows)
        doubtful |= bool(above) and not (is_comment(above[-1]) and " " in above[-1].strip("# "))
    if doubtful:
        raise InputError(
            f"{where}: the comma in '{rows[0].strip()}' could be part of a number. Write "
            "numbers without commas, or put names above the rows, as in a,b."
        )


def check_points(rows: list[str], where: str) -> None:
    """Refuses a column of 1.037 and 987 between semicolons, whose points may mark thousands."""
    for column in zip(*(cells.split(row, ";") for row in rows), strict=False):
        pointed = [cell for cell in column if "." in cell]
        whole = [int(cell) for cell in column if cell.isdecimal()]
        grouped = pointed and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed)
        if grouped and whole and max(whole) > 10 * min(map(float, pointed)):
            raise InputError(f"{where}: {cells.complaint(pointed[0])}")


def _evenly_spaced(rows: list[str]) -> bool:
    """Whether what stands before the commas numbers the rows or their bins."""
    firsts = [cells.to_number(row.partition(",")[0]) or 0 for row in rows]
    steps = {after - before for before, after in pairwise(firsts)}
    return len(steps) == 1 and min(steps) > 0
