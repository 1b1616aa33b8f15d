import re

import numpy as np
import zarr
from scipy import stats

from analyses.linear import DESIGN, NOISE
from warm import WarmProject


def test_a_shard_holds_the_simulator_at_the_design(linear):
    before = linear.simulations()
    path = linear.remake("simulate_shard", "simulations/*/training/*-2000-3000.zarr")
    theta, x = linear.simulations()
    np.testing.assert_array_equal(np.hstack([theta, x]), np.hstack(before))
    assert stats.kstest(((x - theta @ DESIGN.T) / NOISE).ravel(), "norm").pvalue > 0.001
    strata = np.sort((3000 * stats.norm(1, 0.8).cdf(theta[:, 0])).astype(int))
    assert strata.tolist() == list(range(3000))
    assert zarr.open_group(path).attrs["parameters"] == ["a", "b", "offset"]


def test_a_broken_simulator_stops_early_with_its_first_traceback(tmp_path):
    project = WarmProject.start(tmp_path, "linear")
    source = (tmp_path / "linear.py").read_text()
    guard = "def simulate(theta, rng):\n    assert theta[0] == 1.3, 'off the grid'\n"
    (tmp_path / "linear.py").write_text(source.replace("def simulate(theta, rng):\n", guard))
    printed = project.run("simulate", succeeds=False)
    assert re.search(r"(\d\d) of the first \1 simulations failed", printed)
    assert "AssertionError: off the grid" in printed
    assert not list(project.results.glob("simulations/*/training/*.zarr"))
