import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.simulators.lensing.bins import source_bins
from cosmili.simulators.lensing.settings import SourceBins
from cosmili.simulators.lensing.sources import Sources


@pytest.mark.parametrize("photo_z", [0, 0.05])
def test_split_bins_hold_the_galaxies_that_a_catalogue_would(photo_z):
    group = SourceBins(smail=(2, 0.68, 0.11), split=3, photo_z=photo_z, density=27)
    bins, noise = source_bins([group], needs_noise=True)
    np.testing.assert_allclose(noise, np.full(3, 0.26**2 / 9 * np.deg2rad(1 / 60) ** 2))

    rng = np.random.default_rng(0)
    z = 0.11 * rng.gamma(3 / 0.68, size=10**6) ** (1 / 0.68)
    measured = rng.normal(z, photo_z * (1 + z))
    number = np.digitize(measured, [0, *np.quantile(z, [1 / 3, 2 / 3])])
    edges = np.linspace(0, 12, 2401)
    centres = (edges[1:] + edges[:-1]) / 2
    for index, shares in enumerate(Sources(bins, 0.2).shares(edges)):
        galaxies = z[number == index + 1]
        assert shares @ centres == pytest.approx(galaxies.mean(), rel=0.003)
        assert shares @ (centres - shares @ centres) ** 2 == pytest.approx(
            galaxies.var(), rel=0.015
        )


def test_only_one_distribution_can_be_split(tmp_path):
    (path := tmp_path / "nz.txt").write_text("# z_mid a b\n0.1 1 0\n0.3 2 1\n0.5 0 2\n")
    with pytest.raises(InputError, match="the table holds 2"):
        source_bins([SourceBins(table=path, split=2)], needs_noise=False)
