import gzip

import numpy as np
import pytest
import sacc
from astropy.io import fits

from cosmili.core.errors import InputError
from cosmili.problem.observations import Observation
from cosmili.readers.surveys.extensions import Extensions
from cosmili.readers.surveys.files import read_survey
from cosmili.simulators.lensing.assembly import assemble
from cosmili.simulators.lensing.options import LensingOptions

KIDS = "kids1000/bp_KIDS1000_with_m_bias.fits"
KIDS_XI = "kids1000/xipm_KIDS1000_with_m_bias.fits"
DES = "des-y1/des_y1_3x2pt_sacc.fits"
DES_Y3 = "des-y3-kids1000/DES-Y3_xipm_and_KiDS-1000_COSEBIs_2.0_300.0.fits"
BANDS = {
    "edges": {"min": 100, "max": 1500, "count": 8},
    "apodisation": {"min": 0.5, "max": 300, "width": 0.5},
}


def test_kids_shear_is_taken_from_behind_the_galaxy_lensing(survey_file):
    survey = read_survey(survey_file(KIDS))
    expected = np.load(survey_file("kids1000/kids1000_bandpowers.npz"))
    np.testing.assert_array_equal(survey.values, expected["data"])
    np.testing.assert_array_equal(survey.covariance, expected["covariance"])
    np.testing.assert_allclose([each.density for each in survey.bins], expected["nz"], 1e-4)


def test_des_shear_is_selected_by_type(survey_file):
    survey = read_survey(survey_file(DES))
    statistics = [entry.statistic for entry in survey.entries]
    assert (statistics.count("xi+"), statistics.count("xi-"), len(survey.bins)) == (167, 60, 4)
    smallest = min(e.scale for e in survey.entries if (e.statistic, e.pair) == ("xi-", (3, 3)))
    assert smallest == pytest.approx(44.8, abs=0.05)


def test_wide_bins_without_edges_get_the_published_ones(survey_file):
    options = LensingOptions(name="lensing", survey=survey_file(KIDS_XI))
    edges = np.unique(np.round([entry.edges for entry in assemble(options)[0].entries], 9))
    np.testing.assert_allclose(edges, np.geomspace(0.5, 300, 10), rtol=1e-6)
    assert list(options.revised_files([])) == ["survey"]


def test_cuts_give_the_length_of_the_kids_paper_and_reach_the_observation(survey_file):
    path = survey_file(KIDS_XI)
    options = LensingOptions(name="lensing", survey=path, cuts=[{"statistic": "xi-", "min": 4}])
    plus, minus = fits.getdata(path, "xiP"), fits.getdata(path, "xiM")
    assert options.check([]) == (225,)
    expected = np.r_[plus["VALUE"], minus["VALUE"][minus["ANG"] > 4]]
    np.testing.assert_array_equal(options.read_observation(path), expected)


def test_an_observation_must_hold_the_simulators_entries(survey_file):
    options = LensingOptions(name="lensing", survey=survey_file(KIDS), **BANDS)
    with pytest.raises(InputError, match="0 values of bandpower of bins 1-1"):
        options.read_observation(survey_file(KIDS_XI))


@pytest.mark.parametrize("save", [sacc.Sacc.save_fits, sacc.Sacc.save_hdf5])
def test_sacc_windows_and_the_order_of_tracers(tmp_path, save):
    data, z, weights = sacc.Sacc(), np.linspace(0, 2, 5), np.arange(8.0).reshape(4, 2)
    for name, height in (("bin10", 10), ("bin2", 2)):
        data.add_tracer("NZ", name, z, np.full(5, height))
    bands = sacc.BandpowerWindow(np.arange(20, 24), weights)
    data.add_ell_cl("galaxy_shear_cl_bb", "bin2", "bin2", [21, 22], [0, 0], window=bands)
    data.add_ell_cl("galaxy_shear_cl_ee", "bin10", "bin2", [21, 22], [5, 6], window=bands)
    hat = sacc.TopHatWindow(1.0, 3.0)
    data.add_data_point("galaxy_shear_xi_plus", ("bin2", "bin2"), 7, theta=2.0, window=hat)
    data.add_covariance(np.arange(1.0, 6))
    save(data, path := str(tmp_path / "data.sacc"))

    survey = read_survey(tmp_path / "data.sacc")
    assert [each.density[0] for each in survey.bins] == [2, 10]
    assert survey.values.tolist() == [5, 6, 7]
    np.testing.assert_array_equal(survey.covariance, np.diag([3, 4, 5]))
    assert (survey.entries[1].pair, survey.entries[2].edges) == ((0, 1), (1, 3))
    np.testing.assert_array_equal(survey.entries[1].window.weights, weights[:, 1])
    with pytest.raises(InputError, match=r"simulator\.statistic: .* holds cl and xi"):
        LensingOptions(name="lensing", survey=path).check([])
    assert LensingOptions(name="lensing", survey=path, statistic="cl").check([]) == (2,)


