"""The redshift distributions and the shape noise that a config's `bins` describe."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.readers.files import DataFile
from cosmili.readers.surveys.redshift_tables import describe_redshift_table, read_redshift_table
from cosmili.readers.surveys.redshifts import PhotometricBin, RedshiftDistribution, Smail, Tabulated
from cosmili.simulators.lensing.settings import SourceBins

ARCMIN2_PER_STERADIAN = (10800 / np.pi) ** 2


def within_key(key: str) -> AbstractContextManager[None]:
    """Puts `simulator.KEY` before the message of any InputError."""
    return naming(f"simulator.{key}", always=True)


def source_bins(
    groups: list[SourceBins], needs_noise: bool, key: str = "bins"
) -> tuple[list[RedshiftDistribution], Array]:
    """The n(z) of each bin, and its shape noise or, for `lenses`, its shot noise."""
    bins: list[RedshiftDistribution] = []
    shape_noise: list[float] = []
    for index, group in enumerate(groups):
        with within_key(f"{key}[{index}]"):
            found = _distributions(group)
            if needs_noise:
                shape_noise.extend(_noise(group, len(found), shapes=key == "bins"))
        bins += found
    return bins, np.array(shape_noise)


def _distributions(group: SourceBins) -> list[RedshiftDistribution]:
    found: list[Smail | Tabulated]
    if group.smail:
        found = [Smail(*group.smail)]
    else:
        assert group.table is not None
        found = [*read_redshift_table(group.table.verified(), group.redshifts)]
    if not group.split:
        return [*found]
    if len(found) > 1:
        raise InputError(f"`split` divides one n(z), but the table holds {len(found)}. Remove it.")
    quantiles = np.linspace(0, 1, group.split + 1).tolist()
    return [PhotometricBin(found[0], limits, group.photo_z) for limits in pairwise(quantiles)]


def _noise(group: SourceBins, count: int, *, shapes: bool) -> Array:
    if group.density is None:
        raise InputError("the noise needs `density`. Give the galaxies per arcmin² of each bin.")
    density, sigma_e = np.atleast_1d(group.density, group.sigma_e if shapes else 1.0)
    if group.split and len(density) == 1:
        density = np.repeat(density / count, count)
    if len(density) != count or len(sigma_e) not in (1, count):
        raise InputError(
            f"it holds n(z) for {count} bin(s). Give as many values of `density`, and one or as "
            "many of `sigma_e`."
        )
    return sigma_e**2 / (density * ARCMIN2_PER_STERADIAN)


def table_readings(groups: list[SourceBins] | None) -> Iterator[tuple[DataFile, str]]:
    for group in groups or ():
        if group.table:
            yield group.table, describe_redshift_table(group.table.path, group.redshifts)
