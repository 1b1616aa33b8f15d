"""Citations, symbols and the column to quote."""

import pytest

from cosmili.methods.method import Method
from cosmili.methods.registry import METHODS
from cosmili.report.citations import bibliography, works_of
from cosmili.report.style import drawable
from cosmili.report.symbols import symbol
from cosmili.report.tables import to_quote


@pytest.mark.parametrize(
    ("citation", "expected"),
    [
        ("Eisenstein & Hu 1998", [("Eisenstein:1998", "1998", "")]),
        ("Brout et al., arXiv:2202.04077", [("Brout:2202.04077", "2022", "arXiv:2202.04077")]),
        (
            "Lewis, Challinor & Lasenby 2000, arXiv:astro-ph/9911177",
            [("Lewis:astro-ph/9911177", "2000", "arXiv:astro-ph/9911177")],
        ),
        (
            "DESI 2025, arXiv:2503.14738 and 2503.14739",
            [(f"DESI:2503.1473{i}", "2025", f"arXiv:2503.1473{i}") for i in (8, 9)],
        ),
        (
            "Del Moral, Doucet & Jasra 2006, J. B 68, 411",
            [("DelMoral:2006", "2006", "J. B 68, 411")],
        ),
        ("sbi_lens, github.com/a/sbi_lens", [("sbilens", "", "github.com/a/sbi_lens")]),
    ],
)
def test_a_citation_is_taken_apart_once(citation, expected):
    assert [(work.key, work.year, work.where) for work in works_of([citation] * 2)] == expected


def test_an_entry_has_its_authors_in_ascii():
    entries = bibliography(["Stölzner et al. 2025", "Deistler, Gonçalves & Macke 2022"])
    assert r"author = {{St{\"{o}}lzner} and others}" in entries
    assert r"author = {{Deistler} and {Gon{\c{c}}alves} and {Macke}}" in entries


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (r"\sigma_8", "<i>σ</i><sub>8</sub>"),
        (r"\Omega_{\rm b} h^2", "Ω<sub>b</sub><i>h</i><sup>2</sup>"),
        (r"\log_{10} T_\mathrm{AGN}", "log\u2009<sub>10</sub><i>T</i><sub>AGN</sub>"),
        (r"\mathrm{<b>\_}", "&lt;b&gt;_"),
        *((label, "name") for label in (r"\frac{a}{b}", "a_{b", "a}b", "a^", "{" * 5000)),
    ],
    ids=range(9),
)
def test_a_label_becomes_a_symbol_or_else_the_name(label, expected):
    assert symbol(label, "name") == expected


def test_a_label_that_would_break_a_latex_table_gives_way_to_the_name():
    labels = {"a": "x & y", "b": "x#", "c": r"5\%"}
    assert drawable(labels) == {"a": "a", "b": "b", "c": r"5\%"}


def test_neither_a_failed_chain_nor_a_handful_of_draws_is_to_be_quoted():
    def result(verdict, ess=1000):
        return {"verdict": verdict, "diagnostics": {"sampler": {"ess": ess}}}

    poor = {"failed": result("fail"), "few": result("pass", 10)}
    assert to_quote(poor) is None
    assert to_quote(poor | {"warned": result("warn"), "sound": result("pass")}) == "sound"


def test_every_method_describes_itself():
    assert Method.description not in {method.description for method in METHODS.values()}
