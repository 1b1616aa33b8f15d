"""The page in a browser, from made-up summaries."""

import base64
import io
import re

import pytest
from PIL import Image

from browser import CONSTRAINTS, chromium
from cosmili.methods.registry import METHODS
from cosmili.report.account import Ingredient, MethodNote, Used
from cosmili.report.options import RESULTS
from cosmili.report.page import Report, Shown

ODD = r'</pre><b>"50% & $x_1#{\input'
LONG = "a_name_that_goes_on_" * 4  # as long as a config allows
LABELS = {"Omega_m": r"\Omega_m", "A_s": r"A_\mathrm{s}", "m_nu": r"\sum m_\nu", LONG: ODD}
EIGHT = ["npe", "nle", "nre", "fmpe", "abc", "npe-is", "exact", LONG]
REASON = f"The posterior is piled against a limit of {LONG}. {ODD}"
CASES = {
    "warn": (["data"], ["npe", "nle"]),
    "observations": ([f"mock{i}" for i in range(30)], ["npe", "exact"]),
    "methods": (["data", LONG], EIGHT),
}
# The text that is out of sight, reaches beyond the window, or is squeezed into a sliver.
FAULTS = """[...document.querySelectorAll("main :is(td, th, p, li, pre, img, h2, h3, dd), h1")]
  .filter(e => (e.textContent || e.src) && !e.closest("thead, .files"))
  .filter(e => {
    const box = e.getBoundingClientRect();
    return !e.checkVisibility() || box.left < 0 || box.right > document.documentElement.clientWidth
      || e.scrollWidth > e.clientWidth + 1 || (e.matches("td, th") && box.height > 160);
  }).map(e => e.outerHTML.slice(0, 100))"""


def result(method, shift):
    """No two have the same numbers. npe warns, and nle fails."""
    verdict = {"npe": "warn", "nle": "fail"}.get(method, "pass")
    constraints = {
        "Omega_m": {"mean": 0.3 + shift / 1000, "sd": 0.012, "truth": 0.31},
        "A_s": {"mean": 2.1e-9, "sd": 1e-10, "hpd_68": [1.98e-9, 2.17e-9], "truth": 2e-9},
        "m_nu": {"mean": 0.05, "sd": 0.04, "upper_95": 0.123, "at_physical_bound": True},
        LONG: {"mean": -12345.678, "sd": 0.02},
    }
    best = {"parameters": dict.fromkeys(LABELS, 0.30125), "log_likelihood": -7, "values": 20}
    return {
        "verdict": verdict,
        "reasons": [REASON] * (verdict != "pass"),
        "constraints": constraints,
        "diagnostics": {
            "sampler": {"ess": 900 + shift},
            "fit": {"p_value": 0.4},
            "agreement": {} if method == "exact" else {"reference": "exact"},
        },
        "figure_of_merit": {"parameters": ["Omega_m", "A_s"], "value": 1234.0},
    } | ({"best_fit": best | {"chi_square": 18.25}} if method == "exact" else {})


def report(observations, methods, folder):
    Image.new("RGB", (1500, 400), "teal").save(picture := io.BytesIO(), "png")
    (folder / "figure.pdf").write_bytes(b"%PDF of a triangle")
    triangle = Shown(picture.getvalue(), ODD, RESULTS, folder / "figure.pdf")
    kinds = {label: METHODS.get(label, METHODS["npe"]) for label in methods}
    settings = {"architecture": "auto", "compression": f"{LONG}.py:{ODD}"}
    failures = {"failed": 20, "commonest_errors": {ODD + LONG: 20}, "outside_prior": 0}
    return Report(
        summary={
            "name": LONG,
            "cosmili": "1.0",
            "simulations": {"count": 1000, **failures},
            "observations": {
                name: {method: result(method, 8 * i + j) for j, method in enumerate(methods)}
                for i, name in enumerate(observations)
            },
        },
        methods={
            label: MethodNote(kind.description, kind.citations, kind.needs_likelihood, settings)
            for label, kind in kinds.items()
        },
        labels=LABELS,
        config={"seed": 1, "plots": {"overlay": {ODD: LONG}}},
        versions={"cosmili": "1.0"},
        ingredients={"the simulator": Ingredient(f"It is {ODD}", (f"{ODD} 2020, {ODD}",))},
        used={"npe": [Used(980, 1000)], "nle": [Used(700, 800), Used(800, 800)]},
        choices={"npe": [{"setting": "architecture", "choice": "maf", "reason": ODD}]},
        figures={name: {"triangle": triangle} for name in observations[:24]}
        | {"": {"design": Shown(triangle.image, ODD, "Simulations and training")}},
        files_read=[f"{LONG}.txt (plots.overlay.{ODD})"],
        usage={"train": {"jobs": 2, "wall_seconds": 1e5, "cpu_seconds": 1e6, "peak_mb": 1e5}},
    )


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    found = {case: tmp_path_factory.mktemp(case) for case in CASES}
    for case, folder in found.items():
        for name, text in report(*CASES[case], folder).texts().items():
            (folder / name).write_text(text, encoding="utf-8")
    return found


@pytest.fixture(scope="module")
def page(folders, tmp_path_factory, needs):
    with chromium(tmp_path_factory.mktemp("profile"), needs) as browser:
        yield lambda case, *view: browser.open(folders[case] / "report.html", *view)


