"""Two-point statistics from SACC files."""

import re
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path

import numpy as np
import sacc

from cosmili.core.errors import InputError
from cosmili.readers.surveys.redshifts import RedshiftDistribution, Tabulated
from cosmili.readers.surveys.survey import (
    FAMILIES,
    Entry,
    Statistic,
    Survey,
    Window,
    ordered_pair,
    tracers_of,
)

DATA_TYPES: dict[str, Statistic] = {
    "galaxy_shear_cl_ee": "cl",
    "cl_ee": "cl",
    "galaxy_shear_xi_plus": "xi+",
    "galaxy_shear_xi_minus": "xi-",
    "galaxy_shear_cosebi_ee": "cosebis",
    "galaxy_shearDensity_cl_e": "cl_gs",
    "galaxy_density_cl": "cl_gg",
    "galaxy_shearDensity_xi_t": "gammat",
    "galaxy_density_xi": "wtheta",
    "cl_0e": "cl_gs",
    "cl_e0": "cl_gs",
    "cl_00": "cl_gg",
}
SCALE_TAGS = dict.fromkeys(FAMILIES["cl"], "ell") | {"cosebis": "n"}
# How a tracer's quantity or name tells that it is of shear, or else of counts.
SOURCE, LENS = "shear|source|src|wl", "density|lens|gc"


def read_sacc(path: Path, wanted: Collection[Statistic], *, hdf5: bool) -> Survey:
    """The survey, with its bins in the order of the numbers in their tracers' names."""
    data = (sacc.Sacc.load_hdf5 if hdf5 else sacc.Sacc.load_fits)(str(path))
    rows = [row for row, point in enumerate(data.data) if DATA_TYPES.get(point.data_type) in wanted]
    points = [data.data[row] for row in rows]
    lens_first = cache(partial(_lens_first, data, path))
    used: dict[str, set[str]] = {"shear": set(), "counts": set()}
    for point in points:
        kinds = tracers_of(DATA_TYPES[point.data_type])
        for kind, name in zip(kinds, lens_first(point.data_type, point.tracers), strict=True):
            used[kind].add(name)
    names = {kind: sorted(each, key=_natural_order) for kind, each in used.items()}
    window = cache(_window)  # so that pairs which share a window share its projection
    entries = []
    for point in points:
        statistic = DATA_TYPES[point.data_type]
        named = zip(tracers_of(statistic), lens_first(point.data_type, point.tracers), strict=True)
        pair = ordered_pair(statistic, *(names[kind].index(name) for kind, name in named))
        scale = float(point.tags[SCALE_TAGS.get(statistic, "theta")])
        given = point.get_tag("window")
        if isinstance(given, sacc.TopHatWindow):
            entries.append(Entry(statistic, pair, scale, (given.min, given.max)))
        else:
            weights = window(given, point.get_tag("window_ind")) if given else None
            entries.append(Entry(statistic, pair, scale, window=weights))
    return Survey(
        bins=_bins(data, names["shear"], path),
        lenses=_bins(data, names["counts"], path),
        entries=entries,
        covariance=data.covariance.dense[np.ix_(rows, rows)] if data.has_covariance() else None,
        values=data.mean[rows],
        origins={DATA_TYPES[point.data_type]: point.data_type for point in points}
        | {
            "n(z)": f"the tracers {', '.join(names['shear'] + names['counts'])}",
            "covariance": "the file's",
        },
    )


def _lens_first(data: sacc.Sacc, path: Path, kind: str, names: tuple[str, str]) -> tuple[str, ...]:
    """The two tracers with the lens first, as files give galaxy-galaxy lensing in either order."""
    if len(set(tracers_of(DATA_TYPES[kind]))) == 1 or names[0] == names[1]:
        return names

    def correlated_alone(name: str, tracer: str) -> bool:
        kinds = data.get_data_types((name, name))
        return any(tracers_of(DATA_TYPES[k]) == (tracer, tracer) for k in kinds if k in DATA_TYPES)

    def signs(name: str) -> list[int]:
        """Clues that are positive for a source and negative for a lens, the surest first."""
        texts = [str(data.tracers[name].quantity).lower(), name.lower()]
        by_text = [bool(re.search(SOURCE, t)) - bool(re.search(LENS, t)) for t in texts]
        return [correlated_alone(name, "shear") - correlated_alone(name, "counts"), *by_text]

    if signs(names[0]) == signs(names[1]):
        raise InputError(
            f"{path} does not tell which of {' and '.join(names)} is the source in {kind}. Give "
            "its tracers the quantities galaxy_shear and galaxy_density."
        )
    return tuple(sorted(names, key=signs))


def _bins(data: sacc.Sacc, names: list[str], path: Path) -> list[RedshiftDistribution]:
    return [
        Tabulated(np.array(tracer.z, float), np.array(tracer.nz, float), f"{path}, {name}")
        for name in names
        if isinstance(tracer := data.tracers[name], sacc.tracers.NZTracer)
    ]


def _window(window: sacc.Window | sacc.BandpowerWindow, band: int | None) -> Window:
    scales = np.array(window.values, float)
    if isinstance(window, sacc.BandpowerWindow):
        # These carry their own normalisation, such as the inverse of the mode coupling.
        return Window(scales, np.array(window.weight[:, band], float))
    weights = window.weight * np.gradient(scales)
    return Window(scales, weights / weights.sum())


def _natural_order(name: str) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
