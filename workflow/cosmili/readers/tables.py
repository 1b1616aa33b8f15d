"""Text tables as people save them: any separator, comments, titles and empty rows."""

import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers import cells
from cosmili.readers.ambiguities import check_commas, check_points, check_unnamed
from cosmili.readers.former import is_split_anew, was_row
from cosmili.readers.headers import find_header, first_row, is_number

SPREADSHEET_ERROR = re.compile(r"#([Nn]/[Aa]\b|(DIV/0|NUM|NULL|REF|VALUE)!|NAME\?|##+(?=[,;\t]))")
SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)
SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Table:
    """Every column, as it stands in the file."""

    values: Array  # (rows, columns), with NaN for a cell that is no number
    header: list[str]  # one name per column, or none
    # For each column with such a cell: the message on the first one, and all the column's cells.
    faults: dict[int, str] = field(default_factory=dict)
    text: dict[int, list[str]] = field(default_factory=dict)
    # Whether release 0.1.0 may have found other names, or split the rows otherwise.
    new_header: bool = False
    new_cells: bool = False

    def column(self, index: int) -> Array:
        if index in self.faults:
            raise InputError(self.faults[index])
        return self.values[:, index]

    @property
    def empty(self) -> list[int]:
        return [index for index, column in self.text.items() if not any(column)]

    @property
    def labels(self) -> list[int]:
        """The columns that are empty or hold names, rather than numbers with some fault."""
        return [
            index
            for index, column in self.text.items()
            if not any(is_number(cell) or cells.DRESSED.match(cell) for cell in column)
        ]

    def without(self, columns: Sequence[int]) -> "Table":
        """The table without these columns. The others must hold numbers alone."""
        if faulty := [index for index in self.faults if index not in columns]:
            raise InputError(self.faults[faulty[0]])
        if not columns:
            return self
        header = [name for index, name in enumerate(self.header) if index not in columns]
        values = np.delete(self.values, columns, axis=1)
        return replace(self, values=values, header=header, faults={}, text={})


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_table(path: Path, *, text_columns: bool = False) -> Table:
    """The rows of a file, below any title and header.

    With `text_columns`, a cell that is no number is an error only once its column is taken.
    """
    # A spreadsheet's errors, such as #N/A, would otherwise be taken for comments.
    lines = SPREADSHEET_ERROR.sub("nan", read_text(path)).splitlines()
    sample = dict(islice(_rows(lines, 0), SAMPLED_ROWS))
    # A title or a footnote may hold any punctuation.
    separator = cells.find_separator([*sample.values()][::-1][:9])
    first = first_row([cells.split(text, separator) for text in sample.values()])
    if first is None:
        raise InputError(f"{path} holds no rows of numbers.")
    start, rows = [*sample][first], [*sample.values()][first:]
    above = [text for text in lines[:start] if re.search(r"[^\s#,;|\"]", text)]
    above = [text if cells.is_comment(text) else text.partition("#")[0] for text in above]
    if separator == cells.BLANK and above and _commas_match(above[-1], rows[0]):
        separator, new_cells = ",", True
    else:
        new_cells = separator == cells.BLANK and is_split_anew(rows)
    if separator == cells.BLANK and _has_tabbed_cells(lines, start, rows, above, path):
        separator = "\t"
        new_cells = any(cells.split(row, cells.BLANK) != _filled(row, "\t") for row in rows)
    table = _plain(lines[start:], separator) or _by_cell(dict(_rows(lines, start)), separator, path)
    if separator == "\t":
        table, above = _without_alignment(table, above, path)
    header, new_header = find_header(above, separator, table.values.shape[1], path)
    if not header and (names := _names_after_index(table, above, separator, path)):
        header, new_header = ["", *names], True
    new_cells |= table.new_cells or (bool(table.text) and was_row(above, separator, rows[0]))
    table = replace(table, header=header, new_header=new_header, new_cells=new_cells)
    where = f"{path}, line {start + 1}"
    if separator == ",":
        check_commas(rows, above, where, strict=text_columns)
    if separator == ";":
        check_points(rows, where)
    if not header:
        check_unnamed(table.text, table.faults, rows, separator, where)
    return table if text_columns else table.without(table.empty)


def _rows(lines: list[str], start: int) -> Iterator[tuple[int, str]]:
    """The index and text of each line that holds more than separators and a comment."""
    for index, line in enumerate(islice(lines, start, None), start):
        text = line.partition("#")[0]
        if text.strip(" \t\xa0,;|\"'[]`"):
            yield index, text


