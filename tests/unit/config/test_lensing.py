import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from cosmili.core.errors import InputError
from cosmili.simulators.lensing.assembly import assemble
from cosmili.simulators.lensing.options import LensingOptions

TWO_BINS = [{"smail": [1, 2, z0], "density": 10} for z0 in (0.5, 1)]


def lensing(**settings):
    return LensingOptions(name="lensing", **settings)


def test_checking_imports_no_heavy_library():
    script = (
        "import sys; from cosmili.simulators.lensing.options import LensingOptions;"
        "assert LensingOptions(name='lensing').check(['S8', 'dz_1']) == (20,);"
        "assert not {'jax', 'astropy', 'sacc'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["sigma_8"], r"parameters\.sigma_8: .* Did you mean 'sigma8'"),
        (["sigma8", "S8"], r"parameters\.S8: sigma8 and S8 set the same"),
        (["Omega_m", "omega_c"], "set the same"),
        (["dz_2"], "no source bin 2"),
        (["eta_IA"], "Add A_IA"),
    ],
)
def test_bad_names(names, message):
    with pytest.raises(InputError, match=message):
        lensing().check(names)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cuts": [{"min": 3000}]}, r"simulator\.cuts: they leave no data"),
        ({"cuts": [{"pairs": [[1, 2]], "drop": True}]}, r"simulator\.cuts\[0\]"),
        ({"bins": [{"smail": [1, 2, 1]}]}, r"simulator\.bins\[0\]: the noise needs `density`"),
        ({"bins": [{"smail": [1, 2, 1], "density": [1, 2]}]}, "as many values of `density`"),
        ({"statistic": "xi", "scales": [1, 10]}, r"simulator\.covariance: it is missing"),
        ({"statistic": "xi"}, "needs angles"),
        ({"bins": [{"density": 1}]}, "either `smail` or `table`"),
        ({"scales": [10, 20], "edges": [10, 20]}, "Remove `scales`"),
        ({"edges": [20, 10]}, "each above the last"),
    ],
)
def test_bad_options(settings, message):
    with pytest.raises((InputError, ValidationError), match=message):
        lensing(**settings).check([])


def test_the_shape_waits_for_a_download(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = lensing(survey={"download": "des-y1/des_y1_3x2pt_sacc.fits"})
    assert options.check(["dz_4"]) is None
    with pytest.raises(InputError, match="Did you mean 'A_IA'"):
        options.check(["AIA"])


def test_cuts_shorten_only_a_full_vector(tmp_path):
    cuts = [{"max": 100}, {"pairs": [[2, 1]], "min": 50}, {"pairs": [[2, 2]], "drop": True}]
    options = lensing(bins=TWO_BINS, scales=[10, 100, 1000], cuts=cuts)
    assert options.check([]) == (3,)
    assert options.cut(np.arange(9)).tolist() == [0, 1, 4]
    assert options.cut(np.arange(3)).tolist() == [0, 1, 2]
    (tmp_path / "cl.txt").write_text("1 2 3")
    assert options.read_observation(tmp_path / "cl.txt") is None


@pytest.mark.parametrize("diagonal", [[1, 2, 3], [2, 3]])
def test_a_covariance_may_be_from_before_or_after_the_cuts(tmp_path, diagonal):
    np.save(path := tmp_path / "covariance.npy", np.diag(diagonal))
    survey, kept = assemble(lensing(scales=[10, 20, 30], cuts=[{"min": 15}], covariance=path))
    assert survey.covariance[np.ix_(kept, kept)].tolist() == [[2, 0], [0, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 1", "not positive definite"),
        ("1 0.5\n0 1", "not symmetric"),
        ("1 0\n0 nan", "NaN"),
        ("1 0 0\n0 1 0\n0 0 1", "the data have 2 values"),
    ],
)
def test_bad_covariances(tmp_path, text, message):
    (path := tmp_path / "covariance.txt").write_text(text)
    with pytest.raises(InputError, match=rf"simulator\.covariance: .*{message}"):
        lensing(scales=[10, 20], covariance=path).check([])
