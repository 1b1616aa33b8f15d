import numpy as np

from analyses.linear import DESIGN, NOISE
from warm import WarmProject


def test_values_are_kept_and_a_mock_is_not_simulated_twice(linear):
    before = {
        path: path.stat().st_mtime_ns for path in linear.results.glob("simulations/*/mocks/*")
    }
    linear.remake("write_observations", "observations/arrays/*")
    assert linear.observed("given").tolist() == [1.0, 1.2, 1.5, -0.4]
    residual = (linear.observed("mock") - DESIGN @ [1.3, -0.2, 0.25]) / NOISE
    assert 0 < np.abs(residual).max() < 4
    assert before == {p: p.stat().st_mtime_ns for p in linear.results.glob("simulations/*/mocks/*")}


def test_the_text_follows_an_edit_that_is_undone(linear):
    original = linear.settings["observations"]
    for observations in (original | {"given": {"values": [0, 0, 0, 0]}}, original):
        linear.edit(observations=observations)
        linear.run("simulate")
        assert linear.observed("given").tolist() == observations["given"]["values"]


def test_a_wrong_length_stops_the_run_before_any_shard(tmp_path):
    project = WarmProject.start(tmp_path, "linear", observations={"short": {"values": [1, 2, 3]}})
    printed = project.run(succeeds=False)
    assert "observations.short: it has 3 values, but a simulation has 4 values" in printed
    assert "Traceback" not in printed
    assert not list(project.results.glob("simulations/*/training/*"))
