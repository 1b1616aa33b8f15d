"""Analyses whose answer is wrong, or empty, and must not get a `pass`."""

import numpy as np
import pytest


@pytest.mark.parametrize("methods", [["exact"], ["npe", "npe-is", "exact"]], ids=len)
def test_a_likelihood_with_half_the_variance_fails_the_chains_that_rest_on_it(gain, methods):
    gain.replace("sim.py", "-0.5 * np.sum", "-np.sum")
    gain.edit(
        methods=methods, diagnostics={"folds": 1, "replicas": 200}, npe={"architecture": "gaussian"}
    )
    printed = gain.run("diagnose")
    for method, result in gain.summary()["observations"]["data"].items():
        assert result["verdict"] == ("pass" if method == "npe" else "fail")
        if method != "npe":
            assert result["diagnostics"]["likelihood"]["width_ratio"] == pytest.approx(
                0.707, rel=0.1
            )
    assert printed.count("The likelihood does not describe the simulator's data") == 1
    assert "Quote exact" not in printed


def test_rows_out_of_order_are_a_warning(gain):
    rng = np.random.default_rng(0)
    theta = rng.uniform(0, 2, (1000, 1))
    np.savetxt(gain.folder / "theta.txt", theta)
    np.save(gain.folder / "x.npy", rng.normal(theta, 0.1, (1000, 4))[sorted(range(1000), key=str)])
    gain.edit(
        simulator=None, simulations={"theta": "theta.txt", "x": "x.npy"}, methods=["npe", "abc"]
    )
    assert "WARN data/npe, abc: The posterior is the same as the prior" in gain.run("diagnose")


def test_failed_rows_show_in_the_closing_table(gain):
    gain.edit(
        simulator={"function": "sim.py:simulate"}, methods=["abc"], simulations={"count": [1000]}
    )
    source = """def simulate(theta, rng):
    assert theta[0] < 1.8, "no growth"
    return rng.normal(theta, 0.1, 4)
"""
    (gain.folder / "sim.py").write_text(source)
    assert "100 of 1,000 simulations failed. Most often: AssertionError: no growth" in gain.run(
        "diagnose"
    )
