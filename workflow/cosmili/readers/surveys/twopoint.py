"""Measurements from the two-point FITS files of CosmoSIS, which KiDS and DES publish."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units
from astropy.io import fits

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.surveys.extensions import Extensions
from cosmili.readers.surveys.redshifts import RedshiftDistribution, Tabulated
from cosmili.readers.surveys.survey import (
    FAMILIES,
    Entry,
    Statistic,
    Survey,
    ordered_pair,
    tracers_of,
)

# The statistic for each pair of a table's quantities, with that of the counts first.
QUANTITIES: dict[tuple[str, str], Statistic] = {
    ("G+R", "G+R"): "xi+",
    ("G-R", "G-R"): "xi-",
    ("GEF", "GEF"): "cl",
    ("GPR", "G+R"): "gammat",
    ("GPR", "GPR"): "wtheta",
    ("GPF", "GEF"): "cl_gs",
    ("GPF", "GPF"): "cl_gg",
}
# KiDS marks these as spectra, so that only the names of their tables tell them apart.
RENAMED: dict[str, Statistic | None] = {"PEEE": "bandpower", "EN": "cosebis"}
RENAMED |= dict.fromkeys(["PEEB", "PNEE", "PNEB", "PNN", "BN"])


def read_twopoint(
    hdus: fits.HDUList, path: Path, chosen: Extensions, wanted: Collection[Statistic]
) -> Survey:
    tables = _measurements(hdus, path, chosen.data, wanted)
    if not tables:
        return Survey([], [])
    distributions = [hdu for hdu in hdus if "Z_MID" in _column_names(hdu)]

    def redshifts(tracer: str, key: str) -> Any:
        if not (kernels := _kernels(tables, tracer)):
            return None
        if name := getattr(chosen, key):
            return _named(distributions, name, key, path)
        return next((hdu for hdu in distributions if hdu.name.upper() in kernels), None)

    nz, lens_nz = redshifts("shear", "nz"), redshifts("counts", "lens_nz")
    image = _covariance_image(hdus, path, chosen.covariance)
    parts: list[tuple[str, Any]] = [(statistic, hdu) for hdu, statistic in tables]
    parts += [("n(z)", nz), ("lens n(z)", lens_nz), ("covariance", image)]
    return Survey(
        bins=[] if nz is None else _bins(nz, path),
        lenses=[] if lens_nz is None else _bins(lens_nz, path),
        entries=[entry for hdu, statistic in tables for entry in _entries(hdu, statistic)],
        covariance=None if image is None else _covariance(image, [h for h, _ in tables], path),
        values=np.concatenate([hdu.data["VALUE"] for hdu, _ in tables]).astype(float),
        origins={part: f"extension {hdu.name}" for part, hdu in parts if hdu is not None},
        unused_nz=tuple(hdu.name for hdu in distributions if hdu not in (nz, lens_nz)),
    )


def _column_names(hdu: Any) -> list[str]:
    return [name.upper() for name in hdu.columns.names] if hasattr(hdu, "columns") else []


def _named(candidates: list[Any], name: str, key: str, path: Path) -> Any:
    for hdu in candidates:
        if hdu.name.upper() == name.upper():
            return hdu
    choices = ", ".join(hdu.name for hdu in candidates) or "none"
    raise InputError(f"`extensions.{key}` cannot be '{name}'. For that, {path} has {choices}.")


def _measurements(
    hdus: fits.HDUList, path: Path, names: list[str], wanted: Collection[Statistic]
) -> list[tuple[Any, Statistic]]:
    tables = [
        (hdu, statistic) for hdu in hdus if (statistic := _statistic(hdu)) in wanted and statistic
    ]
    if chosen := [_named([hdu for hdu, _ in tables], name, "data", path) for name in names]:
        tables = [table for table in tables if table[0] in chosen]
    samples = max(len(_kernels(tables, tracer)) for tracer in ("shear", "counts"))
    entries = [entry for hdu, statistic in tables for entry in _entries(hdu, statistic)]
    if samples > 1 or len(set(entries)) < len(entries):
        raise InputError(
            f"{path} holds several source samples or measurements, in "
            f"{', '.join(hdu.name for hdu, _ in tables)}. Name those of one as "
            "`extensions: {data: [NAME, ...]}`."
        )
    return tables


def _sides(hdu: fits.BinTableHDU) -> str:
    """ "12" or "21": the suffixes of its two tracers' cards and columns, with the counts first."""
    return (
        "21"
        if hdu.header["QUANT2"].startswith("GP") > hdu.header["QUANT1"].startswith("GP")
        else "12"
    )


