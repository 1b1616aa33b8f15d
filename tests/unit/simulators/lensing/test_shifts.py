import jax
import numpy as np
import pytest

from cosmili.config.checks import check_analysis
from cosmili.config.reading import parse_analysis
from cosmili.core.errors import InputError
from cosmili.simulators.lensing.model import LensingModel
from cosmili.simulators.lensing.options import LensingOptions


def test_a_large_shift_equals_a_shifted_table(tmp_path):
    def spectrum(centre, **settings):
        z = np.arange(0.005, 3, 0.01)
        table = tmp_path / f"{centre}.txt"
        np.savetxt(table, np.c_[z, np.maximum(0.16 - (z - centre) ** 2, 0) ** 2])
        options = LensingOptions(name="lensing", bins=[{"table": table, "density": 5}], **settings)
        return jax.jit(LensingModel(options, ["dz_1"]).mean)

    shifted, expected = spectrum(0.6, max_shift=1), spectrum(1.2)
    np.testing.assert_allclose(shifted(np.array([0.6])), expected(np.zeros(1)), rtol=3e-3)
    np.testing.assert_allclose(expected(np.array([-0.6])), shifted(np.zeros(1)), rtol=3e-3)


@pytest.mark.parametrize(
    ("prior", "needed"),
    [({"uniform": [-1, 1]}, 1), ({"normal": [0, 0.1]}, 0.4), ({"fixed": 0.6}, 0.6)],
)
def test_a_prior_beyond_the_grids_is_refused_with_the_remedy(tmp_path, prior, needed):
    def check(**simulator):
        settings = {
            "name": "shifts",
            "simulator": {"name": "lensing"} | simulator,
            "parameters": {"S8": {"uniform": [0.5, 1]}, "dz_1": prior},
            "observations": {"mock": {"truth": {"S8": 0.8, "dz_1": 0}}},
            "methods": "exact",
        }
        return check_analysis(parse_analysis(settings, tmp_path))

    with pytest.raises(InputError, match=f"parameters.dz_1: .*max_shift: {needed}`"):
        check()
    assert check(max_shift=needed).shape == (20,)
