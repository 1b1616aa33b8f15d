import numpy as np
import pyccl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmili.core.errors import InputError
from cosmili.cosmology.parameters import PLANCK_2015
from cosmili.simulators.bao.options import BaoOptions
from cosmili.simulators.supernovae.moduli import moduli

ROWS = [
    (0.3, 7.9, "DV_over_rs"),
    (0.9, 21.5, "DM_over_rs"),
    (0.9, 17.6, "DH_over_rs"),
    (2.3, 11.7, "DA_over_rs"),
]
CLEAN = "".join(f"{z} {value} {quantity}\n" for z, value, quantity in ROWS)


def bao(folder, text=CLEAN, name="bao.txt"):
    (folder / name).write_text(text)
    np.savetxt(folder / "covariance.txt", 1e-20 * np.eye(4))
    return BaoOptions(name="bao", measurements=folder / name, covariance=folder / "covariance.txt")


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    return bao(tmp_path_factory.mktemp("bao")).build(["Omega_m", "w0", "wa", "hrd"])


@given(st.floats(0.1, 0.9), st.floats(-2, -0.5), st.floats(-2, 0.4))
def test_distances_are_pyccls(simulator, matter, w0, wa):
    given = PLANCK_2015 | {"Omega_c": matter - 0.0486, "h": 0.68, "w0": w0, "wa": wa}
    cosmo, z = pyccl.Cosmology(**given, Neff=2.03), np.array([row[0] for row in ROWS])
    across, along = (
        cosmo.comoving_radial_distance(1 / (1 + z)),
        2997.92458 / 0.68 / cosmo.h_over_h0(1 / (1 + z)),
    )
    expected = [(z[0] * across[0] ** 2 * along[0]) ** (1 / 3), across[1], along[2], across[3] / 3.3]
    found = simulator.simulate([[matter, w0, wa, 0.68 * 147]], [0])[0]
    np.testing.assert_allclose(found * 147, expected, rtol=3e-5)
    found = moduli(z, z, {"Omega_m": matter, "w0": w0, "wa": wa})
    np.testing.assert_allclose(found, 25 + 5 * np.log10((1 + z) * across * 68 / 70), atol=2e-3)


def test_desi_gives_its_published_matter_density(survey_file):
    mean, covariance = (
        survey_file(f"desi/dr2/desi_gaussian_bao_ALL_GCcomb_{n}.txt") for n in ("mean", "cov")
    )
    options = BaoOptions(name="bao", measurements=mean, covariance=covariance)
    theta = np.stack(
        np.meshgrid(np.linspace(0.25, 0.35, 60), np.linspace(97, 106, 90)), -1
    ).reshape(-1, 2)
    x = np.tile(options.read_observation(mean), (len(theta), 1))
    weights = np.exp(options.build(["Omega_m", "hrd"]).log_likelihood(theta, x))
    assert np.average(theta[:, 0], weights=weights) == pytest.approx(0.2973, abs=4e-4)
    assert np.cov(theta[:, 0], aweights=weights) ** 0.5 == pytest.approx(0.0086, abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "# [z] [value at z] [quantity]\n" + CLEAN.lower(),
        "My BAO\n\nz,value,quantity\n"
        + CLEAN.replace(" ", ",").replace("_over_rs", "/rd")
        + ",,\n",
        "quantity\tvalue\tz_eff\n" + "".join(f"{q}\t{value}\t{z}\n" for z, value, q in ROWS[::-1]),
        "bin,z,value,error,quantity\n" + "".join(f"1,{z},{v},0.1,{q}\n" for z, v, q in ROWS),
    ],
)
def test_a_table_as_people_save_it_is_the_same_observation(tmp_path, text):
    (tmp_path / "other.csv").write_text(text)
    assert bao(tmp_path).read_observation(tmp_path / "other.csv").tolist() == [
        row[1] for row in ROWS
    ]


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        (CLEAN.replace("DA_over_rs", "f_sigma8"), ["hrd"], "the quantity 'f_sigma8' is not one of"),
        (CLEAN.replace(" D", " 0.1 D"), ["hrd"], "If there are other numbers"),
        ("".join(f"{v} {z} {q}\n" for z, v, q in ROWS), ["hrd"], "come before the distances"),
        (CLEAN + "3 40 DM_over_rs\n", ["hrd"], "covariance.* the data have 5 values"),
        (CLEAN, ["Omega_m"], "parameters.hrd: BAO needs it"),
        (CLEAN, ["hrd", "h"], "parameters.h: BAO has none"),
        (CLEAN, ["hrd", "w", "w0"], "set the same quantity"),
    ],
)
def test_faults_are_named(tmp_path, text, names, message):
    with pytest.raises(InputError, match=message):
        bao(tmp_path, text).check(names)
