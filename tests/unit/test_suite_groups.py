"""Which rows of a suite share a simulation, and how they are split."""

import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.core.marginals import Logarithmic, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.problem.groups import find_groups
from cosmili.problem.simulations import Imported
from cosmili.problem.suite import Suite

PRIOR = Prior({"a": Uniform(0, 1), "b": Uniform(0, 1)})
RNG = np.random.default_rng(0)
THETA, RUN = RNG.random((120, 2)), np.repeat(np.arange(120), 10)
GRID = np.stack(np.meshgrid(*2 * [np.linspace(0, 1, 40)]), axis=-1).reshape(-1, 2)
NUISANCE = RNG.random((1200, 1))


def suite(folder, theta, x, header="", prior=PRIOR, **settings):
    if isinstance(theta, np.ndarray):
        np.savetxt(folder / "theta.txt", theta, header=header)
        theta = "theta.txt"
    np.save(folder / "x.npy", x)
    settings |= {"theta": str(theta), "x": "x.npy"}
    return Suite(Imported.model_validate(settings, context={"folder": folder}), prior)


def split(found):
    return found.split(DiagnosticsSettings(), np.random.default_rng(1))


@pytest.mark.parametrize(
    ("theta", "count"),
    [
        (THETA[RUN], 120),
        (THETA[RNG.permutation(RUN)].round(3), 120),
        (THETA[RUN, :1], 120),
        (np.repeat(np.linspace(0, 1, 50), 4)[:, None], 50),
        (np.repeat(GRID, 3, axis=0), 1600),
        (np.hstack([THETA[RUN], NUISANCE]), 120),
        (np.hstack([THETA[RUN, :1], NUISANCE]), 120),
        (np.hstack([THETA[RUN], NUISANCE.round(2)]), 120),
        (np.hstack([THETA[RUN[:1000] // 4], np.tile(NUISANCE[:40], (25, 1))]), 25),
        (np.vstack([THETA, np.full((500, 2), 0.5)]), 121),
        # These coincide only for want of digits.
        (RNG.normal(size=(3000, 1)).round(2), 3000),
        (RNG.random((3000, 1)).round(4), 3000),
        (RNG.normal(size=(3000, 2)).round(2), 3000),
        (np.exp(RNG.uniform(-5, 0, (3000, 3))).round(3), 3000),
        (GRID, 1600),
    ],
)
def test_groups_are_found_from_theta(theta, count):
    assert len(np.unique(find_groups(theta))) == count


def test_no_simulation_is_on_both_sides_and_each_weighs_the_same(tmp_path):
    run = np.repeat(np.arange(120), np.where(THETA[:, 0] < 0.5, 12, 3))
    found = suite(tmp_path, THETA[run], run)
    held_out, training = split(found)
    assert training.shape == (12, 96)
    assert (run[training] == run[training[0]]).all()
    assert sorted([*run[held_out], *run[training[0]]]) == list(range(120))
    assert set(training.ravel()) == set(np.flatnonzero(~np.isin(run, run[held_out])))
    np.testing.assert_array_equal(found.read(training.ravel())["x"][:, 0], run[training.ravel()])


@pytest.mark.parametrize(("header", "group"), [("run a b", "run"), ("", 1)])
def test_a_column_names_the_groups(tmp_path, header, group):
    theta = np.column_stack([RUN, RNG.random((1200, 2))])
    found = suite(tmp_path, theta, RUN, header, group=group)
    np.testing.assert_array_equal(found.theta, theta[:, 1:])
    held_out, training = split(found)
    assert found.simulations == 120
    assert not set(RUN[held_out]) & set(RUN[training].ravel())
    with pytest.raises(InputError, match="no column 'box'"):
        suite(tmp_path, theta, RUN, "run a b", group="box")


def test_the_groups_names_may_be_text(tmp_path):
    lines = [f"box_{run},{a},{b}\n" for run, (a, b) in zip(RUN, RNG.random((1200, 2)), strict=True)]
    (tmp_path / "theta.csv").write_text("run,a,b\n" + "".join(lines))
    assert suite(tmp_path, "theta.csv", RUN, group="run").simulations == 120


@pytest.mark.parametrize("run", [RUN, np.tile(np.arange(120), 10)], ids=["together", "stacked"])
def test_x_may_be_a_whole_multiple_of_theta(tmp_path, run):
    x = np.tile(THETA[run], 5) + 0.2 * RNG.normal(size=(1200, 10))
    found = suite(tmp_path, THETA, x)
    np.testing.assert_array_equal(found.theta, THETA[run])
    assert found.simulations == 120
    with pytest.raises(InputError, match="x has 1199, which is no whole multiple"):
        suite(tmp_path, THETA, x[1:])


@pytest.mark.parametrize("repeated", [False, True])
def test_the_camels_table_with_15_maps_a_row(tmp_path, survey_file, repeated):
    feedback = Logarithmic(Uniform(*np.log([0.25, 4])))
    prior = Prior({"Omega_m": Uniform(0.1, 0.5), "sigma8": Uniform(0.6, 1), "A_SN1": feedback})
    table = survey_file("user-files/camels/CosmoAstroSeed_IllustrisTNG_L25n256_LH.txt")
    if repeated:
        header, *lines = table.read_text().splitlines(keepends=True)
        (table := tmp_path / "repeated.txt").write_text(header + "".join(15 * s for s in lines))
    found = suite(tmp_path, table, RNG.normal(size=(15_000, 2)), prior=prior)
    assert found.simulations == 1000
    assert found.theta[14:16, 0].tolist() == [0.309, 0.3026]


@pytest.mark.parametrize("header", ["a b", ""])
def test_a_fixed_parameter_must_be_fixed_in_the_table(tmp_path, header):
    def read(b):
        prior = Prior({"a": Uniform(0, 1), "b": 1 / 3})
        return suite(tmp_path, np.column_stack([THETA[:, 0], b]), THETA, header, prior)

    assert (read(np.full(120, 0.33333)).theta[:, 1] == 1 / 3).all()
    with pytest.raises(InputError, match=r"b is fixed at 0\.333333 in the config, but varies"):
        read(THETA[:, 1])
    with pytest.raises(InputError, match=r"but is 0\.3 in the simulations"):
        read(np.full(120, 0.3))


def test_a_discrete_parameter_is_named(tmp_path):
    theta = np.column_stack([THETA[:, 0], np.arange(120) % 3 / 2])
    with pytest.raises(InputError, match=r"b is discrete: .* 0, 0\.5, 1,"):
        suite(tmp_path, theta, THETA)


def test_columns_without_names_are_taken_by_number(tmp_path):
    table = RNG.random((120, 8))
    found = suite(tmp_path, table, THETA, columns={"a": 8, "b": 1})
    np.testing.assert_array_equal(found.theta, table[:, [7, 0]])
    for columns, message in ({}, "{a: 1}"), ({"a": 8}, "{b: COLUMN}"), ({"a": 9}, "no column 9"):
        with pytest.raises(InputError, match=message):
            suite(tmp_path, table, THETA, columns=columns)