def _kernels(tables: list[tuple[Any, Statistic]], tracer: str) -> set[str]:
    return {
        hdu.header[f"KERNEL_{side}"].upper()
        for hdu, statistic in tables
        for side, kind in zip(_sides(hdu), tracers_of(statistic), strict=True)
        if kind == tracer
    }


def _statistic(hdu: fits.BinTableHDU) -> Statistic | None:
    if not hdu.header.get("2PTDATA"):
        return None
    first, second = (hdu.header[f"QUANT{side}"] for side in _sides(hdu))
    return RENAMED.get(hdu.name.upper(), QUANTITIES.get((first, second)))


def _entries(hdu: fits.BinTableHDU, statistic: Statistic) -> list[Entry]:
    def scales(column: str) -> list[float]:
        # Multipoles have no unit, whatever the file says.
        unit = hdu.columns[column].unit or hdu.columns["ANG"].unit or "arcmin"
        factor = units.Unit(unit).to("arcmin") if statistic in FAMILIES["xi"] else 1.0
        return (factor * hdu.data[column]).tolist()

    pairs = np.transpose([hdu.data[f"BIN{side}"] for side in _sides(hdu)]) - 1
    edges: list[tuple[float, float] | None] = [None] * len(pairs)
    if "ANGLEMIN" in hdu.columns.names:
        edges = list(zip(scales("ANGLEMIN"), scales("ANGLEMAX"), strict=True))
    return [
        Entry(statistic, ordered_pair(statistic, int(i), int(j)), scale, limits)
        for (i, j), scale, limits in zip(pairs, scales("ANG"), edges, strict=True)
    ]


def _bins(hdu: fits.BinTableHDU, path: Path) -> list[RedshiftDistribution]:
    table = hdu.data
    count = sum(name.startswith("BIN") for name in _column_names(hdu))
    return [
        Tabulated(table["Z_MID"].astype(float), table[name].astype(float), f"{path}, {name}")
        for name in (f"BIN{number}" for number in range(1, count + 1))
    ]


def _covariance_image(hdus: fits.HDUList, path: Path, name: str | None) -> Any:
    """The extension that holds the covariance, or None.

    Published ones do not all have the COVDATA card, but all say where each block starts.
    """
    images = [hdu for hdu in hdus if hdu.header.get("COVDATA") or "STRT_0" in hdu.header]
    if name:
        return _named(images, name, "covariance", path)
    images = [hdu for hdu in images if hdu.header.get("COVDATA")] or images
    if len(images) > 1 and images[0].name.upper() != "COVMAT":  # which CosmoSIS would take
        raise InputError(
            f"{path} holds the covariances {', '.join(hdu.name for hdu in images)}. Name one as "
            "`extensions: {covariance: NAME}`."
        )
    return images[0] if images else None


def _covariance(image: fits.ImageHDU, tables: list[fits.BinTableHDU], path: Path) -> Array:
    header = image.header
    starts = {header[key].upper(): header[key.replace("NAME", "STRT")] for key in header["NAME_*"]}
    if missing := [hdu.name for hdu in tables if hdu.name.upper() not in starts]:
        raise InputError(
            f"{path}: {image.name} does not cover {missing[0]}. Name the measurements that it "
            "covers as `extensions: {data: [NAME, ...]}`."
        )
    rows = np.concatenate([starts[hdu.name.upper()] + np.arange(len(hdu.data)) for hdu in tables])
    return image.data[np.ix_(rows, rows)].astype(float)
