"""What was done in this run, as a paragraph for a paper, with its citations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cosmili.report.citations import Work, works_of
from cosmili.report.glossary import ReportRow
from cosmili.report.tables import latex_text

SNAKEMAKE = "Mölder et al. 2021, doi:10.12688/f1000research.29032.2"
GETDIST = "Lewis 2019, arXiv:1910.13970"
# By their key in a result's diagnostics.
TESTS = {
    "calibration": (
        "simulation-based calibration, expected coverage and TARP on held-out simulations",
        (
            "Talts et al. 2018, arXiv:1804.06788",
            "Hermans et al. 2022, arXiv:2110.06581",
            "Lemos et al. 2023, arXiv:2302.03026",
        ),
    ),
    "local": (
        "a local classifier two-sample test",
        ("Linhart, Gramfort & Rodrigues 2023, arXiv:2306.03580",),
    ),
    "likelihood": ("a test of the likelihood against the simulator", ()),
    "theory": ("a test of the emulator against CAMB", ()),
    "fit": ("a posterior predictive test of the fit", ()),
    "agreement": ("a comparison between the methods", ()),
}
MOST_NAMED = 8


@dataclass(frozen=True)
class MethodNote:
    """What a method says of itself."""

    description: str
    citations: tuple[str, ...]
    uses_likelihood: bool
    settings: dict[str, Any]
    rows: tuple[ReportRow, ...] = ()
    starts_from: str | None = None


@dataclass(frozen=True)
class Ingredient:
    """A simulator or a statistic. The paragraph has its `sentence`, without the full stop."""

    sentence: str
    citations: tuple[str, ...]


class Used(NamedTuple):
    """The simulations that one chain rests on."""

    valid: int
    total: int


class Phrase(NamedTuple):
    text: str
    citations: tuple[str, ...] = ()
    end: str = "."

    @property
    def works(self) -> list[Work]:
        return works_of(self.citations)


def simulations_text(used: Sequence[Used]) -> str:
    """Of one method. The numbers are a range if they differ between observations."""

    def span(numbers: Iterable[int]) -> str:
        low, *_, high = sorted(2 * list(numbers))
        return f"{low:,}" + f" to {high:,}" * (high > low)

    if not any(each.total for each in used):
        return ""
    valid, count = map(span, zip(*used, strict=True))
    return f"{valid} valid simulations" + f" of {count}" * (valid != count)


def paragraph(
    summary: Mapping[str, Any],
    ingredients: Iterable[Ingredient],
    methods: Mapping[str, MethodNote],
    used: Mapping[str, Sequence[Used]],
) -> list[Phrase]:
    opening = f"We inferred the parameters with cosmili {summary['cosmili']}, a Snakemake workflow"
    phrases = [Phrase(opening, (SNAKEMAKE,))]
    phrases += [Phrase(each.sentence, each.citations) for each in ingredients]
    described: dict[str, str] = {}
    for label, note in methods.items():
        first = described.setdefault(note.description, label)
        does = note.description if first == label else f"works as {first} does"
        phrases.append(Phrase(f"The method {label} {does}", note.citations * (first == label)))
        if note.starts_from:
            phrases.append(Phrase(f"It starts from {note.starts_from}"))
        elif rests_on := simulations_text(used.get(label, ())):
            phrases.append(Phrase(f"It used {rests_on}"))
    phrases += _tests(summary["observations"])
    return [*phrases, Phrase("Contours and credible intervals were made with GetDist", (GETDIST,))]


def _tests(observations: Mapping[str, Mapping[str, Any]]) -> list[Phrase]:
    results = {
        f"{method} at {name}" if len(observations) > 1 else method: result
        for name, by_method in observations.items()
        for method, result in by_method.items()
    }
    made = [
        each
        for key, each in TESTS.items()
        if any(r["diagnostics"].get(key) for r in results.values())
    ]
    phrases = []
    for position, (test, citations) in enumerate(made, start=1):
        last = position == len(made)
        lead = "The tests included " if position == 1 else "and " * last
        phrases.append(Phrase(lead + test, citations, "." if last else ";"))
    for verdict, lead in (("warn", "gave a warning for"), ("fail", "were failed by")):
        if names := [name for name, result in results.items() if result["verdict"] == verdict]:
            whom = ", ".join(names) if len(names) <= MOST_NAMED else f"{len(names):,} chains"
            phrases.append(Phrase(f"The tests {lead} {whom}"))
    if all(result["verdict"] == "pass" for result in results.values()):
        phrases.append(Phrase("No test found a fault"))
    return phrases


def latex_paragraph(phrases: Iterable[Phrase]) -> str:
    lines = ["% It needs natbib, and references.bib."]
    for phrase in phrases:
        keys = ",".join(work.key for work in phrase.works)
        lines.append(latex_text(phrase.text) + rf" \citep{{{keys}}}" * bool(keys) + phrase.end)
    return "\n".join(lines) + "\n"


def sources(
    summary: Mapping[str, Any],
    ingredients: Mapping[str, Ingredient],
    methods: Mapping[str, MethodNote],
) -> list[tuple[str, list[Work]]]:
    """All that the paragraph cites, by what it is cited for."""
    cited = [(label, note.citations) for label, note in methods.items()]
    cited += [(name, each.citations) for name, each in ingredients.items()]
    of_tests = [work for phrase in _tests(summary["observations"]) for work in phrase.citations]
    cited += [("the tests", tuple(of_tests)), ("software", (SNAKEMAKE, GETDIST))]
    return [(name, works_of(citations)) for name, citations in cited if citations]
