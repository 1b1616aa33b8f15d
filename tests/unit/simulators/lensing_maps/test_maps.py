"""The maps against pyccl and closed forms."""

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import CubicSpline

from benchmarks.problems import lensing_maps as sbi_lens
from benchmarks.problems import lensing_oracle as oracle
from cosmili.simulators.lensing_maps.model import LensingMapsModel
from cosmili.simulators.lensing_maps.options import LensingMapsOptions
from cosmili.simulators.lensing_maps.white_noise import white_noise

PIXELS, DEGREES, SIDE = 63, 4, np.deg2rad(4)  # odd, so that there is no Nyquist mode
SMAIL = [(2, 1.5, 0.3), (2, 1.5, 0.7)]
DENSITY, SIGMA_E = np.array([8, 5]), np.array([0.26, 0.3])
COSMOLOGY = {"Omega_c": 0.3, "sigma8": 0.9, "w0": -0.8}
GIVEN = COSMOLOGY | {"A_IA": 1.0, "eta_IA": 1.0, "dz_1": 0.05, "m_2": 0.1}
ELL = 2 * np.pi / SIDE * np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(PIXELS, 1 / PIXELS)]))
MASK = np.ones((2, PIXELS, PIXELS))
MASK[0, :10], MASK[1, :, :5], MASK[:, 40:] = 0, 0, 0.25


def theta(**changes):
    return np.array(list((GIVEN | changes).values()))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    np.save(mask := tmp_path_factory.mktemp("maps") / "mask.npy", MASK)
    bins = [
        {"smail": smail, "density": density, "sigma_e": sigma_e}
        for smail, density, sigma_e in zip(SMAIL, DENSITY, SIGMA_E, strict=True)
    ]
    options = LensingMapsOptions(
        name="lensing_maps", bins=bins, degrees=DEGREES, pixels=PIXELS, mask=mask
    )
    return LensingMapsModel(options, list(GIVEN))


@pytest.fixture(scope="module")
def convergence(model):
    draw = jax.jit(model.convergence)
    keys = list(jax.random.split(jax.random.key(0), 3000))
    return lambda row, count: np.array([draw(row, key) for key in keys[:count]])


@pytest.fixture(scope="module")
def maps(convergence):
    return convergence(theta(), 3000)


@pytest.fixture(scope="module")
def simulator(model):
    return model.compile()


@pytest.fixture(scope="module")
def shifts(model):
    both = jax.jit(model.spectra_and_shifts)
    return lambda **changes: np.array(both(theta(**changes))[1])


@pytest.fixture(scope="module")
def spectra():
    """pyccl's, of the pairs 1-1, 1-2 and 2-2, at every mode."""
    z, ell = np.linspace(0, 6, 1500), np.geomspace(ELL[0, 1], ELL.max(), 30)
    densities = [
        (moved := np.maximum(z - shift, 0)) ** a * np.exp(-((moved / z0) ** b))
        for (a, b, z0), shift in zip(SMAIL, (GIVEN["dz_1"], 0), strict=True)
    ]
    values = oracle.spectra(oracle.cosmology(**COSMOLOGY), z, densities, ell, A_IA=1, eta_IA=1)
    values *= (1 + GIVEN["m_2"]) ** np.arange(3)[:, None]
    return CubicSpline(np.log(ell), values, axis=1)(np.log(np.maximum(ELL, ell[0]))) * (ELL > 0)


def test_the_mean_spectra_are_pyccls(maps, spectra):
    modes = np.fft.fft2(maps) * SIDE / PIXELS**2
    power = np.array(
        [
            (modes[:, i] * modes[:, j].conj()).real.mean(0)
            for i, j in zip(*np.triu_indices(2), strict=True)
        ]
    )
    for low, high in [(1, 700), (700, 1500), (1500, 2800), (2800, 5000)]:
        band = (low <= ELL) & (high > ELL)
        np.testing.assert_allclose((power[:, band] / spectra[:, band]).mean(axis=1), 1, atol=0.01)


def test_each_pixel_is_lognormal(maps, spectra, shifts):
    for pixels, power, shift in zip(maps.swapaxes(0, 1), spectra[::2], shifts(), strict=True):
        width = np.sqrt(np.log1p(power.sum() / (SIDE * shift) ** 2))
        expected = stats.lognorm(width, -shift, shift * np.exp(-(width**2) / 2))
        levels = np.array([0.001, 0.05, 0.3, 0.5, 0.7, 0.95, 0.999])
        below = np.array([np.mean(pixels < value) for value in expected.ppf(levels)])
        np.testing.assert_allclose(stats.norm.ppf(below), stats.norm.ppf(levels), atol=0.015)
        assert pixels.min() > -shift


