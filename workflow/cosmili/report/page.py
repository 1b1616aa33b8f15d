"""report.html, one page that fetches nothing, and the files for a paper that it also holds."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from cosmili.report import account, glossary, grids, tables
from cosmili.report.account import Ingredient, MethodNote, Used
from cosmili.report.citations import bibliography
from cosmili.report.options import RESULTS
from cosmili.report.style import drawable
from cosmili.report.symbols import symbol

MEDIA = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv;charset=utf-8"}
UNFOLDED_OBSERVATIONS = 3  # if there are more, only the first is unfolded
MOST_SHOWN_CHARACTERS = 100_000  # a longer file can only be saved


class Shown(NamedTuple):
    """A figure."""

    image: Path | bytes
    caption: str
    heading: str = ""
    pdf: Path | None = None


@dataclass(frozen=True)
class Report:
    summary: Mapping[str, Any]
    methods: Mapping[str, MethodNote]  # with any that are not listed, but refined
    labels: Mapping[str, str]
    config: Mapping[str, Any]
    versions: Mapping[str, str]
    ingredients: Mapping[str, Ingredient] = field(default_factory=dict)
    used: Mapping[str, Sequence[Used]] = field(default_factory=dict)  # at some observations
    # What `auto` chose: in training, with the reasons, and otherwise.
    choices: Mapping[str, Sequence[Mapping[str, str]]] = field(default_factory=dict)
    resolved: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # By observation, or "" for the others, and then by name.
    figures: Mapping[str, Mapping[str, Shown]] = field(default_factory=dict)
    seen: Mapping[str, object] = field(default_factory=dict)  # the parts that each method sees
    pictures: Sequence[tuple[str, Shown]] = ()  # of maps, with their observations
    blinding: Sequence[str] = ()
    files_read: Sequence[str] = ()
    usage: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def texts(self) -> dict[str, str]:
        """The page and the other files, by their names."""
        observations = self.summary["observations"]
        phrases = account.paragraph(
            self.summary, self.ingredients.values(), self.methods, self.used
        )
        files = {
            "constraints.tex": tables.latex_table(observations, drawable(self.labels)),
            "constraints.csv": tables.csv_table(observations),
            "methods.tex": account.latex_paragraph(phrases),
            "references.bib": bibliography(work for each in phrases for work in each.citations),
        }
        return files | {"report.html": self._page(phrases, files)}

    def _page(self, phrases: list[account.Phrase], files: Mapping[str, str]) -> str:
        observations = self.summary["observations"]
        own_rows = (row for note in self.methods.values() for row in note.rows)
        rows = list(dict.fromkeys([*glossary.ROWS, *own_rows]))
        templates = Environment(
            loader=PackageLoader("cosmili.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.globals |= {"grids": grids, "tables": tables, "address": _data_address}
        templates.filters["thousands"] = "{:,}".format
        return templates.get_template("page.html").render(
            **vars(self),
            first=next(iter(observations.values())),
            overviews=self.figures.get("", {}),
            results_heading=RESULTS,
            unfolded=len(observations) if len(observations) <= UNFOLDED_OBSERVATIONS else 1,
            symbols={name: symbol(label, name) for name, label in self.labels.items()},
            chains={verdict: _chains(observations, verdict) for verdict in glossary.VERDICTS},
            tallies={
                name: Counter(result["verdict"] for result in results.values())
                for name, results in observations.items()
            },
            quoted={name: tables.to_quote(each) for name, each in observations.items()},
            test_rows=rows,
            verdict_meanings=glossary.VERDICTS,
            test_meanings=_meanings(observations, rows),
            simulations_used={m: account.simulations_text(each) for m, each in self.used.items()},
            phrases=phrases,
            sources=account.sources(self.summary, self.ingredients, self.methods),
            files=files,
            most_shown=MOST_SHOWN_CHARACTERS,
            config_text=yaml.dump(
                self.config, sort_keys=False, default_flow_style=None, allow_unicode=True
            ),
        )


def _chains(observations: tables.Observations, verdict: str) -> list[str]:
    return [
        f"{name}/{method}"
        for name, results in observations.items()
        for method, result in results.items()
        if result["verdict"] == verdict
    ]


def _meanings(
    observations: tables.Observations, rows: Sequence[glossary.ReportRow]
) -> dict[str, str]:
    """Of the tests that were made, by their titles."""
    made = {
        (test, key)
        for results in observations.values()
        for result in results.values()
        for test, figures in result["diagnostics"].items()
        for key in figures
    }
    found = {row.title: row.meaning for row in rows if row.meaning and (row.test, row.key) in made}
    tests = {test for test, _ in made}
    return found | dict(each for test, each in glossary.OTHER_TESTS.items() if test in tests)


def _data_address(content: Path | bytes | str, suffix: str) -> str:
    content = content.read_bytes() if isinstance(content, Path) else content
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
    return f"data:{MEDIA.get(suffix, 'application/octet-stream')};base64,{encoded}"
