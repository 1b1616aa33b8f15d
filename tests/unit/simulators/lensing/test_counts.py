"""Galaxy counts, COSEBIs, alignments by bin, and lists of cuts."""

import jax
import numpy as np
import pytest
import sacc
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.special import j0

from cosmili.core.errors import InputError
from cosmili.simulators.lensing.assembly import assemble
from cosmili.simulators.lensing.cosebis import cosebi_filters
from cosmili.simulators.lensing.options import LensingOptions

Z = np.arange(0.005, 2.5, 0.01)
SOURCES = [np.exp(-0.5 * ((Z - mean) / 0.15) ** 2) for mean in (0.6, 1.0)]
LENSES = [np.exp(-0.5 * ((Z - mean) / 0.05) ** 2) for mean in (0.3, 0.5, 0.7)]
BIAS = {"b_1": 1.3, "b_2": 1.6, "b_3": 2.0}
DES = "des-y1/des_y1_3x2pt_sacc.fits"


def predict(options, **given):
    return np.array(jax.jit(options.model(list(given)).mean)(np.array([*given.values()], float)))


@pytest.fixture
def forecast(tmp_path):
    for name, bins in (("sources", SOURCES), ("lenses", LENSES)):
        np.savetxt(tmp_path / f"{name}.txt", np.column_stack([Z, *bins]))
    settings = {
        "name": "lensing",
        "tracers": ["shear", "counts"],
        "bins": [{"table": tmp_path / "sources.txt", "density": [4, 5]}],
        "lenses": [{"table": tmp_path / "lenses.txt", "density": [0.1, 0.2, 0.3]}],
        "scales": [50, 200, 800],
    }
    return lambda **changes: LensingOptions(**settings | changes)


def test_spectra_and_their_covariance_are_pyccls(oracle, forecast):
    options = forecast()
    entries = assemble(options)[0].entries
    z = np.arange(0, 2.5, 0.002)
    bins = [[np.interp(z, Z, each) for each in kind] for kind in (SOURCES, LENSES)]
    expected = oracle.with_counts(oracle.cosmology(), z, *bins, BIAS.values(), entries, A_IA=1)
    assert len(entries) == 15 * 3
    ours = predict(options, **BIAS, A_IA=1)
    x = options.build([*BIAS, "A_IA"]).simulate([[*BIAS.values(), 1]] * 3000, np.arange(3000))
    np.testing.assert_allclose((ours - expected) / x.std(axis=0), 0, atol=0.05)

    at = {(e.statistic, e.pair): row for row, e in enumerate(entries) if e.scale == 200}
    per_steradian, modes = (10800 / np.pi) ** 2, 0.125 * 401 * (800 - 50) / 2
    lens = expected[at["cl_gg", (1, 1)]] + 1 / (0.2 * per_steradian)
    source = expected[at["cl", (0, 0)]] + 0.26**2 / (4 * per_steradian)
    cross = at["cl_gs", (1, 0)]
    assert x[:, cross].var() == pytest.approx(
        (lens * source + expected[cross] ** 2) / modes, rel=0.08
    )
    assert x[:, at["cl_gg", (1, 1)]].var() == pytest.approx(2 * lens**2 / modes, rel=0.08)


def test_des_clustering_and_galaxy_lensing_are_pyccls(oracle, survey_file):
    cuts = [{"statistic": name, "drop": True} for name in ("xi+", "xi-")]
    options = LensingOptions(
        name="lensing", survey=survey_file(DES), tracers="shear, counts", cuts=cuts
    )
    (survey, kept), z = assemble(options), np.arange(0, 4.2, 0.002)
    bias = {f"b_{number}": 1.2 + 0.15 * number for number in range(1, 6)}
    sources, lenses = (
        oracle.shifted(survey.bins, z, [0] * 4),
        oracle.shifted(survey.lenses, z, [0, 0.02, 0, 0, 0]),
    )
    entries = [survey.entries[row] for row in kept]
    expected = oracle.with_counts(
        oracle.cosmology(), z, sources, lenses, bias.values(), entries, A_IA=0.7
    )
    error = predict(options, **bias, dz_lens_2=0.02, A_IA=0.7) - expected
    assert len(error) == 176 + 54
    assert error @ np.linalg.solve(options.noise_covariance(), error) < 0.05


@pytest.mark.parametrize("lens_first", [True, False])
@pytest.mark.parametrize("kind", ["sacc", "twopoint"])
def test_files_may_give_the_lens_and_the_source_in_either_order(tmp_path, kind, lens_first):
    pairs, path = (
        [(lens, source) for lens in range(3) for source in range(2)],
        tmp_path / "ggl.fits",
    )
    order = slice(None, None, 1 if lens_first else -1)
    if kind == "sacc":
        data = sacc.Sacc()
        for stem, quantity, bins in (
            ("a", "galaxy_shear", SOURCES),
            ("b", "galaxy_density", LENSES),
        ):
            for number, density in enumerate(bins):
                data.add_tracer("NZ", f"{stem}{number}", Z, density, quantity=quantity)
        for lens, source in pairs:
            names = (f"b{lens}", f"a{source}")[order]
            data.add_data_point("galaxy_shearDensity_xi_t", names, 10 * lens + source, theta=20.0)
        data.add_covariance(np.eye(6))
        data.save_fits(str(path))
    else:

        def table(name, **columns):
            made = [fits.Column(key, "D", array=values) for key, values in columns.items()]
            return fits.BinTableHDU.from_columns(made, name=name)

        first, second = np.transpose(pairs)[order] + 1
        gammat = table(
            "gammat", BIN1=first, BIN2=second, ANG=[20] * 6, VALUE=np.dot(pairs, [10, 1])
        )
        gammat.header["2PTDATA"] = True
        for side, (quantity, kernel) in enumerate([("GPR", "lens"), ("G+R", "source")][order], 1):
            gammat.header.update({f"QUANT{side}": quantity, f"KERNEL_{side}": kernel})
        covariance = fits.ImageHDU(
            np.eye(6), fits.Header({"NAME_0": "gammat", "STRT_0": 0}), "COVMAT"
        )
        nz = [
            table(name, Z_MID=Z, **{f"BIN{i}": each for i, each in enumerate(bins, 1)})
            for name, bins in (("source", SOURCES), ("lens", LENSES))
        ]
        fits.HDUList([fits.PrimaryHDU(), covariance, gammat, *nz]).writeto(path)
    options = LensingOptions(name="lensing", survey=path, tracers=["counts", "shear"])
    survey, _ = assemble(options)
    assert [entry.pair for entry in survey.entries] == pairs
    assert options.read_observation(path).tolist() == [0, 1, 10, 11, 20, 21]
    np.testing.assert_array_equal([each.density for each in survey.lenses], LENSES)


