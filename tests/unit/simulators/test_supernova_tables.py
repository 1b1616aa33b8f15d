import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.problem.data import DataPlan
from cosmili.problem.observations import Observation
from cosmili.problem.observer import Observer
from cosmili.sampling.weights import normalised
from cosmili.simulators.supernovae.moduli import fiducial_moduli
from cosmili.simulators.supernovae.options import SupernovaeOptions

DES, PANTHEON = "supernovae/DES-SN5YR_HD.csv", "supernovae/Pantheon+SH0ES.dat"
UNION, UNION_COVARIANCE = "union3/lcparam_full.txt", "union3/mag_covmat.txt"
MATTER = np.linspace(0.15, 0.55, 64)
Z = np.geomspace(0.02, 1.2, 30)


def supernovae(**settings):
    return SupernovaeOptions(name="supernovae", **settings)


def matter(options, **observation):
    """The mean and the standard deviation of Omega_m."""
    given = Observation(file=str(options.moduli.path), **observation)
    x = Observer.of(DataPlan({}, None, None, 0), options.layout(["Omega_m"]), options).read(given)[
        "x"
    ]
    options.check_observation(x, ["Omega_m"])
    simulator = options.build(["Omega_m"])
    weights = normalised(simulator.log_likelihood(MATTER[:, None], np.tile(x, (len(MATTER), 1))))
    mean = weights @ MATTER
    return mean, np.sqrt(weights @ (MATTER - mean) ** 2)


def table(folder, header, *columns, name="table.txt"):
    np.savetxt(folder / name, np.column_stack(np.broadcast_arrays(*columns)), header=header)
    return folder / name


@pytest.mark.parametrize(
    ("name", "settings", "expected", "said"),
    [
        (DES, {}, (0.363, 0.0114), "(zHD), heliocentric z from column 5 (zHEL), errors from"),
        (PANTHEON, {"min_redshift": 0.01}, (0.351, 0.0188), "1,590 of 1,701 rows; M is -19.3"),
    ],
)
def test_tables_as_they_are_shipped(survey_file, name, settings, expected, said):
    options = supernovae(moduli=survey_file(name), **settings)
    assert matter(options) == pytest.approx(expected, abs=5e-4)
    assert said in next(options.readings())[1]


@pytest.mark.parametrize("column", [None, "mb", 5])
def test_union3(survey_file, column):
    options = supernovae(moduli=survey_file(UNION), covariance=survey_file(UNION_COVARIANCE))
    assert matter(options, column=column) == pytest.approx((0.358, 0.027), abs=5e-4)


@pytest.mark.parametrize("offset", [-19.3, -0.77, 0.3, 25])
def test_any_zero_point_is_marginalised(tmp_path, offset):
    path = table(tmp_path, "z mb dmb", Z, fiducial_moduli(Z) + offset, 0.03)
    assert matter(supernovae(moduli=path))[0] == pytest.approx(0.3, abs=1e-3)


def test_keys_choose_the_columns_and_cut_the_covariance(tmp_path):
    path = table(tmp_path, "a b c", 0.2, fiducial_moduli(Z), Z)
    np.save(systematics := tmp_path / "sys.npy", np.diag(Z / 1000))
    columns = {"redshift": "c", "magnitude": 2, "error": "a"}
    settings = {"moduli": path, "columns": columns, "covariance": systematics, "min_redshift": 0.1}
    with pytest.raises(InputError, match="only systematic errors"):
        supernovae(**settings).check([])
    options = supernovae(**settings, add_errors=True)
    np.testing.assert_allclose(options.noise_covariance(), np.diag(0.04 + Z[Z > 0.1] / 1000))
    np.testing.assert_allclose(options.read_observation(path), fiducial_moduli(Z)[Z > 0.1])


def test_observations_that_do_not_belong_to_the_table_are_refused(tmp_path):
    options = supernovae(moduli=table(tmp_path, "z mu dmu", Z, moduli := fiducial_moduli(Z), 0.1))
    with pytest.raises(InputError, match=r"need M = -19.30.*nuisances"):
        options.check_observation(moduli - 19.3, [])
    options.check_observation(moduli - 19.3, ["M"])
    with pytest.raises(InputError, match="in the same order"):
        options.read_observation(table(tmp_path, "z mu", Z[::-1], moduli[::-1], name="other.txt"))


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("moduli", "jla/jla_lcparams.txt", "mb is not corrected for stretch"),
        ("moduli", UNION, "no column of errors above zero. Give the `covariance`"),
        ("light_curves", PANTHEON, "goes under `moduli`"),
    ],
)
def test_a_table_of_the_wrong_kind(survey_file, key, name, message):
    with pytest.raises(InputError, match=message):
        supernovae(**{key: survey_file(name)}).check([])
