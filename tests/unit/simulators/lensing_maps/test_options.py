"""What the simulator of maps reads, and what it refuses."""

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from cosmili.core.errors import InputError
from cosmili.cosmology.upstream import Planck15
from cosmili.simulators.choice import AnySimulator
from cosmili.simulators.lensing_maps.shift_table import read_shift_table
from cosmili.simulators.lensing_maps.shifts import TabulatedShifts

BINS = [{"smail": [2, 1.5, 0.5], "split": 2, "density": 10}]


def options(**given):
    usual = {"name": "lensing_maps", "bins": BINS, "pixels": 8}
    return TypeAdapter(AnySimulator).validate_python(usual | given)


def plane(matter, sigma8, w0, number):
    return 0.1 * matter + 0.01 * sigma8 - 0.001 * w0 + 0.02 * number


def table(indexing="xy"):
    axes = [0.1, 0.3, 0.9], [0.4, 0.8, 1.2], [-0.5, -1.5], [0, 1]
    grid = np.meshgrid(*axes, indexing=indexing)
    return np.stack([*grid, plane(*grid)], axis=-1)


@pytest.fixture
def saved(tmp_path):
    def save(array):
        np.save(tmp_path / "array.npy", array)
        return tmp_path / "array.npy"

    return save


def looked_up(path, lookup, matter, sigma8, w0):
    cosmo = Planck15(Omega_c=matter - 0.05, Omega_b=0.05, sigma8=sigma8, w0=w0)
    return TabulatedShifts(read_shift_table(path, 2, lookup))(cosmo, {})


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_a_table_is_read_by_its_coordinates(saved, indexing):
    path, bins = saved(table(indexing)), np.arange(2)
    inside, beyond = (looked_up(path, "coordinates", matter, 0.7, -1.2) for matter in (0.4, 0.06))
    np.testing.assert_allclose(inside, plane(0.4, 0.7, -1.2, bins))
    np.testing.assert_allclose(beyond, plane(0.1, 0.7, -1.2, bins))


def test_sbi_lens_reads_it_by_the_order_of_its_axes(saved):
    # The centres of the first of three cells, the last of three, and the second of two.
    found = looked_up(saved(table()), "sbi_lens", 0.1 + 0.8 / 6, 1.2 - 0.8 / 6, -0.75)
    np.testing.assert_allclose(found, table()[0, 2, 1, :, -1])


def changed(place, value):
    array = table()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("key", "array", "message"),
    [
        ("lognormal_shifts", np.ones((4, 5)), "is not a table of shifts"),
        ("lognormal_shifts", table()[..., :1, :], "1 bin.*survey has 2"),
        ("lognormal_shifts", changed((0, 0, 0, 0, 4), 0), "above zero"),
        ("lognormal_shifts", changed((0, 0, 0, 0, 4), np.nan), "finite"),
        ("lognormal_shifts", changed((0, 0, 0, 0, 1), 0.5), "sigma8 .* just one"),
        ("lognormal_shifts", changed((..., 1), table()[..., 0]), "an axis of its own"),
        ("lognormal_shifts", table()[..., ::-1, :], "bins must rise"),
        ("mask", np.ones((8, 9)), "has the shape"),
        ("mask", np.zeros((8, 8)), "leaves no pixel"),
    ],
)
def test_bad_files_are_refused(saved, key, array, message):
    with pytest.raises(InputError, match=f"^simulator.{key}: .*{message}"):
        options(**{key: saved(array)}).check(["sigma8"])


@pytest.mark.parametrize(
    ("given", "names", "message"),
    [
        ({"pixels": 10**5}, [], "pixels"),
        ({"degrees": 600}, [], "degrees"),
        ({"shift_lookup": "sbi_lens"}, [], "needs a table"),
        ({"bins": [BINS[0] | {"split": 21}]}, [], "at most 20"),
        ({"bins": [BINS[0] | {"density": None}]}, [], "needs `density`"),
        ({"bins": [BINS[0] | {"density": [1, 2, 3]}]}, [], "as many values"),
        ({"bins": [BINS[0] | {"split": None, "photo_z": 0.05}]}, [], "as `split`"),
        ({}, ["dz_3"], "no source bin 3"),
        ({}, ["sigma_8"], "sigma8"),
    ],
)
def test_bad_settings_are_refused(given, names, message):
    with pytest.raises((InputError, ValidationError), match=message):
        options(**given).check(names)


def test_the_shape_is_known_before_a_download(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pending = options(
        lognormal_shifts={"download": "sbi-lens/lognormal_shifts_LSSTY10_om_s8_w_bin.npy"}
    )
    assert pending.check(["sigma8"]) == (2, 8, 8)
    symmetries = ("flips", "rotations", "shifts")
    assert pending.map_part == ("map", (2, 8, 8), np.deg2rad(10), None, symmetries)


def test_an_observation_is_arranged_and_masked(saved):
    mask = np.tri(8)
    masked, x = options(mask=saved(mask)), np.random.default_rng(0).normal(size=(2, 8, 8))
    holed = np.where(mask, x, np.nan)
    for given in (holed, np.moveaxis(holed, 0, -1), holed.ravel()):
        np.testing.assert_array_equal(masked.cut(given).reshape(x.shape), x * mask)
    assert masked.cut(x[:, :7]).shape == (2, 7, 8)
    assert masked.map_part.symmetries == ()
    masked.check_observation(x * mask, [])
    with pytest.raises(InputError, match="exactly 0"):
        options().check_observation(x * mask, [])