def test_twopoint_bin_edges_and_units(survey_file, tmp_path):
    with fits.open(survey_file(KIDS_XI)) as hdus:
        table = hdus["xiP"]
        edges = [
            fits.Column(name, "D", "deg", array=table.data["ANG"] * factor / 60)
            for name, factor in (("ANGLEMIN", 0.5), ("ANGLEMAX", 2))
        ]
        hdus["xiP"] = fits.BinTableHDU.from_columns([*table.columns, *edges], table.header)
        hdus.writeto(tmp_path / "edges.fits")
    entry = read_survey(tmp_path / "edges.fits").entries[0]
    assert entry.edges == pytest.approx((entry.scale / 2, entry.scale * 2))


def test_a_compressed_file(survey_file, tmp_path):
    (tmp_path / "kids.fits.gz").write_bytes(gzip.compress(survey_file(KIDS).read_bytes(), 1))
    assert len(read_survey(tmp_path / "kids.fits.gz").entries) == 120


@pytest.mark.parametrize(
    ("removed", "message"),
    [
        ("NZ_SOURCE", r"simulator\.bins: .* n\(z\) is known for 0"),
        ("COVMAT", r"simulator\.covariance"),
    ],
)
def test_a_missing_table_is_named(survey_file, tmp_path, removed, message):
    with fits.open(survey_file(KIDS_XI)) as hdus:
        del hdus[removed]
        hdus.writeto(tmp_path / "partial.fits")
    with pytest.raises(InputError, match=message):
        LensingOptions(name="lensing", survey=tmp_path / "partial.fits").check([])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        (KIDS, {}, r"simulator\.edges: band powers need"),
        (KIDS, {"edges": BANDS["edges"]}, r"simulator\.apodisation"),
        (KIDS, BANDS | {"edges": [100, 1500]}, "shares its bin"),
        (KIDS, BANDS | {"edges": [200, 1500]}, "lies outside"),
        ("kids1000/cosebis_KIDS1000_with_m_bias.fits", {}, "holds no shear spectra"),
        (DES_Y3, {}, r"extensions\.nz: .* Choose from nz_source_kids, nz_source_des"),
        (DES_Y3, {"extensions": {"nz": "nz_source_kids"}}, "has 5 bins, but .* of 4"),
        (DES_Y3, {"extensions": {"data": "En"}}, "cannot be 'En'.* has xip, xim"),
        (DES, {"extensions": {"nz": "source"}}, "is a SACC file"),
        ("kids1000/deltaz.asc", {}, r"simulator\.survey: .* not a FITS file"),
    ],
)
def test_faults_are_named(survey_file, name, settings, message):
    with pytest.raises(InputError, match=message):
        LensingOptions(name="lensing", survey=survey_file(name), **settings).check([])


def test_a_truncated_file(survey_file, tmp_path):
    (tmp_path / "short.fits").write_bytes(survey_file(KIDS).read_bytes()[:20000])
    with pytest.raises(InputError, match=r"cannot be read.*truncated"):
        read_survey(tmp_path / "short.fits")


def test_des_y3_is_read_with_the_chosen_redshifts(survey_file):
    path = survey_file(DES_Y3)
    options = LensingOptions(name="lensing", survey=path, extensions={"nz": "nz_source_des"})
    expected = np.r_[fits.getdata(path, "xip")["VALUE"], fits.getdata(path, "xim")["VALUE"]]
    np.testing.assert_array_equal(options.read_observation(path), expected)
    np.testing.assert_allclose(options.noise_covariance(), fits.getdata(path, "COVMAT")[:400, :400])
    last = read_survey(path, options.extensions).bins[-1]
    np.testing.assert_array_equal(last.density, fits.getdata(path, "nz_source_des")["BIN4"])
    assert "n(z): extension nz_source_des" in next(options.readings())[1]


def test_a_second_measurement_must_be_chosen_from(survey_file, tmp_path):
    with fits.open(survey_file(KIDS_XI)) as hdus:
        hdus.append(hdus["xiP"].copy())
        hdus[-1].name = "blinded"
        hdus.writeto(path := tmp_path / "two.fits")
    with pytest.raises(InputError, match=r"(?i)in xiP, xiM, blinded\. Name those of one"):
        read_survey(path)
    assert len(read_survey(path, Extensions(data=["xip"])).entries) == 135


def test_des_is_the_same_in_hdf5(survey_file, tmp_path):
    sacc.Sacc.load_fits(str(survey_file(DES))).save_hdf5(str(path := tmp_path / "des.hdf5"))
    found, expected = read_survey(path), read_survey(survey_file(DES))
    assert found.entries == expected.entries
    np.testing.assert_array_equal(found.covariance, expected.covariance)
    options = LensingOptions(name="lensing", survey=path)
    np.testing.assert_array_equal(Observation(file=str(path)).read(options)["x"], expected.values)
