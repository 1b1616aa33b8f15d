import pytest

from cosmili.core.chain import Chain
from projects import assert_matches, linear_answer


@pytest.mark.parametrize(("method", "simulations"), [("bolfi", 2040), ("tsnpe", 2500)])
def test_each_method_finds_the_closed_form(costly, method, simulations):
    chain = Chain.load(costly.remake(f"conclude_{method}", f"posteriors/{method}/*") / "given.npz")
    assert_matches(
        chain.theta,
        chain.weights,
        linear_answer(costly.observed("given"))[0],
        shift=0.12,
        width=0.1 if method == "tsnpe" else 0.08,  # an emulator adds its own error to the width
    )
    assert costly.summary()["observations"]["given"][method]["simulations"] == simulations


def test_both_are_tested_and_drawn(finished):
    project = finished("costly")
    results = project.summary()["observations"]["given"]
    assert results["tsnpe"]["diagnostics"]["calibration"]["held_out"] == 125
    assert 0 < results["bolfi"]["diagnostics"]["sampler"]["surrogate_error"] < 0.25
    assert {path.stem for path in project.results.glob("plots/given/*.png")} == {
        "selfi",
        "triangle",
        "bolfi",
        "calibration-tsnpe",
    }
