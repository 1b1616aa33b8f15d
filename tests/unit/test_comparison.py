import json

import numpy as np
import pytest

from cosmili.comparison import findings
from cosmili.comparison.entries import open_entry
from cosmili.core.formats import FORMAT_VERSION
from cosmili.readers.chains import ChainSettings
from cosmili.statistics.overlap import share_data

RNG = np.random.default_rng(0)
FIELD, BAO = RNG.normal(size=(16, 16)), RNG.normal(size=12)
PARTS = {"map": FIELD, "bao": BAO, "power": RNG.random(5), "peaks": RNG.random(5)}
PARTS |= {"near": BAO[:6], "far": BAO[6:]}
STATISTICS = {name: {"name": name, "of": "map"} for name in ("power", "peaks")} | {
    "near": {"name": "select", "of": "bao", "keep": "1-6"},
    "far": {"name": "select", "of": "bao", "keep": "7-12"},
}


@pytest.fixture
def results(tmp_path, monkeypatch):
    """A results folder with a method for each part and statistic, and `all` for everything."""
    monkeypatch.setattr(findings, "tension", lambda *_: 1.0)
    prior = {"parameters": {"a": {"normal": [0, 1]}}}
    methods = {name: {"data": [name]} for name in PARTS} | {"all": {}}
    manifest = {"format": FORMAT_VERSION, "prior": prior, "training_prior": prior}
    manifest["observations"] = {"real": "real.npz"}
    manifest["data"] = {name: {"statistics": {name: each}} for name, each in STATISTICS.items()}
    summary = {"name": "both", "observations": {"real": methods}}
    for name, content in (("manifest", manifest), ("summary", summary)):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    np.savez(tmp_path / "real.npz", **PARTS)
    (chains := tmp_path / "chains/real").mkdir(parents=True)
    for method in methods:
        np.savetxt(chains / f"{method}.txt", np.c_[np.ones((200, 2)), RNG.normal(size=200)])
        (chains / f"{method}.paramnames").write_text("a\n")
    return tmp_path


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        (":power", ":peaks", True),
        (":all", ":bao", True),
        (":near", ":bao", True),
        (":power", "/chains/real/peaks.txt", True),
        (":power", ":bao", False),
        (":near", ":far", False),
    ],
)
def test_results_that_share_observed_data_get_no_tension(results, first, second, shared):
    given = (f"{results}{each}" for each in (first, second))
    entries = [open_entry(each, ChainSettings()) for each in given]
    (pair,) = findings.compare(entries, ["a"])["pairs"]
    assert (pair["same_data"], pair["shared_data"]) == (False, shared)
    assert ("tension" in pair) != shared
    assert ("not independent" in findings.pair_in_words(pair)) == shared


@pytest.mark.parametrize("size", [10, 1000, 100_000])
def test_counts_and_rounded_values_do_not_agree_by_chance(size):
    rng = np.random.default_rng(size)
    for first, second in (
        rng.poisson(5, (2, size)) / 5 - 1,
        np.sort(rng.normal(22, 2, (2, size)).round(3)) + rng.normal(0, 0.1, (2, size)).round(3),
    ):
        assert not share_data([first], [second])
        assert share_data([first], [second, first])