def _filled(row: str, separator: str) -> list[str]:
    return list(filter(None, cells.split(row, separator)))


def _commas_match(header: str, row: str) -> bool:
    """Whether both have as many commas, as the header "a,b,c" and the row "1,2 500,3" do."""
    return len(header.strip("# ").split()) == 1 and header.count(",") == row.count(",") > 0


def _has_tabbed_cells(
    lines: list[str], start: int, rows: list[str], above: list[str], path: Path
) -> bool:
    if not cells.tabs_make_cells(rows):
        return False
    # Rows like "a 1<tab>2" have three cells if there are three names.
    by_blanks, by_tabs = (len(cells.split(rows[0], mark)) for mark in (cells.BLANK, "\t"))
    named = by_blanks > by_tabs and find_header(above[-1:], cells.BLANK, by_blanks, path)[0]
    if named and above[-1].count("\t") != rows[0].count("\t"):
        return False
    return len({text.count("\t") for _, text in _rows(lines, start)}) == 1


def _names_after_index(table: Table, above: list[str], separator: str, path: Path) -> list[str]:
    """The header of a table from R or pandas, whose column of row numbers has no name."""
    rows, width = table.values.shape
    counts = any(np.array_equal(table.values[:, 0], np.arange(rows) + first) for first in (0, 1))
    if not (counts and rows > 1 and above) or cells.is_comment(above[-1]):
        return []
    return find_header(above[-1:], separator, width - 1, path)[0]


def _plain(lines: list[str], separator: str) -> Table | None:
    """The table read quickly, or None unless it is nothing but numbers, as large tables are."""
    with suppress(ValueError):
        delimiter = None if separator == cells.BLANK else separator
        return Table(np.loadtxt(lines, delimiter=delimiter, ndmin=2), [])
    return None


def _by_cell(texts: dict[int, str], separator: str, path: Path) -> Table:
    rows = {index + 1: cells.split(text, separator) for index, text in texts.items()}
    if len(set(map(len, rows.values()))) > 1:
        rows = {line: cells.trimmed(row) for line, row in rows.items()}
    usual = statistics.mode(map(len, rows.values()))
    for line, row in rows.items():
        if len(row) != usual:
            raise InputError(
                f"{path}, line {line} has {len(row)} cells, unlike the other rows. Fill any that "
                "is missing, and put # before a remark."
            )
    line, last = next(reversed(rows.items()))
    if word := next((cell for cell in last if SUMMARY.fullmatch(cell)), None):
        others = [row[last.index(word)] for row in rows.values()][:-1]
        if word.lower().startswith(("total", "grand")) or all(map(is_number, others)):
            raise InputError(f"{path}, line {line}: '{word}' sums up the rows. Put # before it.")
    width = max(len(cells.trimmed(row)) for row in rows.values())
    numbers = cells.to_numbers({cell for row in rows.values() for cell in row})
    values = np.array([[numbers[cell] for cell in row[:width]] for row in rows.values()], float)
    faults, text = {}, {}
    for index in np.flatnonzero(np.isnan(values).any(axis=0)).tolist():
        bad = next((line for line, row in rows.items() if numbers[row[index]] is None), None)
        if bad:
            faults[index] = f"{path}, line {bad}: {cells.complaint(rows[bad][index])}"
            text[index] = [row[index] for row in rows.values()]
    # Release 0.1.0 knew no decimal commas in these two cases.
    unknown = separator == "," or bool(re.search(r"\d\.\d", texts[max(texts)]))
    new_cells = unknown and any(
        "," in cell and value is not None for cell, value in numbers.items()
    )
    return Table(values, [], faults, text, new_cells=new_cells)


def _without_alignment(table: Table, above: list[str], path: Path) -> tuple[Table, list[str]]:
    """The table without the empty, unnamed columns made by tabs that only align the cells."""
    width = table.values.shape[1]
    header, _ = find_header([text for text in above if "\t" in text], "\t", width, path)
    kept = [i for i in range(width) if i not in table.empty or (header and header[i])]
    if len(kept) == width:
        return table, above
    closed = replace(
        table,
        values=table.values[:, kept],
        faults={kept.index(i): fault for i, fault in table.faults.items() if i in kept},
        text={kept.index(i): column for i, column in table.text.items() if i in kept},
    )
    return closed, ["\t".join(header[i] for i in kept)] if header else above
