import numpy as np
import pytest

from warm import WarmProject


def test_rows_stay_paired_and_are_split_without_overlap(tmp_path):
    rng = np.random.default_rng(0)
    theta = rng.uniform(0, 1, (300, 2))
    np.savetxt(tmp_path / "theta.csv", theta[:, ::-1], delimiter=",", header="B,A", comments="")
    np.savez(tmp_path / "suite.npz", x=np.column_stack([theta.sum(axis=1), np.arange(300)]), k=[1])
    project = WarmProject.start(
        tmp_path,
        "linear",
        simulator=None,
        correlations=None,
        derived=None,
        nle=None,
        parameters={"a": {"uniform": [0, 1]}, "b": {"uniform": [0, 1]}},
        simulations={"theta": "theta.csv", "x": "suite.npz"},
        observations={"given": {"values": [1, 2]}},
        methods=["npe"],
    )
    project.run("diagnose")
    (trained, x), (_, held_out) = project.simulations(), project.simulations("calibration")
    np.testing.assert_array_equal(trained, theta[x[:, 1].astype(int)])
    assert sorted([*x[:, 1], *held_out[:, 1]]) == list(range(300))
    assert project.summary()["observations"]["given"]["npe"]["simulations"] == 260


def test_a_grouped_suite_is_cross_validated_by_simulation(tmp_path):
    rng = np.random.default_rng(0)
    theta, slopes = rng.normal(size=(128, 2)), rng.normal(size=(2, 20))
    x = np.repeat(theta @ slopes + 0.3 * rng.normal(size=(128, 20)), 10, axis=0)
    np.savez(tmp_path / "suite.npz", theta=theta, x=x + 0.3 * rng.normal(size=x.shape))
    covariance = np.linalg.inv(np.eye(2) + slopes @ slopes.T / 0.18)
    observed = [0.5, -1] @ slopes + 0.18**0.5 * rng.normal(size=20)
    project = WarmProject.start(
        tmp_path,
        "linear",
        **dict.fromkeys(["simulator", "correlations", "derived", "nle"]),
        diagnostics={"folds": "auto"},
        parameters={"a": {"normal": [0, 1]}, "b": {"normal": [0, 1]}},
        simulations={"theta": "suite.npz:theta", "x": "suite.npz:x"},
        observations={"given": {"values": observed.tolist()}},
        variants={"rows": {"method": "npe", "compression": "score", "max_epochs": 2}},
        methods=["npe", "rows"],
    )
    project.run("diagnose")
    assert sorted(project.simulations()[0][:, 0]) == sorted(np.repeat(theta[:, 0], 10))
    result, without_emulator = project.summary()["observations"]["given"].values()
    assert result["diagnostics"]["calibration"]["held_out"] == 128
    assert "only 128 simulations" in str(without_emulator["reasons"])
    assert all(reason.startswith("Against rows") for reason in result["reasons"])
    exact = zip(
        "ab", covariance @ slopes @ observed / 0.18, np.diag(covariance) ** 0.5, strict=True
    )
    for name, mean, sd in exact:
        assert result["constraints"][name]["mean"] == pytest.approx(mean, abs=sd)
        assert sd < result["constraints"][name]["sd"] < 1.5 * sd
