import h5py
import numpy as np
import pytest
import zarr

from cosmili.core.errors import InputError
from cosmili.core.marginals import Logarithmic, Uniform
from cosmili.core.prior import Prior
from cosmili.estimators.design.departure import departure
from cosmili.problem.simulations import Imported
from cosmili.problem.suite import Suite

PRIOR = Prior({"a": Uniform(0, 1), "b": Uniform(0, 1)})
THETA = np.random.default_rng(0).random((400, 2))
X = np.arange(1200.0).reshape(400, 3)


def suite(folder, theta=THETA, prior=PRIOR, **settings):
    if isinstance(theta, np.ndarray):
        np.save(folder / "theta.npy", theta)
        theta = "theta.npy"
    np.save(folder / "x.npy", X)
    settings = {"theta": str(theta), "x": "x.npy"} | settings
    return Suite(Imported.model_validate(settings, context={"folder": folder}), prior)


@pytest.mark.parametrize("x", ["x.npy", "all.npz", "all.h5:runs/pk", "all.zarr:x", "x.csv"])
def test_every_format_gives_the_same_rows(tmp_path, x):
    np.savez(tmp_path / "all.npz", theta=THETA, x=X)
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file["runs/pk"] = X
    zarr.save_group(str(tmp_path / "all.zarr"), theta=THETA, x=X)
    np.savetxt(tmp_path / "x.csv", X, delimiter=",")
    rows = np.array([7, 2, 399])
    np.testing.assert_array_equal(suite(tmp_path, x=x).read(rows)["x"], X[rows])


def test_one_file_per_row_in_numerical_order(tmp_path):
    for row in range(12):
        (tmp_path / str(row)).mkdir()
        np.savetxt(
            tmp_path / str(row) / "pk.txt", np.column_stack([[1, 2, 3], X[row]]), header="k P"
        )
    found = suite(tmp_path, THETA[:12], x="{row}/pk.txt", column="p")
    np.testing.assert_array_equal(found.read(np.arange(12))["x"], X[:12])
    (tmp_path / "5" / "pk.txt").unlink()
    with pytest.raises(ValueError, match="expected the file of row 5"):
        suite(tmp_path, THETA[:11], x="{row}/pk.txt")


def test_mismatched_rows_and_pickles_are_refused(tmp_path):
    with pytest.raises(InputError, match="theta has 399 rows, but x has 400"):
        suite(tmp_path, THETA[1:])
    with pytest.raises(InputError, match="plain array of numbers"):
        suite(tmp_path, THETA.astype(object))


def test_a_narrower_prior_keeps_the_rows_within_it(tmp_path):
    found = suite(tmp_path, prior=Prior({"a": Uniform(0, 0.5), "b": Uniform(0, 1)}))
    assert found.rows.tolist() == np.flatnonzero(THETA[:, 0] <= 0.5).tolist()


@pytest.mark.parametrize("feedback", ["log", "flat"])
def test_the_camels_table_as_it_is(tmp_path, survey_file, feedback):
    def strength(low, high):
        return (
            Logarithmic(Uniform(*np.log([low, high]))) if feedback == "log" else Uniform(low, high)
        )

    prior = Prior(
        {"sigma8": Uniform(0.6, 1), "Omega_m": Uniform(0.1, 0.5), "A_SN1": strength(0.25, 4)}
    )
    np.save(tmp_path / "summaries.npy", np.zeros((1000, 2)))
    table = survey_file("user-files/camels/CosmoAstroSeed_IllustrisTNG_L25n256_LH.txt")
    found = suite(tmp_path, table, prior, x="summaries.npy")
    assert found.theta[0].tolist() == [0.979, 0.309, 3.11234]
    assert (departure(prior.to_latent(found.theta), prior) is None) == (feedback == "log")
