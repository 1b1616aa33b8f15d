"""Where release 0.1.0 found other cells in a table, so that its results must not be used."""

from cosmili.readers import cells
from cosmili.readers.cells import is_comment
from cosmili.readers.headers import YEAR


def is_split_anew(rows: list[str]) -> bool:
    """Whether a row is like "10 0,35", which release 0.1.0 split at its comma."""
    spaced = [row.split() for row in rows if "," in row and "\t" not in row]
    return any("," not in word for words in spaced for word in words)


def was_row(above: list[str], separator: str, row: str) -> bool:
    """Whether a dated title has as many cells as a row, so that release 0.1.0 took it for one."""
    titles = [cells.trimmed(cells.split(text, separator)) for text in above if not is_comment(text)]
    width = len(cells.trimmed(cells.split(row, separator)))
    return any(len(title) == width and YEAR.fullmatch(title[-1]) for title in titles)