@pytest.mark.parametrize("case", CASES)
def test_nothing_is_hidden_or_cut_off_at_any_width_or_in_print(page, case):
    for width in (390, 720, 1280):
        shown = page(case, width)
        assert shown.value(FAULTS)  # since much is folded
        shown.value("document.querySelector('#unfold').click()")
        assert shown.value(FAULTS) == []
        assert shown.value("document.documentElement.scrollWidth") <= width
        named = shown.each(
            ".constraints tbody tr:first-child td:not(:empty)",
            "e.closest('table').tHead.checkVisibility()"
            "|| getComputedStyle(e, '::before').content.includes(e.dataset.column)",
        )
        assert named == [True] * len(CASES[case][0]) * len(CASES[case][1])
    shown = page(case, 700, "print", "dark")  # the width of A4 within its margins
    assert shown.value(FAULTS) == []
    assert shown.each("body", "getComputedStyle(e).color") == ["rgb(28, 28, 28)"]


def test_thirty_observations_fold_and_every_link_unfolds_its_target(page):
    shown = page("observations")
    assert shown.value("document.documentElement.scrollHeight") < 5000
    assert shown.each("#results-30 summary", "e.innerText.trim()") == ["mock29 1 pass 1 warn"]
    reached = shown.each(
        "nav a, #results-1 a[href^='#']",
        "(e.click(), (t => t.open && t.checkVisibility() && t.getBoundingClientRect().top < 800)"
        "(document.querySelector(e.hash)))",
    )
    assert reached == [True] * 10


def test_each_number_stands_under_its_own_method(page):
    shown = page("methods")
    columns = shown.value(CONSTRAINTS)[LONG]
    assert [columns[method]["Omega_m"] for method in EIGHT] == [
        f"{0.308 + j / 1000:.3f} ± 0.012" for j in range(8)
    ]
    assert [columns[m]["verdict"] for m in EIGHT] == ["warn", "fail", *["pass"] * 6]
    assert columns["exact"]["m_nu"] == "< 0.123 (95%)"
    assert (columns["best fit"]["Omega_m"], columns["truth"]["Omega_m"]) == ("0.30125", "0.31")
    assert "χ² = 18.2 for 20 data values" in shown.each(".fit")[0]
    assert shown.each(".advice strong") == ["Quote exact."] * 2
    assert shown.each(".symbol", "e.innerHTML")[0] == "Ω<sub><i>m</i></sub>"


def test_a_referee_is_told_what_was_done_and_what_it_means(page):
    shown = page("warn")
    text = " ".join(shown.value("document.body.textContent").split())
    for expected in (
        "Quote npe.",
        "Read its warning first.",
        "should not be published: data/nle.",
        "It used 980 valid simulations of 1,000.",
        "It used 700 to 800 valid simulations of 800.",
        "architecture: auto → maf",
        "The tests gave a warning for npe. The tests were failed by nle.",
    ):
        assert expected in text
    assert "goodness of fit, p" in shown.each("dt")
    assert "L-C2ST" not in text
    assert "Linhart" not in text


def test_the_users_text_stays_text_and_nothing_is_fetched(page):
    shown = page("methods")
    assert shown.each("b") == []
    for selector in (".reasons li", "#simulations code", "#data li", "figcaption", "#sources li"):
        assert any(ODD in text for text in shown.each(selector)), selector
    assert shown.each("img", "e.alt")[0] == f"data: {ODD}"
    asked = [event["request"]["url"] for event in shown.heard("Network.requestWillBeSent")]
    assert [url.rpartition("/")[2] for url in asked if url[:5] != "data:"] == ["report.html"]


def test_the_files_can_be_saved_and_copied(page, folders):
    shown = page("warn")
    saved = dict(shown.each("a[download]", "[e.download, e.href.split(',')[1]]"))
    assert base64.b64decode(saved.pop("data-triangle.pdf")) == b"%PDF of a triangle"
    assert [*saved] == ["constraints.tex", "constraints.csv", "methods.tex", "references.bib"]
    files = [(folders["warn"] / name).read_bytes() for name in saved]
    assert list(map(base64.b64decode, saved.values())) == files
    shown.value("copied = []; navigator.clipboard.writeText = async text => copied.push(text)")
    shown.each(".copy", "e.click()")
    assert shown.value("copied") == [each.decode() for each in files]


def test_the_theme_follows_the_system_and_its_button(page):
    shown, colour = page("warn", 1280, "screen", "dark"), "getComputedStyle(e).backgroundColor"
    assert shown.each("body", colour) == ["rgb(23, 25, 28)"]
    shown.each("#theme", "e.click()")
    assert shown.each("body", colour) == ["rgb(255, 255, 255)"]


def test_the_paragraph_cites_just_what_the_bibliography_holds(folders):
    paragraph, entries = (
        (folders["methods"] / name).read_text("utf-8") for name in ("methods.tex", "references.bib")
    )
    cited = {key for keys in re.findall(r"\\citep{(.*?)}", paragraph) for key in keys.split(",")}
    assert sorted(cited) == sorted(re.findall(r"@misc{(.*),", entries))
    assert {"Dax:2210.05686", "Dax:2305.17161", "DelMoral:2006"} <= cited
    assert r"50\% \& \$x\_1\#\{\textbackslash{}input" in paragraph
    assert entries.count("{") == entries.count("}")
