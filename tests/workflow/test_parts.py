"""Whole analyses of data in parts, and of maps."""

import numpy as np
import pytest
import yaml
import zarr

import cosmili
from cosmili.core.errors import InputError
from projects import REPOSITORY
from warm import WarmProject

MINE = {
    "near": np.array([1.5, -0.5, 1.5, -0.5]),
    "far": np.array([2, np.nan, 0, 1, np.nan, 1]),
    "halos": np.random.default_rng(0).random((36, 3)),
}


def test_parts_with_a_catalogue_and_gaps_and_then_a_further_statistic(tmp_path, monkeypatch):
    project = WarmProject.start(tmp_path, "parts")
    np.savez(tmp_path / "mine.npz", **MINE)
    assert "figure of merit" in project.run()
    found = project.summary()["observations"]["mine"]
    for method, total, count in [("npe", 6, 8), ("near", 2, 4)]:
        mu, sd = found[method]["constraints"]["mu"], (1 + count) ** -0.5
        assert found[method]["diagnostics"]["agreement"] == {}  # as they see other data
        assert mu["mean"] == pytest.approx(total / (1 + count), abs=0.2 * sd)
        assert mu["sd"] == pytest.approx(sd, rel=0.08)
    rate = found["npe"]["constraints"]["rate"]
    assert (rate["mean"], rate["sd"]) == pytest.approx((np.log2(35.5 / 30), 0.242), abs=0.04)
    results = cosmili.load(project.results)
    assert results.simulations.layout.shapes == {"count": (1,), "far": (6,), "near": (4,)}
    covariance = np.cov(results.chain("mine", "npe").theta.T)
    merit = found["npe"]["figure_of_merit"]["value"]
    assert merit == pytest.approx(np.linalg.det(covariance) ** -0.5, rel=1e-3)
    moved = results.sample(MINE | {"far": MINE["far"] + 0.5}, "npe")
    assert moved[:, 0].mean() == pytest.approx(8 / 9, abs=0.07)

    statistics = project.settings["statistics"] | {
        "mean": {"function": "counting.py:mean", "of": "seen"}
    }
    np.savetxt(tmp_path / "weights.txt", np.full(4, 0.25))
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    planned = project.edit(statistics=statistics).planned("train")
    assert planned == {
        "write_observations": 1,
        "compute_statistic": 2,
        "train_estimator": 1,
        "train": 1,
    }
    project.run("train")
    assert not (tmp_path / "calls").exists()
    np.savetxt(tmp_path / "weights.txt", [1, 0, 0, 0])
    assert project.planned("train") == planned
    with pytest.raises(InputError, match=r"a file that counting\.py:mean reads has changed"):
        cosmili.load(project.results).sample(MINE)


def test_maps_that_are_made_again_are_those_that_would_be_stored(tmp_path):
    project = WarmProject(tmp_path)
    settings = yaml.safe_load((REPOSITORY / "config/lensing-maps.yaml").read_text())
    np.save(tmp_path / "mask.npy", np.random.default_rng(0).random((16, 16)).round(1))
    settings["simulator"] |= {"pixels": 16, "mask": "mask.npy"}
    project.config.write_text(yaml.safe_dump(settings, sort_keys=False))
    quick = {"architecture": "gaussian", "guide": False, "max_epochs": 10}
    small = {"simulations": {"count": 600}, "diagnostics": {"folds": 1, "replicas": 100}}
    project.edit(**small, npe=quick, methods=["npe"], unstored=["map"], draws=1000).run()
    assert "the part map" in (project.results / "report.html").read_text()
    remade = cosmili.load(project.results)
    assert list(remade.simulations.parts) == ["map texture"]
    textures = remade.simulations.x
    power = min(project.results.glob("statistics/*/training/*.zarr"))
    front = remade.posterior("npe").ensemble.members[0].front

    project.edit(unstored=[]).run("simulate")
    maps = cosmili.load(project.results).simulations.x
    np.testing.assert_allclose(front.description.texture("map", maps), textures, atol=1e-6)
    with_mask = remade.seen_by(maps[7])[2 * 16**2 :]
    np.testing.assert_allclose(zarr.open_group(power)["x"][7], with_mask, rtol=1e-6)
