"""Parts, statistics and selections: what each method sees, and what is refused before any work."""

import h5py
import numpy as np
import pytest
import yaml
from astropy.io import fits

from cosmili.cli.check import check_project
from cosmili.config.reading import merged
from cosmili.core.errors import InputError
from cosmili.pipeline.launch import open_graph
from cosmili.statistics.selection import SelectOptions

SOURCE = """
import numpy as np
def simulate(theta, rng):
    return {"spectrum": rng.normal(theta[0], 1, 6), "map": rng.normal(0, 1, (16, 16))}
def likelihood(theta, x): return 0.0
def total(values): return values.sum()
def broken(values): return values[99]
def ragged(values): return values[values > 0]
def words(values): return "many"
def counting(values, calls=[]): return calls.append(1) or len(calls)
def root(values): return np.nan if values[0] == 0 else 1
"""
BASE = """
name: parts
simulator: {function: sim.py:simulate}
parameters: {a: {normal: [0, 1]}}
simulations: {count: 4000}
observations: {mine: {file: mine.npz}}
"""
SPECTRUM, MAP = np.arange(6.0), np.random.default_rng(0).normal(size=(16, 16))
CUT = {"cut": {"name": "select", "of": "spectrum", "keep": "1-4"}}
SUITE = {"simulator": None, "simulations": {"count": None, "theta": "suite.npz", "x": "suite.npz"}}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cosmili.pipeline.planning.pilots.MAX_TRIAL_ROWS", 8)
    (tmp_path / "sim.py").write_text(SOURCE)
    np.savez("mine.npz", spectrum=SPECTRUM, map=MAP, notes=["unused"])
    np.savez("no-map.npz", spectrum=SPECTRUM, other=1)
    np.savez("small.npz", spectrum=SPECTRUM, map=MAP[:8])
    np.savez("gaps.npz", spectrum=np.where(SPECTRUM == 5, np.nan, SPECTRUM), map=MAP)
    np.savetxt("spectrum.txt", SPECTRUM)
    rng = np.random.default_rng(0)
    rows = {"spectrum": rng.random((60, 6)), "map": rng.random((60, 16, 16))}
    np.savez("suite.npz", theta=rng.normal(size=(60, 1)), **rows)

    def printed(**changes):
        settings = merged(yaml.safe_load(BASE), changes)
        settings["simulations"] = {k: v for k, v in settings["simulations"].items() if v}
        return "\n".join(check_project(open_graph(settings, tmp_path)[0]))

    return printed


def mine(file):
    return {"observations": {"mine": {"file": file}}}


def own(name, of="spectrum"):
    return {"statistics": {"mine": {"function": f"sim.py:{name}", "of": of}}}


@pytest.mark.parametrize("source", [{}, SUITE], ids=["simulator", "suite"])
def test_a_selection_takes_the_place_of_its_part_unless_that_is_named(check, source):
    variants = {"uncut": {"method": "npe", "data": "spectrum"}}
    statistics = CUT | own("total")["statistics"]  # which would bring back what is cut
    printed = check(statistics=statistics, variants=variants, methods=["npe", "uncut"], **source)
    assert "data shape    map (16, 16), spectrum (6,)" in printed
    assert "npe: cut (4,), map (16, 16)\n" in printed
    assert "uncut: spectrum (6,)\n" in printed


def test_an_observation_may_come_in_any_container_and_needs_only_what_is_seen(check):
    images = [fits.ImageHDU(MAP, name="MAP"), fits.ImageHDU(SPECTRUM, name="SPECTRUM")]
    fits.HDUList([fits.PrimaryHDU(), *images]).writeto("mine.fits")
    with h5py.File("mine.h5", "w") as file:
        file["Spectrum"], file["map"] = SPECTRUM, MAP.astype("f4")
    by_part = {"spectrum": "spectrum.txt", "map": "mine.fits:MAP"}
    observations = {
        f"o{i}": {"file": each} for i, each in enumerate(["mine.fits", "mine.h5", by_part])
    }
    np.savetxt("table.txt", np.column_stack([np.ones(6), SPECTRUM]))
    observations["table"] = {"file": by_part | {"spectrum": "table.txt"}, "column": {"spectrum": 2}}
    assert "ready" in check(observations=observations)
    assert "ready" in check(**mine("no-map.npz"), npe={"data": ["spectrum"]})
    assert "ready" in check(**mine("gaps.npz"), statistics=CUT)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (mine("no-map.npz"), "observations.mine: it has no part 'map'"),
        (mine("small.npz"), "part map: it has 8 x 16 values, but a simulation has 16 x 16"),
        (mine("spectrum.txt"), "a simulation has the parts map, spectrum"),
        (mine("gaps.npz"), "part spectrum: value 6 is nan.*select, gaps"),
        (mine({"spectra": "spectrum.txt"}), "no part 'spectra'. Did you mean 'spectrum'"),
        (own("broken"), "(?s)statistics.mine: sim.py:broken raised .*IndexError"),
        (own("counting"), "statistics.mine: it gave other values for the same simulation"),
        (own("root"), "the statistic mine gives NaN or inf for these data"),
        ({"observations": {"mine": {"column": 2}}}, "say which part it is for"),
        ({"statistics": {"cut": CUT["cut"] | {"keep": "1:5"}}}, "'1:5' is no position"),
        (own("words"), "statistics.mine: .* must return one array of real numbers"),
        (own("ragged", "map"), "statistics.mine: .* a simulation has"),
        (own("ragged", "maps"), "statistics.mine: of: there is no part 'maps'"),
        (own("ragged", "mine"), "statistics.mine: it is computed from itself"),
        (own("broken") | SUITE, "(?s)statistics.mine: sim.py:broken raised"),
        (
            {"statistics": {"p": {"name": "power", "of": "spectrum"}}},
            "statistics.p: it needs a map",
        ),
        ({"statistics": {"map": CUT["cut"]}}, "statistics.map: a part has that name"),
        ({"npe": {"data": ["mop"]}}, "npe.data: there is no part 'mop'. Did you mean 'map'"),
        ({"npe": {"compression": "cnn"}}, "cnn takes one part"),
        ({"symmetries": {"mop": "flips"}}, "symmetries: there is no part 'mop'"),
        ({"unstored": "map"}, "unstored: no statistic is of 'map'"),
        (
            {"simulator": {"log_likelihood": "sim.py:likelihood"}, "statistics": CUT}
            | {"methods": "npe-is"},
            "npe-is uses the simulator's likelihood.*cannot follow a `select`",
        ),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_faults_are_named(check, changes, message):
    with pytest.raises(InputError, match=message):
        check(**changes)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"keep": "1 - 2, 4", "axis": 2}, [[0, 1, 3], [4, 5, 7]]),
        ({"keep": [2], "axis": 1}, [[4, 5, 6, 7]]),
        ({"drop": 1, "axis": 2, "mask": "mask.txt"}, [1, 3, 5, 6]),
        ({"gaps": "gaps.txt"}, [0, 1, 3, 4, 5, 6]),
    ],
)
def test_a_selection_counts_from_one_and_includes_both_ends(tmp_path, settings, expected):
    np.savetxt(tmp_path / "mask.txt", mask := np.array([[1, 1, 0, 1], [1, 1, 1, 0]]))
    np.savetxt(tmp_path / "gaps.txt", np.where(mask, 0, np.nan))
    select = SelectOptions.model_validate(
        settings | {"name": "select"}, context={"folder": tmp_path}
    )
    assert select.build((2, 4))(np.arange(8.0).reshape(1, 2, 4))[0].tolist() == expected
