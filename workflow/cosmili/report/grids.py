"""The page's tables, as rows of text, in pieces that fit a page."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from cosmili.report import tables
from cosmili.report.glossary import ReportRow

# In characters: what fits across a page beside the titles, and what a column's name and gap take.
PAGE_WIDTH, NAME_WIDTH, GAP = 96, 16, 3
Results = Mapping[str, Mapping[str, Any]]  # of one observation, by method


class Row(NamedTuple):
    title: str
    cells: list[str]
    name: str = ""  # of the parameter, if the title is its symbol


class Grid(NamedTuple):
    columns: list[str]
    rows: list[Row]

    @property
    def pieces(self) -> list["Grid"]:
        """With as equal numbers of columns as they can have."""
        needed = sum(
            GAP + max([min(len(name), NAME_WIDTH), *(_length(row.cells[i]) for row in self.rows)])
            for i, name in enumerate(self.columns)
        )
        width = math.ceil(len(self.columns) / math.ceil(needed / PAGE_WIDTH))
        parts = [slice(start, start + width) for start in range(0, len(self.columns), width)]
        return [
            Grid(self.columns[part], [row._replace(cells=row.cells[part]) for row in self.rows])
            for part in parts
        ]


def number(value: float | None, form: str = "%.2g") -> str:
    return "" if value is None else _with_minus(form % value)


def _with_minus(text: str) -> str:
    """A line may break at a hyphen."""
    return text.replace("-", "−")


def _length(cell: str) -> int:
    return len(cell.striptags() if isinstance(cell, Markup) else cell)


def badge(verdict: str) -> Markup:
    return Markup('<span class="badge {0}">{0}</span>').format(verdict)


def constraints(results: Results, symbols: Mapping[str, str]) -> Grid:
    """A column for each method, and then any best fit and the truth."""
    every, names = list(results.values()), tables.parameter_names(results)
    fitted = {m: r["best_fit"] for m, r in results.items() if "parameters" in r.get("best_fit", {})}
    points = {
        "best fit" + f" of {method}" * (len(fitted) > 1): best["parameters"]
        for method, best in fitted.items()
    }
    known = {name: c["truth"] for name, c in every[0]["constraints"].items() if "truth" in c}
    points |= {"truth": known} if known else {}
    blank = [""] * len(points)
    rows = [Row("verdict", [*(badge(result["verdict"]) for result in every), *blank])]
    for name in names:
        cells = [_with_minus(tables.cell(result, name)) for result in every]
        cells += [number(point.get(name), "%.5g") for point in points.values()]
        rows.append(Row(symbols[name], cells, name))
    if merit := every[0].get("figure_of_merit"):
        title = Markup("figure of merit in {} and {}").format(
            *map(symbols.get, merit["parameters"])
        )
        rows.append(Row(title, [*map(tables.merit, every), *blank]))
    return Grid([*results, *points], rows)


def tests(results: Results, rows: Iterable[ReportRow]) -> Grid:
    """Those that were made."""
    made = []
    for row in rows:
        values = [r["diagnostics"].get(row.test, {}).get(row.key) for r in results.values()]
        if any(value is not None for value in values):
            made.append(Row(row.title, [number(value, row.form) for value in values]))
    return Grid(list(results), made)


def calibration(parameters: Results, symbols: Mapping[str, str]) -> Grid:
    columns = {
        "bias, σ": ("bias", "%+.2f"),
        "width over true scatter": ("width_ratio", "%.2f"),
        "p of the ranks": ("p_value", "%.2g"),
        "width over the prior's": ("width_over_prior", "%.2g"),
    }
    rows = [
        Row(symbols.get(name, name), [number(found.get(k), f) for k, f in columns.values()], name)
        for name, found in parameters.items()
    ]
    return Grid(list(columns), rows)


def usage(by_rule: Mapping[str, Mapping[str, float]]) -> Grid:
    columns = {
        "jobs": ("jobs", "%d"),
        "wall time, s": ("wall_seconds", "%.1f"),
        "CPU time, s": ("cpu_seconds", "%.1f"),
        "peak memory, MB": ("peak_mb", "%.0f"),
    }
    rows = [
        Row(rule, [number(used[key], form) for key, form in columns.values()])
        for rule, used in by_rule.items()
    ]
    return Grid(list(columns), rows)


def settings(
    given: Mapping[str, Any], choices: Sequence[Mapping[str, str]], resolved: Mapping[str, str]
) -> dict[str, str]:
    """Each setting as text, with what `auto` became where that is known."""
    chosen, found = (
        {each["setting"]: each["choice"] for each in choices} | dict(resolved),
        dict[str, str](),
    )
    if "architecture" in chosen:  # the guide is chosen with it, and is part of its name
        chosen["guide"] = str("guided" in chosen["architecture"]).lower()
    for name, value in (dict.fromkeys(resolved, "auto") | dict(given)).items():
        if isinstance(value, Mapping):
            found |= {f"{name}.{key}": text for key, text in settings(value, (), {}).items()}
        elif value == "auto" and name in chosen:
            found[name] = f"auto → {chosen[name]}"
        elif isinstance(value, list):
            found[name] = ", ".join(map(str, value))
        else:
            found[name] = str(value).lower() if isinstance(value, bool) else str(value)
    return found
