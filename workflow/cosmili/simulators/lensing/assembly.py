"""The survey that the lensing settings describe, checked and cut."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, pairwise
from pathlib import Path

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.readers.surveys.covariance import checked_covariance, read_covariance
from cosmili.readers.surveys.files import read_survey
from cosmili.readers.surveys.survey import Entry, Statistic, Survey
from cosmili.simulators.lensing.bins import about, source_bins
from cosmili.simulators.lensing.settings import (
    TUTORIAL_BIN,
    TUTORIAL_MULTIPOLES,
    Cut,
    LensingSettings,
    LogSpacing,
)

STATISTICS: dict[str, tuple[Statistic, ...]] = {
    "cl": ("cl",),
    "bandpower": ("bandpower",),
    "xi": ("xi+", "xi-"),
}

WIDEST_UNAVERAGED_BIN = 1.8  # as the ratio of neighbouring angles


def assemble(settings: LensingSettings) -> tuple[Survey, Array]:
    """The whole survey, and the indices of the entries that the cuts keep."""
    survey = (
        _from_file(settings, settings.survey.verified()) if settings.survey else _forecast(settings)
    )
    kept = _kept(survey, settings.cuts)
    if settings.covariance:
        with about("covariance"):
            matrix = read_covariance(settings.covariance.verified(), len(survey.entries), kept)
        survey = replace(survey, covariance=matrix)
    if survey.covariance is not None:
        with about("covariance" if settings.covariance else "survey"):
            block = np.ix_(kept, kept)
            survey.covariance[block] = checked_covariance(survey.covariance[block])
    elif settings.survey or settings.statistic not in (None, "cl"):
        raise InputError(
            "simulator.covariance: it is missing. Name a file that holds it, as it is computed "
            "only for spectra (cl) without a survey file."
        )
    if any(entry.statistic == "bandpower" for entry in survey.entries):
        _check_band_powers(survey, settings)
    return survey, kept


def _forecast(settings: LensingSettings) -> Survey:
    bins, shape_noise = source_bins(settings.bins or [TUTORIAL_BIN], not settings.covariance)
    places: list[tuple[float, tuple[float, float] | None]]
    if settings.edges:
        places = [(np.sqrt(low * high), (low, high)) for low, high in _bands(settings.edges)]
    else:
        places = [(scale, None) for scale in _points(settings.scales or TUTORIAL_MULTIPOLES)]
    if len(places) == 1 and not (settings.edges or settings.covariance):
        raise InputError(
            "simulator.scales: one multipole has no width to count modes. Use `edges`."
        )
    entries = [
        Entry(statistic, pair, scale, edges)
        for statistic in STATISTICS[settings.statistic or "cl"]
        for pair in combinations_with_replacement(range(len(bins)), 2)
        for scale, edges in places
    ]
    return Survey(bins, entries, shape_noise=shape_noise)


def _from_file(settings: LensingSettings, path: Path) -> Survey:
    with about("survey"):
        survey = read_survey(path, settings.extensions)
    held = [k for k, v in STATISTICS.items() if any(e.statistic in v for e in survey.entries)]
    if settings.statistic not in held and (settings.statistic or len(held) > 1):
        raise InputError(f"simulator.statistic: {path} holds {' and '.join(held)}. Name one.")
    wanted = STATISTICS[settings.statistic or held[0]]
    rows = [row for row, entry in enumerate(survey.entries) if entry.statistic in wanted]
    entries = [survey.entries[row] for row in rows]
    if settings.edges:
        entries = _binned(entries, _bands(settings.edges))
    elif wanted == STATISTICS["xi"] and (edges := implied_edges(entries)):
        entries = _binned(entries, _bands(edges))
    bins = source_bins(settings.bins, False)[0] if settings.bins else survey.bins
    if not bins and survey.unused_nz:
        raise InputError(
            f"simulator.extensions.nz: {path} does not tell which n(z) its measurements are of. "
            f"Choose from {', '.join(survey.unused_nz)}, as in `extensions: {{nz: NAME}}`."
        )
    if len(bins) != (needed := max(len(survey.bins), *(entry.pair[1] + 1 for entry in entries))):
        raise InputError(
            f"simulator.bins: {path} measures {needed} source bins, but n(z) is known for "
            f"{len(bins)}. Give one for each here, as in `bins: [{{table: nz.txt}}]`."
        )
    if settings.extensions.nz and needed != (used := 1 + max(e.pair[1] for e in entries)):
        raise InputError(
            f"simulator.extensions.nz: {settings.extensions.nz} has {needed} bins, but the "
            f"measurements are of {used}. Choose their own n(z), or give it as `bins`."
        )
    covariance = None if survey.covariance is None else survey.covariance[np.ix_(rows, rows)]
    return Survey(bins, entries, covariance, origins=survey.origins)


def _points(scales: LogSpacing | list[float], extra: int = 0) -> list[float]:
    if isinstance(scales, LogSpacing):
        return np.geomspace(scales.min, scales.max, scales.count + extra).tolist()
    return scales


def _bands(edges: LogSpacing | list[float]) -> list[tuple[float, float]]:
    return list(pairwise(_points(edges, extra=1)))


def _binned(entries: list[Entry], bands: list[tuple[float, float]]) -> list[Entry]:
    binned = {}
    for entry in entries:
        band = next(((low, high) for low, high in bands if low <= entry.scale < high), None)
        if band is None or (entry.statistic, entry.pair, band) in binned:
            fault = "shares its bin with another value" if band else "lies outside them"
            raise InputError(
                f"simulator.edges: the survey's {entry} {fault}. Give the bins of the measurement."
            )
        binned[entry.statistic, entry.pair, band] = replace(entry, edges=band, window=None)
    return list(binned.values())


def implied_edges(entries: Sequence[Entry]) -> list[float]:
    """Of correlations in bins that are too wide to be taken at their centres, as KiDS-1000's."""
    bare = (e for e in entries if e.edges is None and e.window is None)
    angles = np.unique([entry.scale for entry in bare if entry.statistic in STATISTICS["xi"]])
    steps = angles[1:] / angles[:-1]
    if len(angles) < 3 or np.median(steps) <= WIDEST_UNAVERAGED_BIN:
        return []
    if not np.allclose(steps, steps[0], rtol=0.01):
        raise InputError(
            "simulator.edges: the survey's bins are too wide to be taken at their centres, and "
            "the file does not tell their edges. Give those, in arcminutes."
        )
    return (np.append(angles, angles[-1] * steps[-1]) / np.sqrt(steps.mean())).tolist()