def test_shear_bias_multiplies_the_map(convergence):
    biased, plain = (convergence(theta(m_2=m), 1)[0] for m in (0.1, 0.0))
    np.testing.assert_allclose(biased, plain * np.array([1, 1.1])[:, None, None], atol=1e-6)


def test_the_shifts_are_the_fits_in_its_own_cosmology(shifts):
    z = np.linspace(0, 4, 2000)
    fit = 0.008 * z + 0.029 * z**2 - 0.0079 * z**3 + 0.00065 * z**4
    expected = [np.average(fit, weights=z**a * np.exp(-((z / z0) ** b))) for a, b, z0 in SMAIL]
    plain = {"w0": -1, "A_IA": 0, "dz_1": 0, "m_2": 0}
    usual = shifts(Omega_c=0.25 - 0.0486, **plain)
    np.testing.assert_allclose(usual, expected, rtol=2e-3)
    # The empty beam deepens with Omega_m, less what distances shrink by.
    assert np.all(np.abs(shifts(Omega_c=0.5 - 0.0486, **plain) / usual - 1.6) < 0.2)
    assert shifts(Omega_c=0.25 - 0.0486, **plain | {"dz_1": 0.05})[0] > 1.1 * usual[0]


def test_the_noise_follows_the_galaxies_in_each_pixel(simulator):
    x = simulator.simulate(np.tile(theta(sigma8=1e-3), (200, 1)), np.arange(200))
    assert (x.dtype, x.shape) == (np.float32, (200, 2, PIXELS, PIXELS))
    np.testing.assert_array_equal(x == 0, np.broadcast_to(MASK == 0, x.shape))
    variance = SIGMA_E**2 / (DENSITY * (60 * DEGREES / PIXELS) ** 2)
    for number, share in [(0, 1), (0, 0.25), (1, 1), (1, 0.25)]:
        found = x[:, number, MASK[number] == share].var()
        assert found == pytest.approx(variance[number] / share, rel=0.01)
    assert abs(np.corrcoef(x[:, 0].ravel(), x[:, 1].ravel())[0, 1]) < 0.005


def test_white_noise_is_normal_and_uncorrelated():
    values = np.array(white_noise(jax.random.key(0), (3, 501, 501))).ravel()
    assert stats.kstest(values, "norm").pvalue > 0.01
    for each in (values, values**2 - 1):
        lags = np.fft.irfft(np.abs(np.fft.rfft(each)) ** 2, len(each))
        assert np.abs(lags[1:] / lags[0]).max() < 5.5 / np.sqrt(len(each))


def test_a_row_depends_on_its_theta_and_seed_alone(simulator):
    rows = np.array([theta(sigma8=value) for value in np.linspace(0.6, 1, 20)])
    rows[3] = theta(Omega_c=-0.01)
    x = simulator.simulate(rows, np.arange(20))
    np.testing.assert_array_equal(simulator.simulate(rows[[18, 4]], [18, 4]), x[[18, 4]])
    assert not np.allclose(simulator.simulate(rows[[4]], [5]), x[4])
    assert np.isnan(x[3][MASK > 0]).all()
    assert np.isfinite(np.delete(x, 3, axis=0)).all()


def test_extreme_parameters_give_finite_maps(simulator):
    rows = [
        theta(Omega_c=cold, sigma8=sigma8, w0=w0, A_IA=alignment)
        for cold in (0, 1.2)
        for sigma8 in (0.2, 1.5)
        for w0 in (-2, -0.3)
        for alignment in (-6, 0, 6)
    ]
    assert np.all(simulator.simulate(np.array(rows), np.arange(len(rows))).std(axis=(2, 3)) < 0.3)


def test_the_map_of_sbi_lens_comes_from_its_random_numbers(survey_file):
    survey_file("sbi-lens/m_data__256N_10ms_27gpa_0.26se.npy")
    model = LensingMapsModel(sbi_lens.survey("sbi_lens"), sbi_lens.NAMES)
    white, noise = sbi_lens.reference_draws()
    made = jax.jit(lambda row: model.fields.transform(white, *model.spectra_and_shifts(row)))
    theirs = sbi_lens.reference_map() - sbi_lens.NOISE * noise
    error = np.std(made(sbi_lens.TRUTH) - theirs, axis=(1, 2)) / theirs.std(axis=(1, 2))
    assert error.max() < 0.015  # the table by its coordinates gives 0.12