def test_each_bin_has_its_own_alignments(forecast):
    options = forecast(tracers=["shear"], lenses=None)
    mixed = predict(options, A_IA=2, A_IA_2=0).reshape(3, 3)
    np.testing.assert_allclose(mixed[0], predict(options, A_IA=2)[:3], rtol=1e-12)
    np.testing.assert_allclose(mixed[2], predict(options, h=0.6774)[-3:], rtol=1e-12)


@pytest.mark.parametrize(
    ("cut", "smallest"),
    [
        ({"statistic": "cl_gs", "min": [0, 100, 300]}, [50, 50, 200, 200, 800, 800]),
        ({"statistic": "cl_gs", "min": [0, 100, 300, 0, 0, 100]}, [50, 200, 800, 50, 50, 200]),
        (
            {"statistic": "cl_gs", "pairs": [[2, 1], [1, 2]], "min": [300, 100]},
            [50, 200, 800, 50, 50, 50],
        ),
    ],
)
def test_limits_by_pair_or_by_lens_bin(forecast, cut, smallest):
    survey, kept = assemble(forecast(cuts=[cut]))
    entries = [entry for row in kept if (entry := survey.entries[row]).statistic == "cl_gs"]
    pairs = sorted({entry.pair for entry in entries})
    assert [min(e.scale for e in entries if e.pair == pair) for pair in pairs] == smallest


@pytest.mark.parametrize(
    ("changes", "names", "message"),
    [
        ({}, ["b_1", "b_3"], "parameters.b_2: each lens bin needs a bias"),
        ({}, [*BIAS, "dz_lens_4"], "there is no lens bin 4"),
        ({"tracers": ["shear"], "lenses": None}, ["b_1"], "no lens bin 1.*tracers"),
        ({"cuts": [{"min": [1, 2, 3]}]}, BIAS, "Name a `statistic`"),
        ({"cuts": [{"statistic": "cl", "max": [9] * 4}]}, BIAS, "or 3 for the pairs 1-1, 1-2, 2-2"),
    ],
)
def test_faults_are_named(forecast, changes, names, message):
    with pytest.raises(InputError, match=message):
        forecast(**changes).check(names)


@given(st.floats(0.3, 5), st.floats(10, 1000), st.integers(1, 20))
def test_cosebi_filters_are_orthonormal_and_blind_to_ambiguous_modes(smallest, ratio, modes):
    angles, weights = cosebi_filters(smallest, smallest * ratio, modes)
    unit = angles / angles[-1]
    np.testing.assert_allclose(
        weights @ np.c_[unit**0, unit**2] / np.abs(weights).sum(1)[:, None], 0, atol=1e-10
    )
    steps = np.polynomial.legendre.leggauss(len(angles))[1] * np.log(ratio) / 2 * angles
    filters = weights / (angles * steps)
    np.testing.assert_allclose(
        filters * steps @ filters.T / (smallest * (ratio - 1)), np.eye(modes), atol=1e-8
    )
    # Each has n + 1 roots, all within the range, and ends positive.
    assert np.count_nonzero(np.diff(np.sign(filters)), axis=1).tolist() == [*range(2, modes + 2)]
    assert (filters[:, -1] > 0).all()


def test_cosebis_are_the_integral_of_pyccls_spectrum(oracle, forecast, tmp_path):
    np.save(tmp_path / "covariance.npy", np.eye(18))
    settings = {
        "statistic": "cosebis",
        "angles": {"min": 2, "max": 100},
        "modes": 6,
        "scales": None,
    }
    options = forecast(
        tracers="shear", lenses=None, covariance=tmp_path / "covariance.npy", **settings
    )
    coarse, ell = np.geomspace(2, 6e4, 90), np.r_[2:3000:2, 3000:60000:20]
    spectra = oracle.spectra(oracle.cosmology(), Z, SOURCES, coarse)
    cl = np.exp([np.interp(np.log(ell), np.log(coarse), np.log(each)) for each in spectra])
    angles, weights = cosebi_filters(*np.deg2rad([2 / 60, 100 / 60]), 6)
    windows = weights @ (j0(x := np.outer(angles, ell)) * np.exp(-((x / 150) ** 4)))
    expected = simpson(cl[:, None] * windows * ell, x=ell) / (2 * np.pi)
    np.testing.assert_allclose(predict(options, h=0.6774), expected.ravel(), rtol=0.01)