def _check_band_powers(survey: Survey, settings: LensingSettings) -> None:
    if not all(entry.edges for entry in survey.entries):
        raise InputError(
            "simulator.edges: band powers need the edges of their bands. KiDS-1000 has "
            "`edges: {min: 100, max: 1500, count: 8}`."
        )
    if not settings.apodisation:
        raise InputError(
            "simulator.apodisation: band powers need the angles that they were measured over. "
            "KiDS-1000 has `apodisation: {min: 0.5, max: 300, width: 0.5}`."
        )


def _kept(survey: Survey, cuts: list[Cut]) -> Array:
    keep = np.ones(len(survey.entries), dtype=bool)
    scales = np.array([entry.scale for entry in survey.entries])
    for index, cut in enumerate(cuts):
        applies = np.array([_applies(cut, entry) for entry in survey.entries])
        if not applies.any():
            raise InputError(
                f"simulator.cuts[{index}]: the survey has no such statistic or pair. Bins are "
                f"numbered from 1 to {len(survey.bins)}."
            )
        inside = (scales >= (cut.min or 0)) & (scales <= (cut.max or np.inf)) & (not cut.drop)
        keep &= inside | ~applies
    if not keep.any():
        raise InputError(
            f"simulator.cuts: they leave no data. The survey's scales run from {scales.min():.4g} "
            f"to {scales.max():.4g}, and `min` and `max` bound those to keep."
        )
    return np.flatnonzero(keep)


def _applies(cut: Cut, entry: Entry) -> bool:
    numbers = [entry.pair[0] + 1, entry.pair[1] + 1]
    return cut.statistic in (None, entry.statistic) and (
        cut.pairs is None or numbers in map(sorted, cut.pairs)
    )
