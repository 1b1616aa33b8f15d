import csv
import re

import pytest

from browser import CONSTRAINTS, chromium


def test_the_tables_agree_with_the_summary(linear):
    linear.remake("write_report", "exports/report/*")
    rows = list(csv.DictReader(linear.one("constraints.csv").read_text().splitlines()))
    assert len(rows) == 2 * 5 * 3
    for row in rows:
        result = linear.summary()["observations"][row["observation"]][row["method"]]
        assert float(row["sd"]) == result["constraints"][row["parameter"]]["sd"]
    latex = linear.one("constraints.tex").read_text()
    assert r"$\alpha$ & $" in latex
    assert "nosuchcommand" not in latex


def test_each_method_says_what_it_used_and_chose(finished):
    project = finished("costly")
    page = project.one("report.html").read_text("utf-8")
    paragraph = project.one("methods.tex").read_text("utf-8")
    counts = [
        result["simulations"] for result in project.summary()["observations"]["given"].values()
    ]
    assert re.findall(r"It used (.*) valid simulations\.", paragraph) == [f"{n:,}" for n in counts]
    assert "points: auto → 20" in page
    assert "summaries: auto → data" in page


def test_the_page_stands_alone_and_agrees_with_the_summary(finished, needs, tmp_path):
    project = finished("linear")
    (tmp_path / "alone.html").write_bytes(project.one("report.html").read_bytes())
    with chromium(tmp_path / "profile", needs) as browser:
        page = browser.open(tmp_path / "alone.html")
        widths, shown = page.each("img", "e.naturalWidth"), page.value(CONSTRAINTS)
        assert (len(widths), min(widths) > 300) == (7, True)
        assert page.each("h2")[0] == "Verdicts and constraints"
        assert page.each("b") == []
        assert page.each(".advice strong") == ["Quote exact."] * 2
        assert "It used 3,000 valid simulations." in page.each(".method")[0]
        assert page.each("figure a", "atob(e.href.split(',')[1]).slice(0, 4)") == ["%PDF"] * 2
        (config,) = page.each("#config pre")
        assert "nosuchcommand" in config
        assert "bolfi" not in config + page.each("#methods")[0]
    for observation, results in project.summary()["observations"].items():
        for method, result in results.items():
            column = shown[observation][method]
            assert column["verdict"] == result["verdict"]
            for name, found in result["constraints"].items():
                mean = float(column[name].split()[0].replace("−", "-"))
                assert mean == pytest.approx(found["mean"], abs=found["sd"] / 19)
        best = results["exact"]["best_fit"]["parameters"]["a"]
        assert float(shown[observation]["best fit"]["a"]) == pytest.approx(best, rel=1e-4)
    assert "Papamakarios:1605.06376" in project.one("references.bib").read_text("utf-8")
