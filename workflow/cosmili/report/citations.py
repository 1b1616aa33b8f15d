"""Citations as links and as BibTeX.

One is written `Authors Year, where`. The last is an arXiv number or several, a DOI, an address or a
journal's page. An entry holds just that, so it has no title.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from cosmili.report.tables import latex_text

CITATION = re.compile(
    r"(?P<authors>.+?)(?: (?P<year>\d{4}))?"
    r"(?:, (?P<where>(?(year).+|(?:arXiv:|doi:|github\.com/).+)))?"
)
EPRINT = re.compile(r"(?:[a-z-]+/)?(\d\d)\d\d\.?\d{3,5}")
ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}


class Work(NamedTuple):
    authors: str
    year: str = ""
    where: str = ""

    @property
    def short(self) -> str:
        return f"{self.authors} {self.year}".strip()

    @property
    def eprint(self) -> str:
        return self.where.removeprefix("arXiv:") if self.where.startswith("arXiv:") else ""

    @property
    def address(self) -> str:
        if self.eprint:
            return f"https://arxiv.org/abs/{self.eprint}"
        if self.where.startswith("doi:"):
            return f"https://doi.org/{self.where.removeprefix('doi:')}"
        return f"https://{self.where}" if self.where.startswith("github.com/") else ""

    @property
    def key(self) -> str:
        """The same in every analysis, so that several files of references can be joined."""
        first = re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFD", self._names[0]))
        return f"{first}:{self.eprint or self.year}".rstrip(":")

    @property
    def bibtex(self) -> str:
        names = [name if name == "others" else f"{{{_latex(name)}}}" for name in self._names]
        fields = {
            "author": " and ".join(names),
            "year": self.year,
            "eprint": self.eprint,
            "archivePrefix": "arXiv" * bool(self.eprint),
            "doi": self.where.removeprefix("doi:") * self.where.startswith("doi:"),
            "howpublished": _latex(self.where),  # the only one that every style prints
        }
        lines = [f"  {name} = {{{value}}}" for name, value in fields.items() if value]
        return ",\n".join([f"@misc{{{self.key}", *lines]) + "\n}\n"

    @property
    def _names(self) -> list[str]:
        return re.split(r", | & ", self.authors.replace(" et al.", ", others"))


def works_of(citations: Iterable[str]) -> list[Work]:
    """Each once. A preprint that is cited without a year has that of its number."""
    found: dict[str, Work] = {}
    for citation in citations:
        parts = CITATION.fullmatch(" ".join(citation.split()))
        assert parts
        authors, year, where = (parts[name] or "" for name in Work._fields)
        eprints = EPRINT.finditer(where) if where.startswith("arXiv:") else ()
        works = [Work(authors, year or _year(each[1]), f"arXiv:{each[0]}") for each in eprints]
        for work in works or [Work(authors, year, where)]:
            found.setdefault(work.key, work)
    return list(found.values())


def bibliography(citations: Iterable[str]) -> str:
    return "\n".join(work.bibtex for work in works_of(citations))


def _year(digits: str) -> str:
    return ("19" if digits > "90" else "20") + digits


def _latex(text: str) -> str:
    """BibTeX sorts only by ASCII, and counts even the braces that are escaped."""
    escaped = latex_text(unicodedata.normalize("NFD", text))
    escaped = escaped.replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")
    accented = f"([A-Za-z])([{''.join(ACCENTS)}])"
    escaped = re.sub(accented, lambda found: rf"{{\{ACCENTS[found[2]]}{{{found[1]}}}}}", escaped)
    return unicodedata.normalize("NFC", escaped)
